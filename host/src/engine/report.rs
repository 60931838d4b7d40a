//! How a run went.

use std::time::Duration;

use crate::observe::{Clues, Fill, account, counted, falls, likely_cause};
use crate::problem::Reason;
use crate::store::{Group, Status};

const OUR_FAULTS: [Reason; 4] = [Reason::Callback, Reason::QueueFull, Reason::SessionExpired, Reason::OutOfScope];
const OUTAGES: [Reason; 10] = {
    use Reason::*;
    [
        Dns,
        Connect,
        Timeout,
        BrokenResponse,
        RobotsUnavailable,
        Banned,
        Status(429),
        Status(502),
        Status(503),
        Status(504),
    ]
};
/// Fewer unanswered requests than this are taken for dead links, however small the crawl.
const LEAST_OUTAGE: i64 = 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Interrupted,
    /// An output failed with this message.
    Undelivered(String),
    OutputClosed,
}

#[derive(Debug)]
pub struct Report {
    pub ending: Ending,
    pub status: Status,
    pub clues: Clues,
    pub fill: Vec<Fill>,
    /// The last run before this one that had items, with their fill.
    pub earlier: Option<(u64, Vec<Fill>)>,
    /// This process's share of the run.
    pub took: Duration,
}

impl Report {
    /// Dead links are part of the web. A run is partial if it got nowhere, if the spider or the host lost something,
    /// or if so much went unanswered that the site must have been down.
    pub fn is_success(&self) -> bool {
        let Some(counts) = self.status.run.as_ref().map(|run| &run.counts) else { return false };
        let failed = |reasons: &[Reason]| reasons.iter().map(|reason| counts.of(Group::Failed, *reason)).sum::<i64>();
        let requests = counts.total(Group::Queued);
        let got_nowhere = counts.total(Group::Done) == 0 && requests + counts.total(Group::Links) > 0;
        let lost = failed(&OUR_FAULTS) + counts.total(Group::FailedSteps);
        let was_down = failed(&OUTAGES) >= LEAST_OUTAGE.max(requests / 4);
        match self.ending {
            Ending::Finished => !got_nowhere && lost == 0 && !was_down,
            Ending::OutputClosed => true,
            Ending::Interrupted | Ending::Undelivered(_) => false,
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let Some(run) = &self.status.run else { return Vec::new() };
        let how = if self.ending == Ending::Finished { "finished" } else { "stopped" };
        let items = counted(run.counts.total(Group::Items), "item");
        let mut lines = vec![format!("run {} {how} after {:.1} s with {items}", run.id, self.took.as_secs_f64())];
        lines.extend(account(&run.counts, &self.clues));
        lines.extend(
            self.status
                .outputs
                .iter()
                .filter(|output| output.backlog > 0 && self.ending != Ending::OutputClosed)
                .map(ToString::to_string),
        );
        lines.extend(self.fill.iter().map(Fill::line));
        if let Some((id, earlier)) = self.earlier.as_ref().filter(|_| self.ending == Ending::Finished) {
            lines.extend(falls(&self.fill, earlier, *id));
        }
        match &self.ending {
            Ending::Finished => {
                lines.extend(likely_cause(&run.counts, &self.clues).map(|cause| format!("no items, because {cause}")))
            }
            Ending::Undelivered(message) if !lines.iter().any(|line| line.contains(message)) => {
                lines.push(message.clone())
            }
            _ => {}
        }
        lines
    }
}
