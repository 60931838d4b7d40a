//! What goes into a store and comes out of it.

use std::time::Duration;

use jiff::Timestamp;

use super::{Counts, Item};
use crate::problem::Reason;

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

    /// An empty entry in that lane.
    pub fn step() -> Self {
        Self { lane: Self::STEPS.to_owned(), priority: 0, fingerprint: None, due: None, task: String::new() }
    }

    pub fn is_request(&self) -> bool {
        self.lane != Self::STEPS
    }
}

/// An entry that has been lent out, and that only this lease can end.
#[derive(Debug, PartialEq, Eq)]
pub struct Lease {
    pub entry: Entry,
    pub(super) id: i64,
    pub(super) token: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    Always,
    /// A run is due, unless another host has begun it: that is, if `Standing::seeded_end` is still this.
    After(Option<Timestamp>),
    /// No run is due.
    ForWork,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Standing {
    /// The store's clock, on which all hosts agree.
    pub now: Timestamp,
    /// When the store first met the spider, or was last reset.
    pub since: Timestamp,
    /// When the last run ended that began with the spider's `start`. A schedule goes by it.
    pub seeded_end: Option<Timestamp>,
    /// Whether a run is unfinished, or has been called for by a push or by the operator.
    pub has_work: bool,
    pub is_paused: bool,
    /// Whether another host runs a newer component.
    pub is_superseded: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// Begin a run now, unless one is under way.
    Start,
    Pause,
    Resume,
    /// End the run, and drop its queue and seen set, the failures, and that the spider has ever finished a run.
    ForgetRun,
    /// Forget the saved state, and which items have been seen.
    ForgetState,
    ForgetSessions,
    /// Forget an output that was removed from the config, and its backlog.
    DropOutput(String),
}

#[derive(Debug, Clone, Copy)]
pub struct Opened {
    pub id: u64,
    pub started: Timestamp,
    pub resumed: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Want {
    pub run: u64,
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
    pub state_bytes: u64,
    /// The backlog of the output that is furthest behind.
    pub backlog_bytes: u64,
    pub pages_done: u64,
    /// How long until the next delayed task falls due.
    pub next_due: Option<Duration>,
    /// The notes that this host hasn't been told of, and didn't write.
    pub notes: Vec<Note>,
    /// How often the sessions have been forgotten.
    pub session_resets: u64,
    /// Whether the run has ended, on another host or by the operator's hand.
    pub is_over: bool,
    pub is_paused: bool,
    pub is_superseded: bool,
    /// Whether this host's earlier leases are void, and what it has committed may have been undone.
    pub is_rewound: bool,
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
    /// The saved state that the call saw. If any of it has changed since, the commit is refused.
    pub reads: Vec<(String, Option<String>)>,
    pub writes: Vec<(String, Option<String>)>,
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

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    /// The page's landing had been seen, so it was skipped.
    Duplicate,
    /// The lease was no longer ours, so nothing was saved.
    Stale,
    /// The saved state that it read has changed. Nothing was saved, and the lease goes on.
    Conflict(Lease),
}

/// A place in the outbox: how many items, and how many of their bytes, have come up to here.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub items: u64,
    pub bytes: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cursor {
    pub position: Position,
    /// What the output wants remembered of how it stood at `position`, such as a file's length. It is never empty.
    pub mark: Option<String>,
}

#[derive(Debug)]
pub struct Pending {
    pub cursor: Cursor,
    pub items: Vec<(Position, Item)>,
    /// Whether a write behind the mark was cut short, and another host has delivered its items since.
    pub is_abandoned: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Status {
    pub standing: Standing,
    /// The current run, or else the last.
    pub run: Option<Run>,
    pub outputs: Vec<OutputStatus>,
    /// Pushed requests that no run has taken up yet.
    pub pushed: u64,
    /// How many hosts are alive, where the store knows.
    pub nodes: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct Run {
    pub id: u64,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    /// The label of the reason for which it was ended early.
    pub cut: Option<String>,
    pub counts: Counts,
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct OutputStatus {
    pub name: String,
    /// Items that it has yet to take.
    pub backlog: u64,
    pub removed: bool,
    pub error: Option<String>,
}
