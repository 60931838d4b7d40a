//! A spider's speed over time, from samples of its store's counters. Those count the work of all nodes.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::RunFacts;

pub const SAMPLE_PERIOD: SignedDuration = SignedDuration::from_secs(2);
const KEPT: SignedDuration = SignedDuration::from_hours(1);
const SPEED_WINDOW: SignedDuration = SignedDuration::from_secs(10);
const ERROR_WINDOW: SignedDuration = SignedDuration::from_mins(5);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    pub pages: i64,
    pub failed: i64,
    pub items: i64,
}

/// The three rates are for a second.
#[derive(Debug, PartialEq, Serialize)]
pub struct Point {
    at: Timestamp,
    pages: f64,
    failed: f64,
    items: f64,
    queued: i64,
}

struct Sample {
    at: Timestamp,
    totals: Totals,
    queued: i64,
}

pub struct Meter {
    /// Since the meter began.
    pub totals: Totals,
    began: Timestamp,
    /// The latest run that has been counted, with its counters then.
    counted: Option<(u64, Totals)>,
    samples: VecDeque<Sample>,
}

impl Totals {
    pub fn of(run: &RunFacts) -> Self {
        Self { pages: run.done, failed: run.failed.values().sum(), items: run.items }
    }

    /// A retry takes failures off a run's counters, which undoes no work.
    fn since(self, earlier: Self) -> Self {
        let more = |now: i64, then: i64| (now - then).max(0);
        Self {
            pages: more(self.pages, earlier.pages),
            failed: more(self.failed, earlier.failed),
            items: more(self.items, earlier.items),
        }
    }

    pub fn error_rate(self) -> Option<f64> {
        let ended = self.pages + self.failed;
        (ended > 0).then(|| self.failed as f64 / ended as f64)
    }
}

impl Meter {
    pub fn new(began: Timestamp) -> Self {
        let first = Sample { at: began, totals: Totals::default(), queued: 0 };
        Self { totals: Totals::default(), began, counted: None, samples: [first].into() }
    }

    /// How many of the latest runs `count` has to see, given the newest one's id.
    pub fn runs_needed(&self, newest: u64) -> usize {
        self.counted.map_or(newest, |(id, _)| newest.saturating_sub(id) + 1) as usize
    }

    /// Takes in one run's counters. Runs come oldest first.
    pub fn count(&mut self, id: u64, started: Timestamp, now: Totals) {
        let before = match self.counted {
            Some((counted, then)) if counted == id => then,
            _ if started < self.began => now,
            _ => Totals::default(),
        };
        let Totals { pages, failed, items } = now.since(before);
        self.totals.pages += pages;
        self.totals.failed += failed;
        self.totals.items += items;
        self.counted = Some((id, now));
    }

    pub fn sample(&mut self, at: Timestamp, queued: i64) {
        if self.samples.back().is_none_or(|last| at.duration_since(last.at) >= SAMPLE_PERIOD / 2) {
            self.samples.retain(|sample| at.duration_since(sample.at) <= KEPT);
            self.samples.push_back(Sample { at, totals: self.totals, queued });
        }
    }

    /// Pages a second.
    pub fn speed(&self, now: Timestamp) -> f64 {
        let (totals, seconds) = self.within(now, SPEED_WINDOW);
        totals.pages as f64 / seconds.max(1.0)
    }

    /// What has been done in the last few minutes.
    pub fn lately(&self, now: Timestamp) -> Totals {
        self.within(now, ERROR_WINDOW).0
    }

    fn within(&self, now: Timestamp, window: SignedDuration) -> (Totals, f64) {
        let first = self.samples.get(self.samples.partition_point(|sample| now.duration_since(sample.at) > window));
        first.map_or_else(Default::default, |first| {
            (self.totals.since(first.totals), now.duration_since(first.at).as_secs_f64())
        })
    }

    /// Oldest first. Each point covers as many samples as it takes to have no more than `most`.
    pub fn history(&self, most: usize) -> Vec<Point> {
        let step = self.samples.len().div_ceil(most).max(1);
        let edges: Vec<_> = self.samples.iter().rev().step_by(step).collect();
        let point = |[later, earlier]: &[&Sample; 2]| {
            let (done, seconds) =
                (later.totals.since(earlier.totals), later.at.duration_since(earlier.at).as_secs_f64());
            let [pages, failed, items] = [done.pages, done.failed, done.items].map(|amount| amount as f64 / seconds);
            Point { at: later.at, pages, failed, items, queued: later.queued }
        };
        edges.array_windows().rev().map(point).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn done(pages: i64, failed: i64) -> Totals {
        Totals { pages, failed, items: pages }
    }

    #[test]
    fn work_counts_from_the_meters_start_through_new_runs_and_retries() {
        let mut meter = Meter::new(at(100));
        meter.count(3, at(50), done(1000, 9));
        meter.count(3, at(50), done(1010, 0));
        assert_eq!((meter.totals, meter.runs_needed(5)), (done(10, 0), 3));
        for (id, totals) in [(3, done(1020, 1)), (4, done(5, 0)), (5, done(5, 1))] {
            meter.count(id, at(101), totals);
        }
        assert_eq!(meter.totals, done(30, 2));
    }

    #[test]
    fn history_is_bounded_and_keeps_the_rate() {
        let mut meter = Meter::new(at(0));
        for second in (2..20_000).step_by(2) {
            meter.count(1, at(0), done(second * 7, 0));
            meter.sample(at(second), 5);
        }
        let history = meter.history(60);
        assert!(meter.samples.len() == 1801 && (50..=60).contains(&history.len()));
        assert!(history.iter().all(|point| point.pages == 7.0) && history.last().unwrap().at == at(19_998));
        assert_eq!((meter.speed(at(19_998)), meter.speed(at(30_000))), (7.0, 0.0));
    }
}
