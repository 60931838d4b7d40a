//! A spider's status and runs. The field names are those of `--json`, so they may be added to but not renamed.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::Control;
use crate::config::Schedule;
use crate::engine::{Timetable, is_whole};
use crate::problem::Reason;
use crate::store::{Counts, Group, Hosting, OutputStatus, Run};

#[derive(Debug, Serialize)]
pub struct StatusFacts {
    pub spider: String,
    pub paused: bool,
    /// Hosts that are alive.
    pub nodes: u64,
    /// Why the host of the embedded store can't run it.
    pub error: Option<String>,
    /// Pushed requests that no run has taken up yet.
    pub pushed: u64,
    pub last_start: Option<Timestamp>,
    pub next: Next,
    pub next_start: Option<Timestamp>,
    /// The zone that `cron` is read in.
    pub timezone: Option<String>,
    /// The current run, or else the last.
    pub run: Option<RunFacts>,
    pub outputs: Vec<OutputStatus>,
}

/// What the next run waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Next {
    /// It starts as soon as a host can start it.
    Due,
    Scheduled,
    AfterThisRun,
    /// A push, or the operator.
    Unscheduled,
}

#[derive(Debug, Serialize)]
pub struct RunFacts {
    pub spider: String,
    pub id: u64,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub outcome: RunOutcome,
    /// Why it was ended early.
    pub cut: Option<String>,
    pub requests: i64,
    pub done: i64,
    /// By reason.
    pub failed: BTreeMap<String, i64>,
    pub skipped: BTreeMap<String, i64>,
    pub queued: i64,
    pub items: i64,
    /// How many of its source's rows went to the spider, if it has a source.
    pub rows: Option<i64>,
    pub watermark: Option<String>,
    /// From its start to its end.
    pub seconds: Option<f64>,
    #[serde(skip)]
    pub counts: Counts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunOutcome {
    Running,
    /// No host is running, and the next one resumes it.
    Unfinished,
    Finished,
    /// It ended, but `run --once` would have exited with 1.
    Partial,
    Reset,
}

impl Control {
    pub async fn status(&self) -> Result<StatusFacts> {
        let (status, schedule) = (self.store.status().await?, &self.config.schedule);
        let (nodes, mut standing) = (self.nodes_in(&status), status.standing);
        let timetable = Timetable::look_up(schedule, &*self.store).await?;
        let is_active = status.run.as_ref().is_some_and(|run| run.ended.is_none());
        if is_active && matches!(schedule, Schedule::Cron(..)) {
            standing.seeded_end = Some(standing.now);
        }
        let (next, next_start) = match (timetable.next_start(&standing), schedule) {
            (_, Schedule::None) if is_active => (Next::Unscheduled, None),
            (_, Schedule::Every(_)) if is_active => (Next::AfterThisRun, None),
            (Some(due), _) if due <= standing.now => (Next::Due, Some(standing.now)),
            _ if standing.has_work && !is_active => (Next::Due, Some(standing.now)),
            (Some(due), _) => (Next::Scheduled, Some(due)),
            (None, _) => (Next::Unscheduled, None),
        };
        Ok(StatusFacts {
            spider: self.config.name.clone(),
            paused: standing.is_paused,
            nodes,
            error: match &self.hosting {
                Hosting::Broken(why) if self.config.store.is_none() => Some(why.clone()),
                _ => None,
            },
            pushed: status.pushed,
            last_start: status.run.as_ref().map(|run| run.started),
            next,
            next_start,
            timezone: timetable.zone.iana_name().filter(|_| matches!(schedule, Schedule::Cron(..))).map(String::from),
            run: status.run.map(|run| self.describe(run, nodes)),
            outputs: status.outputs,
        })
    }

    /// The latest runs, newest first.
    pub async fn runs(&self, most: usize) -> Result<Vec<RunFacts>> {
        let nodes = self.nodes().await?;
        Ok(self.store.runs(most).await?.into_iter().map(|run| self.describe(run, nodes)).collect())
    }

    fn describe(&self, Run { id, started, ended, cut, counts }: Run, nodes: u64) -> RunFacts {
        let by_reason = |group| counts.details(group).map(|(reason, amount)| (reason.to_owned(), amount)).collect();
        RunFacts {
            spider: self.config.name.clone(),
            id,
            started,
            ended,
            outcome: match ended {
                None if nodes > 0 => RunOutcome::Running,
                None => RunOutcome::Unfinished,
                Some(_) if cut.as_deref() == Some(&Reason::Reset.label()) => RunOutcome::Reset,
                Some(_) if is_whole(&counts) => RunOutcome::Finished,
                Some(_) => RunOutcome::Partial,
            },
            cut,
            requests: counts.total(Group::Queued),
            done: counts.total(Group::Done),
            failed: by_reason(Group::Failed),
            skipped: by_reason(Group::Skipped),
            queued: counts.pending(),
            items: counts.total(Group::Items),
            rows: counts.has_source().then(|| counts.total(Group::Rows)),
            watermark: counts.watermark().map(String::from),
            seconds: ended.map(|ended| ended.duration_since(started).as_secs_f64()),
            counts,
        }
    }
}
