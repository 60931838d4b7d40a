//! What outlives the process: one spider's queue, seen set, outbox, failures and runs.

mod counts;
mod embedded;
#[cfg(test)]
mod tests;

use anyhow::Result;
use async_trait::async_trait;
use jiff::Timestamp;

pub use counts::{Counts, Group};
pub use embedded::{Embedded, HostLock};

use crate::problem::Reason;

/// One spider's durable state. Each method is one transaction.
#[async_trait]
pub trait Store: Send + Sync {
    /// Resumes the unfinished run, or else begins one, with an empty seen set, if `opening` allows.
    /// Either way `start` is queued unless the run has seen it.
    async fn open_run(&self, start: Entry, opening: Opening) -> Result<Option<Opened>>;

    /// Lends out tasks that are due, highest priority first and oldest first within it.
    async fn lease(&self, want: Want) -> Result<Grant>;

    /// Ends leases, and saves what came of them and the `notes`. The verdicts are in the order of `commits`.
    async fn commit(&self, commits: Vec<Commit>, notes: Vec<Note>) -> Result<Vec<Verdict>>;

    /// Ends the run, and tells whether it did. With `cut`, what is still queued is skipped for that reason.
    /// Without it, a run that still has tasks goes on.
    async fn end_run(&self, cut: Option<Reason>) -> Result<bool>;

    /// Names the spider's outputs. A new one starts at the present, and one that is left out keeps its backlog.
    async fn set_outputs(&self, names: Vec<String>) -> Result<()>;

    /// The next items for an output: at least one if there are any, and then up to `bytes`.
    async fn pending(&self, output: &str, bytes: usize) -> Result<Pending>;

    /// Moves an output's cursor, and deletes the items that no output still needs.
    async fn acknowledge(&self, output: &str, cursor: Cursor) -> Result<()>;

    /// Records why an output is failing, until its next acknowledgement.
    async fn report_output(&self, output: &str, error: String) -> Result<()>;

    /// Forgets an output that was removed from the config, and its backlog. Tells whether there was one.
    async fn drop_output(&self, output: &str) -> Result<bool>;

    async fn status(&self) -> Result<Status>;

    /// The latest runs, newest first.
    async fn runs(&self, most: usize) -> Result<Vec<Run>>;

    /// Some of the kept failures whose ids are above `after`, in order. None means that there are no more.
    async fn failures(&self, after: u64) -> Result<Vec<KeptFailure>>;

    /// Takes failures off the list. Retrying them opens the last run again if it has ended.
    async fn remedy(&self, ids: Vec<u64>, remedy: Remedy) -> Result<()>;

    /// Forgets all cookies, logins and choices of proxy.
    async fn clear_notes(&self) -> Result<()>;
}

/// Identifies a request within a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub u128);

/// A task as the queue holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// Tasks that wait for the same thing, such as one host's. A full lane holds up no other.
    pub lane: String,
    pub priority: i32,
    /// Without one, the entry is queued however often it comes.
    pub fingerprint: Option<Fingerprint>,
    /// The earliest time to lend it out.
    pub due: Option<Timestamp>,
    pub task: String,
}

impl Entry {
    /// The lane of tasks that fetch nothing. They aren't counted as requests.
    pub const STEPS: &str = "";

    pub fn is_request(&self) -> bool {
        self.lane != Self::STEPS
    }
}

/// An entry that has been lent out, and that only this lease can end.
#[derive(Debug)]
pub struct Lease {
    pub entry: Entry,
    id: i64,
    token: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    Always,
    /// Begin a run only if the spider has never had one.
    First,
}

#[derive(Debug, Clone, Copy)]
pub struct Opened {
    pub id: u64,
    pub started: Timestamp,
    pub resumed: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Want {
    pub tasks: usize,
    /// The most leases that one lane may have out.
    pub per_lane: usize,
    /// Lend no more than could still be done within this many pages.
    pub max_pages: Option<u64>,
}

/// The leases, and the figures that the engine steers by.
#[derive(Debug, Default)]
pub struct Grant {
    pub leases: Vec<Lease>,
    /// Tasks in the queue, whether leased, due or not.
    pub queued: u64,
    pub queue_bytes: u64,
    /// The backlog of the output that is furthest behind.
    pub backlog_bytes: u64,
    pub pages_done: u64,
    /// When the next delayed task falls due.
    pub next_due: Option<Timestamp>,
    /// The notes that this host hasn't been told of, and didn't write.
    pub notes: Vec<Note>,
}

#[derive(Debug)]
pub struct Commit {
    pub lease: Lease,
    pub end: End,
    pub harvest: Harvest,
}

#[derive(Debug)]
pub enum End {
    Done {
        /// The fingerprint of the URL that redirects led to. If the run has seen it, the page is a duplicate.
        landing: Option<Fingerprint>,
        /// What it was, if it only served the crawl, as a sitemap or a login does. It is then no page for `max_pages`.
        errand: Option<&'static str>,
    },
    /// Queue this in its place, after a failed attempt.
    Retry(Entry),
    /// Queue this in its place, with no attempt made.
    Postponed(Entry),
    Failed(Failure),
    Skipped(Reason),
}

/// What a task adds to the store as it ends.
#[derive(Debug, Default)]
pub struct Harvest {
    pub entries: Vec<Entry>,
    pub items: Vec<Item>,
    pub notes: Vec<Note>,
    pub counts: Counts,
}

/// One thing that a session remembers, such as a cookie.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub session: String,
    pub key: String,
    /// A note doesn't replace one of a higher order.
    pub order: u64,
    /// `None` removes it.
    pub value: Option<String>,
}

#[derive(Debug, Clone)]
pub struct KeptFailure {
    pub id: u64,
    pub run: u64,
    pub at: Timestamp,
    pub reason: String,
    pub message: String,
    pub task: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    Retry,
    Drop,
}

#[derive(Debug)]
pub struct Failure {
    pub reason: Reason,
    pub message: String,
    /// The task to queue if the operator retries it.
    pub task: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    /// The page's landing had been seen, so it was skipped.
    Duplicate,
    /// The lease was no longer ours, so nothing was saved.
    Stale,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    pub kind: String,
    pub json: String,
}

/// A place in the outbox: how many items, and how many of their bytes, have come up to here.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub items: u64,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cursor {
    pub position: Position,
    /// A file's length once the items up to `position` were in it.
    pub mark: Option<u64>,
}

#[derive(Debug)]
pub struct Pending {
    pub cursor: Cursor,
    pub items: Vec<(Position, Item)>,
}

#[derive(Debug, Clone, Default)]
pub struct Status {
    /// The current run, or else the last.
    pub run: Option<Run>,
    pub outputs: Vec<OutputStatus>,
}

#[derive(Debug, Clone)]
pub struct Run {
    pub id: u64,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub counts: Counts,
}

#[derive(Debug, Clone)]
pub struct OutputStatus {
    pub name: String,
    /// Items that it has yet to take.
    pub backlog: u64,
    pub removed: bool,
    pub error: Option<String>,
}
