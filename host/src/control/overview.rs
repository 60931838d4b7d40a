//! How a spider is doing, and what ails it. The field names are the API's, so they may be added to but not renamed.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::fleet::{Fleet, Here, Member};
use super::meter::{Meter, Point, SAMPLE_PERIOD, Totals};
use super::{Access, Control, Next, RunFacts, RunOutcome, StatusFacts};
use crate::observe::{Fill, NODE, Pulse, RUNS_COMPARED, counted, falls};
use crate::store::{Counts, Group};

/// How long a store may take to answer.
const PATIENCE: Duration = Duration::from_secs(3);
const RUNS_SHOWN: usize = 20;
/// Of the runs that came and went between two looks, no more than this many are counted.
const RUNS_COUNTED: usize = 100;

/// A spider is sick if this share of its requests fails, and they are more than a stray few.
const SICK_RATE: f64 = 0.25;
const SICK_FAILURES: i64 = 5;
const STALL: SignedDuration = SignedDuration::from_mins(5);

#[derive(Debug, Serialize)]
pub struct Overview {
    pub spider: String,
    pub state: State,
    pub troubles: Vec<String>,
    /// Why this node's requests can't be sent.
    pub waiting: Option<String>,
    pub speed: f64,
    pub error_rate: Option<f64>,
    pub history: Vec<Point>,
    pub totals: Totals,
    pub status: Option<StatusFacts>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Running,
    Scheduled,
    Idle,
    Paused,
    Loading,
    /// No host runs it.
    Stopped,
    /// This host can't run it.
    Broken,
    /// Its store doesn't answer.
    Unreachable,
}

#[derive(Debug, Serialize)]
pub struct Detail {
    #[serde(flatten)]
    overview: Overview,
    runs: Vec<RunFacts>,
    fill: Vec<Fill>,
    #[serde(flatten)]
    pulse: Pulse,
}

/// What is remembered from one look at the store to the next.
pub(super) struct Watched {
    meter: Meter,
    /// The latest run's counters, and since when they have stood still while it could have worked.
    unchanged: (Counts, Timestamp),
    /// The fields whose fill fell in the run that ended at this time.
    falls: (Option<Timestamp>, Vec<String>),
}

impl Watched {
    pub fn new(now: Timestamp) -> Self {
        Self { meter: Meter::new(now), unchanged: (Counts::default(), now), falls: (None, Vec::new()) }
    }
}

impl Fleet {
    /// `points` is the most that each history has.
    pub async fn overviews(&self, points: usize) -> Vec<Overview> {
        let look = |member: Arc<Member>| async move { member.overview(points).await };
        let mut all = self.members().into_iter().map(look).collect::<tokio::task::JoinSet<_>>().join_all().await;
        all.sort_by(|a, b| a.spider.cmp(&b.spider));
        all
    }

    /// Keeps the histories going while nobody looks.
    pub async fn keep_sampling(&self) {
        loop {
            tokio::time::sleep(SAMPLE_PERIOD.unsigned_abs()).await;
            self.overviews(1).await;
        }
    }
}

impl Member {
    pub async fn overview(&self, points: usize) -> Overview {
        let status = patiently(self.look()).await;
        let (here, now) = (self.here.lock().clone(), Timestamp::now());
        let spider = here.spider.upgrade();
        let hide = |text: &str| self.hide(text);
        let state = state(&here, status.as_ref().ok());

        let watched = self.watched.lock().await;
        let last_run = status.as_ref().ok().and_then(|status| status.run.as_ref()).map(Totals::of);
        let lately = Some(watched.meter.lately(now)).filter(|lately| lately.error_rate().is_some());
        let lately = lately.or(last_run).unwrap_or_default();
        let mut troubles = Vec::from_iter(here.complaint.clone());
        match &status {
            Ok(status) => troubles.extend(ailments(status, lately, &watched, now).iter().map(|text| hide(text))),
            Err(error) if state == State::Unreachable => troubles.push(hide(&format!("{error:#}"))),
            Err(_) => {}
        }
        let mut status = status.ok();
        status.iter_mut().flat_map(|status| &mut status.outputs).for_each(|output| output.name = hide(&output.name));
        Overview {
            spider: self.name.clone(),
            state,
            troubles,
            waiting: spider
                .and_then(|spider| spider.waiting())
                .filter(|_| state == State::Running)
                .map(|why| hide(&why)),
            speed: watched.meter.speed(now),
            error_rate: lately.error_rate(),
            history: watched.meter.history(points),
            totals: watched.meter.totals,
            status,
        }
    }

    /// What the store can't tell just now is left empty, and the overview says why.
    pub async fn detail(&self, points: usize) -> Detail {
        let from_store = async {
            let control = self.control(Access::Look).await?;
            Ok((control.runs(RUNS_SHOWN).await?, self.pulse(Some(&control)).await?))
        };
        let (overview, from_store) = tokio::join!(self.overview(points), patiently(from_store));
        let (runs, mut pulse) = match from_store {
            Ok(both) => both,
            Err(_) => (Vec::new(), self.pulse(None).await.unwrap_or_default()),
        };
        let shapes = std::mem::take(&mut pulse.shapes);
        let fill = runs.iter().map(|run| Fill::of(&run.counts, &shapes)).find(|fill| !fill.is_empty());
        Detail { overview, runs, fill: fill.unwrap_or_default(), pulse }
    }

    /// Reads the store, and brings what is remembered up to date.
    async fn look(&self) -> Result<StatusFacts> {
        let control = self.control(Access::Look).await?;
        let watched = &mut *self.watched.lock().await;
        let (status, now) = (control.status().await?, Timestamp::now());
        if let Some(run) = &status.run {
            let needed = watched.meter.runs_needed(run.id);
            let mut count = |run: &RunFacts| watched.meter.count(run.id, run.started, Totals::of(run));
            match needed {
                1 => count(run),
                needed => control.runs(needed.min(RUNS_COUNTED)).await?.iter().rev().for_each(count),
            }
            if run.counts != watched.unchanged.0 || run.outcome != RunOutcome::Running || status.paused {
                watched.unchanged = (run.counts.clone(), now);
            }
            if run.ended.is_some() && run.ended != watched.falls.0 {
                let shapes = self.pulse(Some(&control)).await?.shapes;
                if !shapes.is_empty() {
                    watched.falls = (run.ended, falls(run.id, &control.store.runs(RUNS_COMPARED).await?, &shapes));
                }
            }
        }
        watched.meter.sample(now, status.run.as_ref().map_or(0, |run| run.queued));
        Ok(status)
    }

    /// This node's, with those that the others have left in the store.
    async fn pulse(&self, control: Option<&Control>) -> Result<Pulse> {
        let here = self.here.lock().clone();
        let own = match (here.spider.upgrade(), here.config()) {
            (Some(spider), _) => spider.pulse(),
            (None, Some(config)) if self.recent.changes() > 0 => self.recent.pulse(Vec::new(), &config.secrets),
            _ => Pulse::default(),
        };
        let Some(control) = control else { return Ok(own) };
        let shared = control.store.pulses().await?;
        let others = shared.iter().filter_map(|json| serde_json::from_str::<Pulse>(json).ok());
        Ok(others.filter(|pulse| !pulse.nodes.contains(&NODE)).fold(own, Pulse::join))
    }
}

async fn patiently<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(PATIENCE, work).await.ok().context("its store doesn't answer")?
}

fn state(here: &Here, status: Option<&StatusFacts>) -> State {
    let is_absent = here.spider.strong_count() == 0;
    let is_shared = here.config().is_some_and(|config| config.store.is_some());
    match status {
        _ if is_absent && here.complaint.is_some() => State::Broken,
        None if is_absent && here.is_loading && !is_shared => State::Loading,
        None => State::Unreachable,
        Some(status) if status.nodes == 0 && here.is_loading => State::Loading,
        Some(status) if status.nodes == 0 => State::Stopped,
        Some(status) if status.paused => State::Paused,
        Some(status) if status.run.as_ref().is_some_and(|run| run.ended.is_none()) => State::Running,
        Some(status) if status.next == Next::Unscheduled => State::Idle,
        Some(_) => State::Scheduled,
    }
}

fn ailments(status: &StatusFacts, lately: Totals, watched: &Watched, now: Timestamp) -> Vec<String> {
    let failing = status.outputs.iter().filter(|output| output.error.is_some() && !output.removed);
    let mut troubles: Vec<_> = failing.map(ToString::to_string).collect();
    let Some(run) = &status.run else { return troubles };

    let commonest = run.failed.iter().max_by_key(|(_, amount)| **amount);
    let mostly = commonest.map(|(reason, _)| format!(", mostly {reason}")).unwrap_or_default();
    if let Some(rate) = lately.error_rate().filter(|rate| *rate >= SICK_RATE && lately.failed >= SICK_FAILURES) {
        troubles.push(format!("{:.0}% of its requests fail{mostly}", rate * 100.0));
    } else if run.outcome == RunOutcome::Partial {
        troubles.push(format!("run {} was partial, with {}{mostly}", run.id, counted(failures(run), "failure")));
    }
    if status.nodes == 0 && !status.paused && (run.ended.is_none() || status.next == Next::Due) {
        troubles.push("it has work, and no host runs it".to_owned());
    }
    let still = now.duration_since(watched.unchanged.1);
    if still >= STALL {
        troubles.push(format!("run {} has got nowhere for {}", run.id, counted(still.as_mins(), "minute")));
    }
    troubles.extend(watched.falls.1.iter().cloned());
    troubles
}

fn failures(run: &RunFacts) -> i64 {
    Totals::of(run).failed + run.counts.total(Group::FailedSteps)
}
