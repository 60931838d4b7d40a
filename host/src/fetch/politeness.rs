//! Turns at a host. All spiders share one budget for each host, and each request brings its own spider's figures.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use super::pace::{Pace, Signal};
use super::registry::Registry;
use crate::config::Fetch;

/// The budgets of all hosts.
pub struct Budgets(Registry<Budget>);

struct Budget {
    /// Spiders take their turns in order of arrival, so a bold one can't starve a careful one.
    line: tokio::sync::Mutex<()>,
    state: Mutex<State>,
    freed: Notify,
}

struct State {
    in_flight: usize,
    pace: Pace,
}

impl Default for Budgets {
    fn default() -> Self {
        Self(Registry::new(4096, |budget| budget.state.lock().pace.is_at_rest(Instant::now())))
    }
}

/// One spider's way to the budgets.
pub struct Politeness {
    budgets: Arc<Budgets>,
    lanes: Registry<Lane>,
    concurrency: Arc<Semaphore>,
    per_host: usize,
    delay: Duration,
}

/// One spider's requests to one host.
struct Lane {
    budget: Arc<Budget>,
    slots: Arc<Semaphore>,
    /// Only the first in line waits for the host, so the others tie up none of the spider's concurrency.
    line: tokio::sync::Mutex<()>,
}

/// The right to send one request. It lasts until it is dropped.
pub struct Turn {
    lane: Arc<Lane>,
    began: Instant,
    delay: Duration,
    _permits: [OwnedSemaphorePermit; 2],
}

impl Politeness {
    pub fn new(budgets: Arc<Budgets>, config: &Fetch) -> Self {
        let concurrency = Arc::new(Semaphore::new(config.concurrency));
        Self {
            budgets,
            lanes: Registry::new(1024, |_| true),
            concurrency,
            per_host: config.per_host,
            delay: config.delay,
        }
    }

    /// Waits for a turn at `host`, whose robots.txt asks for `crawl_delay`.
    pub async fn turn(&self, host: &str, crawl_delay: Duration) -> Turn {
        let delay = self.delay.max(crawl_delay);
        let lane = self.lanes.get(host, || Lane {
            budget: self.budget(host),
            slots: Arc::new(Semaphore::new(self.per_host)),
            line: tokio::sync::Mutex::default(),
        });
        let budget = &lane.budget;
        let slot = acquire(&lane.slots).await;
        let first = lane.line.lock().await;
        let due = budget.state.lock().pace.due(crawl_delay);
        if due > Instant::now() {
            sleep_until(due).await;
        }
        let permit = acquire(&self.concurrency).await;
        let began = budget.claim(self.per_host, delay, crawl_delay).await;
        drop(first);
        Turn { lane, began, delay, _permits: [slot, permit] }
    }

    /// Slows a host down after an answer that only the spider could tell was a refusal.
    pub fn report_refusal(&self, host: &str, began: Instant) {
        self.budget(host).state.lock().pace.adapt(Signal::Refused(None), began, Instant::now(), self.delay);
    }

    fn budget(&self, host: &str) -> Arc<Budget> {
        self.budgets.0.get(host, || Budget {
            line: tokio::sync::Mutex::default(),
            state: Mutex::new(State { in_flight: 0, pace: Pace::new(Instant::now()) }),
            freed: Notify::new(),
        })
    }
}

async fn acquire(semaphore: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    semaphore.clone().acquire_owned().await.expect("these semaphores are never closed")
}

impl Budget {
    async fn claim(&self, per_host: usize, delay: Duration, crawl_delay: Duration) -> Instant {
        let _first = self.line.lock().await;
        loop {
            let now = Instant::now();
            let due = {
                let mut state = self.state.lock();
                let due = state.pace.due(crawl_delay);
                if due <= now && state.in_flight < per_host {
                    state.in_flight += 1;
                    state.pace.begin(now, delay);
                    return now;
                }
                due
            };
            if due > now { sleep_until(due).await } else { self.freed.notified().await }
        }
    }
}

impl Turn {
    /// On a busy machine a request leaves some time after its turn began, which would shorten the gap to the next.
    /// Awaited beside the send, this lets the connection write the request and then counts the delay from there.
    pub async fn restart_delay(&self) {
        if !self.delay.is_zero() {
            tokio::task::yield_now().await;
            self.lane.budget.state.lock().pace.begin(Instant::now(), self.delay);
        }
    }

    /// Tells the budget how the host answered.
    pub fn report(&self, signal: Signal) {
        self.lane.budget.state.lock().pace.adapt(signal, self.began, Instant::now(), self.delay);
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.lane.budget.state.lock().in_flight -= 1;
        self.lane.budget.freed.notify_one();
    }
}
