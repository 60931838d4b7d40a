//! How a run went.

use std::time::Duration;

use crate::observe::{Clues, Fill, account, counted, likely_cause};
use crate::problem::Reason;
use crate::store::{Counts, Group, OutputStatus, Run};

const OUR_FAULTS: [Reason; 5] =
    [Reason::Callback, Reason::QueueFull, Reason::StateFull, Reason::SessionExpired, Reason::OutOfScope];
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
    /// Another host runs a newer component, and goes on with the run.
    Superseded,
    /// An output failed with this message.
    Undelivered(String),
    OutputClosed,
}

#[derive(Debug)]
pub struct Report {
    pub ending: Ending,
    pub run: Run,
    pub outputs: Vec<OutputStatus>,
    pub clues: Clues,
    pub fill: Vec<Fill>,
    /// The fields whose fill has fallen sharply.
    pub falls: Vec<String>,
    /// Whether the spider has hosts but no start URLs, so that a run with nothing to do is no surprise.
    pub expects_pushes: bool,
    /// This process's share of the run.
    pub took: Duration,
}

/// Dead links are part of the web. A run is partial if it got nowhere, if the spider or the host lost something,
/// or if so much went unanswered that the site must have been down.
pub fn is_whole(counts: &Counts) -> bool {
    let failed = |reasons: &[Reason]| reasons.iter().map(|reason| counts.of(Group::Failed, *reason)).sum::<i64>();
    let requests = counts.total(Group::Queued);
    let got_nowhere = counts.total(Group::Done) == 0 && requests + counts.total(Group::Links) > 0;
    let lost = failed(&OUR_FAULTS) + counts.total(Group::FailedSteps);
    let was_down = failed(&OUTAGES) >= LEAST_OUTAGE.max(requests / 4);
    !got_nowhere && lost == 0 && !was_down
}

impl Report {
    pub fn is_success(&self) -> bool {
        match self.ending {
            Ending::Finished => is_whole(&self.run.counts) && !self.was_reset(),
            Ending::OutputClosed => true,
            Ending::Interrupted | Ending::Superseded | Ending::Undelivered(_) => false,
        }
    }

    fn was_reset(&self) -> bool {
        self.run.cut.as_deref() == Some(&Reason::Reset.label())
    }

    pub fn lines(&self) -> Vec<String> {
        let run = &self.run;
        let is_empty = run.counts.iter().all(|(group, ..)| group == Group::Steps);
        if self.expects_pushes && is_empty && self.ending == Ending::Finished {
            return vec![format!("run {} finished: no URLs had been pushed", run.id)];
        }
        let how = match self.ending {
            Ending::Finished if self.was_reset() => "was reset",
            Ending::Finished => "finished",
            _ => "stopped",
        };
        let items = counted(run.counts.total(Group::Items), "item");
        let mut lines = vec![format!("run {} {how} after {:.1} s with {items}", run.id, self.took.as_secs_f64())];
        lines.extend(account(&run.counts, &self.clues));
        lines.extend(
            self.outputs
                .iter()
                .filter(|output| output.backlog > 0 && self.ending != Ending::OutputClosed)
                .map(ToString::to_string),
        );
        lines.extend(self.fill.iter().map(Fill::line));
        match &self.ending {
            Ending::Finished => {
                lines.extend(self.falls.iter().map(|fall| format!("warning: {fall}")));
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
