//! What this node holds and wants of one host's shared budget, and what it has yet to tell Redis.

use std::collections::VecDeque;
use std::time::Duration;

use redis::ScriptInvocation;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Figures, HEARTBEAT, Slot};

/// A node that has a host to itself, with no delay, is lent all its slots for this long, and asks for no single one.
const RESERVATION: Duration = Duration::from_millis(250);
const RENEWAL: Duration = Duration::from_millis(100);

/// A node that waits for others' slots asks again after an eighth of its wait so far, within these bounds.
const SHORTEST_POLL: Duration = Duration::from_millis(2);
const LONGEST_POLL: Duration = Duration::from_millis(50);

/// How many turns are granted, how many slots reserved, the wait until the host is due, and its penalty.
pub type Answer = (usize, usize, u64, u64);

#[derive(Default)]
pub struct Account {
    pub claims: VecDeque<(Figures, oneshot::Sender<Slot>)>,
    pub in_flight: usize,
    /// Requests that haven't left yet, and must be followed by a gap.
    pub starting: usize,
    /// When it is next reported.
    pub scheduled: Option<Instant>,
    /// How many slots, and when they were asked for.
    reservation: Option<(usize, Instant)>,
    /// How many slots are worth reserving, going by the claims since the last report.
    wish: usize,
    due: Option<Instant>,
    penalty: Option<Duration>,
    denied_since: Option<Instant>,
}

/// What a report said, for when its answer comes or fails to.
pub struct Report {
    wants: usize,
    held: usize,
    due: Option<Instant>,
    penalty: Option<Duration>,
}

impl Account {
    /// When the reservation that covers this claim was asked for, if one does.
    pub fn covers(&mut self, figures: Figures, now: Instant) -> Option<Instant> {
        if !figures.delay.is_zero() {
            return None;
        }
        self.wish = self.wish.max(figures.per_host);
        let (slots, asked) = self.reservation?;
        (self.claims.is_empty() && self.in_flight < slots && now < asked + RESERVATION).then_some(asked)
    }

    pub fn is_reserved(&self) -> bool {
        self.reservation.is_some()
    }

    pub fn give_up_reservation(&mut self) {
        (self.reservation, self.wish) = (None, 0);
    }

    pub fn slow_down(&mut self, due: Option<Instant>, penalty: Option<Duration>) {
        (self.due, self.penalty) = (self.due.max(due), penalty.or(self.penalty));
        self.give_up_reservation();
    }

    pub fn report(&mut self, call: &mut ScriptInvocation<'_>, now: Instant) -> Report {
        self.claims.retain(|(_, claimant)| !claimant.is_closed());
        let figures = self.claims.front().map(|(figures, _)| *figures).unwrap_or_default();
        let wants = self.claims.iter().take_while(|(theirs, _)| *theirs == figures).count();
        if wants > 0 || self.wish == 0 {
            self.reservation = None;
        }
        let held = self.in_flight.max(self.reservation.map_or(0, |(slots, _)| slots));
        let report = Report { wants, held, due: self.due.take(), penalty: self.penalty.take() };
        call.arg(held).arg(self.starting).arg(report.due.map_or(0, |due| micros(due - now)));
        call.arg(report.penalty.map_or(-1, micros)).arg(wants).arg(figures.per_host);
        call.arg(micros(figures.delay)).arg(micros(figures.crawl_delay)).arg(std::mem::take(&mut self.wish));
        report
    }

    pub fn take_back(&mut self, report: &Report) {
        self.slow_down(report.due, self.penalty.or(report.penalty));
    }

    /// Returns how many of the first claims are granted, and how long the next report can wait, if one is needed.
    pub fn settle(&mut self, report: &Report, answer: Answer, asked: Instant) -> (usize, Option<Duration>) {
        let (granted, reserved, wait, _) = answer;
        // The host has refused a request since, which the answer doesn't know of.
        if self.due.is_some() || self.penalty.is_some() {
            return (0, Some(Duration::ZERO));
        }
        self.reservation = (reserved > 0).then_some((reserved, asked));
        if granted > 0 || report.wants == 0 {
            self.denied_since = None;
        }
        let rest = if granted < report.wants {
            let poll = (self.denied_since.get_or_insert(asked).elapsed() / 8).clamp(SHORTEST_POLL, LONGEST_POLL);
            Some(if wait > 0 { Duration::from_micros(wait).min(HEARTBEAT) } else { poll })
        } else if self.claims.len() > granted || (reserved == 0 && report.held > self.in_flight) {
            Some(Duration::ZERO)
        } else if reserved > 0 {
            Some(RENEWAL)
        } else {
            (self.in_flight + granted > 0).then_some(HEARTBEAT)
        };
        (granted, rest)
    }
}

pub fn micros(time: Duration) -> i64 {
    time.as_micros() as i64
}
