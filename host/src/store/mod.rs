//! What outlives the process: one spider's queue, seen set, outbox, failures, sessions, state and runs.

mod counts;
mod embedded;
mod home;
mod item;
mod records;
mod redis;
#[cfg(test)]
mod tests;

use anyhow::Result;
use async_trait::async_trait;

pub use self::counts::{Counts, Group, ROWS};
pub use self::embedded::{Embedded, HostLock, Hosting, Roll};
pub use self::home::Home;
pub use self::item::{Change, Item, Label};
pub use self::records::*;
pub use self::redis::{Feed, Patience, RedisStore};
use crate::problem::Reason;

/// One host's handle on one spider's durable state. Each method is one transaction.
#[async_trait]
pub trait Store: Send + Sync {
    /// Says which component this host runs the spider with. Of the versions that living hosts have, the newest gets
    /// the work. One that the store has met before counts as newest again only if it `is_redeployed`.
    async fn enlist(&self, _version: u128, _is_redeployed: bool) -> Result<()> {
        Ok(())
    }

    /// What an idle host needs to know. It is cheap enough to ask every second.
    async fn standing(&self) -> Result<Standing>;

    /// Resumes the unfinished run, or else begins one with an empty seen set if `opening`, a request to start or
    /// pushed work calls for it. `start` seeds the run, once, unless only pushed work opened it.
    async fn open_run(&self, start: Entry, opening: Opening) -> Result<Option<Opened>>;

    /// Lends out tasks that are due, highest priority first and oldest first within it.
    async fn lease(&self, want: Want) -> Result<Grant>;

    /// Ends leases, and saves what came of them and the `notes`. The verdicts are in the order of `commits`.
    async fn commit(&self, commits: Vec<Commit>, notes: Vec<Note>) -> Result<Vec<Verdict>>;

    /// Gives back all of this host's leases.
    async fn release(&self) -> Result<()>;

    /// Ends a run, and tells whether it is over. With `cut`, what is still queued is skipped for that reason.
    /// Without it, a run that still has tasks goes on.
    async fn end_run(&self, run: u64, cut: Option<Reason>) -> Result<bool>;

    /// Adds requests from outside, whatever the seen set says. They join the active run, or open one.
    async fn push(&self, entries: Vec<Entry>) -> Result<()>;

    /// Keeps pushed messages that couldn't be read as failures of no run.
    async fn set_aside(&self, refused: Vec<(Entry, Failure)>) -> Result<()>;

    /// A key that others push to, in a store that has keys.
    fn feed(&self, _key: &str) -> Option<Feed> {
        None
    }

    /// The time zone that the hosts of a shared store go by. The first `proposal` settles it.
    async fn shared_zone(&self, _proposal: Option<&str>) -> Result<Option<String>> {
        Ok(None)
    }

    /// Leaves what this host has lately seen for the others to read, in a store that has several.
    async fn share_pulse(&self, _pulse: String) -> Result<()> {
        Ok(())
    }

    /// What each living host has last shared.
    async fn pulses(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// A value of the spider's saved state.
    async fn recall(&self, key: &str) -> Result<Option<String>>;

    /// Names the spider's outputs. A new one starts at the present, and one that is left out keeps its backlog.
    async fn set_outputs(&self, names: Vec<String>) -> Result<()>;

    /// The next items for an output: at least one if there are any, and then up to `bytes`. The output is this host's
    /// until it acknowledges or reports. While it is another host's, there is no answer.
    async fn pending(&self, output: &str, bytes: usize) -> Result<Option<Pending>>;

    /// Moves an output's cursor, and deletes the items that no output still needs. Those that it has `rejected` are
    /// kept as failures.
    async fn acknowledge(&self, output: &str, cursor: Cursor, rejected: Vec<Failure>) -> Result<()>;

    /// Records why an output is failing, until its next acknowledgement.
    async fn report_output(&self, output: &str, error: String) -> Result<()>;

    /// Carries out an operator's command, and tells whether that changed anything.
    async fn steer(&self, command: Command) -> Result<bool>;

    async fn status(&self) -> Result<Status>;

    /// The latest runs, newest first.
    async fn runs(&self, most: usize) -> Result<Vec<Run>>;

    /// Some of the kept failures whose ids are above `after`, in order. None means that there are no more.
    async fn failures(&self, after: u64) -> Result<Vec<KeptFailure>>;

    /// Takes failures off the list. Retrying them opens the last run again if it has ended.
    async fn remedy(&self, ids: Vec<u64>, remedy: Remedy) -> Result<()>;

    /// Why calls are waiting, while the store is out of reach.
    fn outage(&self) -> Option<String> {
        None
    }
}
