//! When a host is next due: the configured delay, lengthened while the host refuses or slows, and shortened again
//! as it recovers.

use std::time::Duration;

use tokio::time::Instant;

/// The bounds of the delay that is added to a struggling host's.
const LEAST_PENALTY: Duration = Duration::from_millis(100);
const MOST_PENALTY: Duration = Duration::from_secs(30);

/// A host that is down is tried this often, so that an outage uses up few of its requests' retries. One that stays
/// down for longer is gone, and its queue should fail soon.
const DOWN_PENALTY: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(300);

/// A host has slowed when its answers take this many times their usual time, and longer than jitter explains.
const SLOWED_FACTOR: u32 = 3;
const SLOWED_FLOOR: Duration = Duration::from_millis(300);

#[derive(Debug, Clone, Copy)]
pub enum Signal {
    Answered,
    /// 429, a ban page, or 503 with a Retry-After.
    Refused(Option<Duration>),
    /// No connection, or a bare 503. A request that has failed before says more about its page than about the host.
    Down {
        is_retry: bool,
    },
    TimedOut,
}

#[derive(Debug)]
pub struct Pace {
    due: Instant,
    last_began: Option<Instant>,
    pub penalty: Duration,
    /// When the penalty last grew. Requests that were under way by then don't raise it again.
    raised: Instant,
    answered: Instant,
    /// The time to an answer as a quick and as a slow moving average.
    latency: Option<(Duration, Duration)>,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { due: now, last_began: None, penalty: Duration::ZERO, raised: now, answered: now, latency: None }
    }

    /// A Crawl-delay also holds after a request that didn't know of it, such as the one for robots.txt.
    pub fn due(&self, crawl_delay: Duration) -> Instant {
        self.last_began.map_or(self.due, |began| self.due.max(began + crawl_delay))
    }

    pub fn begin(&mut self, now: Instant, delay: Duration) {
        self.last_began = Some(now);
        self.due = self.due.max(now + delay + self.penalty);
    }

    pub fn is_at_rest(&self, now: Instant) -> bool {
        self.due + self.penalty <= now
    }

    pub fn adapt(&mut self, signal: Signal, began: Instant, now: Instant, delay: Duration) {
        match signal {
            Signal::Refused(retry_after) => {
                self.raise(began, now, delay, MOST_PENALTY);
                self.due = self.due.max(now + retry_after.unwrap_or(self.penalty));
            }
            Signal::Down { is_retry: false } if self.latency.is_some() && now - self.answered < PATIENCE => {
                self.raise(began, now, delay, DOWN_PENALTY);
                self.due = self.due.max(now + self.penalty);
            }
            Signal::Down { .. } => self.penalty = self.eased(),
            // The host counts the request as in flight until it sees the connection close.
            Signal::TimedOut => self.due = self.due.max(now + delay.max(LEAST_PENALTY)),
            Signal::Answered => {
                let took = now - began;
                self.answered = now;
                // A first request has to connect, so it may have reached the host only just before its answer.
                if self.latency.is_none() {
                    self.last_began = Some(now);
                    self.due = self.due.max(now + delay);
                }
                let (recent, usual) = self.latency.unwrap_or((took, took));
                // One slow page is no sign of a slow host, so both it and the average must be high.
                let slowness = took.min(recent);
                self.latency = Some(((recent + took) / 2, (usual * 31 + took) / 32));
                let has_slowed = slowness > SLOWED_FLOOR.max(usual * SLOWED_FACTOR);
                self.penalty = if has_slowed { self.eased().max(slowness).min(MOST_PENALTY) } else { self.eased() };
            }
        }
    }

    fn raise(&mut self, began: Instant, now: Instant, delay: Duration, most: Duration) {
        if began >= self.raised {
            self.penalty = (self.penalty * 2).max(delay).clamp(LEAST_PENALTY, most);
            self.raised = now;
        }
    }

    fn eased(&self) -> Duration {
        if self.penalty < LEAST_PENALTY / 4 { Duration::ZERO } else { self.penalty / 2 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DELAY: Duration = Duration::from_millis(250);

    /// Sends a request when one is due, and returns the gap that it leaves before the next.
    fn gap_after(pace: &mut Pace, millis: u64, signal: Signal) -> Duration {
        let began = pace.due(Duration::ZERO).max(pace.raised);
        pace.begin(began, DELAY);
        pace.adapt(signal, began, began + Duration::from_millis(millis), DELAY);
        pace.due(Duration::ZERO) - began
    }

    fn gap_after_many(pace: &mut Pace, times: usize, millis: u64, signal: Signal) -> Duration {
        (0..times).map(|_| gap_after(pace, millis, signal)).last().unwrap()
    }

    #[test]
    fn refusals_lengthen_the_delay_and_answers_bring_it_back() {
        let mut pace = Pace::new(Instant::now());
        assert!(gap_after_many(&mut pace, 4, 10, Signal::Refused(None)) >= DELAY * 8);
        assert!(gap_after_many(&mut pace, 20, 10, Signal::Refused(None)) <= MOST_PENALTY + DELAY);
        assert_eq!(gap_after_many(&mut pace, 15, 10, Signal::Answered), DELAY);
    }

    #[test]
    fn the_time_to_connect_does_not_shorten_the_first_gap() {
        let mut pace = Pace::new(Instant::now());
        assert_eq!(gap_after(&mut pace, 200, Signal::Answered), DELAY + Duration::from_millis(200));
        assert_eq!(gap_after(&mut pace, 200, Signal::Answered), DELAY);
    }

    #[test]
    fn a_host_that_goes_down_is_tried_seldom_until_it_counts_as_gone() {
        let (mut pace, down) = (Pace::new(Instant::now()), Signal::Down { is_retry: false });
        assert_eq!(gap_after_many(&mut pace, 10, 1, down), DELAY, "it has never been up");
        gap_after(&mut pace, 10, Signal::Answered);
        assert!(gap_after_many(&mut pace, 20, 1, down) >= DOWN_PENALTY);
        assert_eq!(gap_after_many(&mut pace, 100, 1, down), DELAY);
    }

    #[test]
    fn retry_after_holds_the_whole_host() {
        let mut pace = Pace::new(Instant::now());
        assert!(gap_after(&mut pace, 10, Signal::Refused(Some(Duration::from_secs(90)))) >= Duration::from_secs(90));
    }

    #[test]
    fn a_host_that_slows_is_spared_but_one_slow_page_or_a_slow_host_is_normal() {
        let mut pace = Pace::new(Instant::now());
        gap_after_many(&mut pace, 20, 50, Signal::Answered);
        gap_after(&mut pace, 2000, Signal::Answered);
        assert_eq!(gap_after_many(&mut pace, 2, 50, Signal::Answered), DELAY);
        assert!(gap_after_many(&mut pace, 4, 2000, Signal::Answered) > Duration::from_secs(1));
        assert_eq!(gap_after_many(&mut pace, 15, 50, Signal::Answered), DELAY);
        assert_eq!(gap_after_many(&mut Pace::new(Instant::now()), 10, 2000, Signal::Answered), DELAY);
    }
}
