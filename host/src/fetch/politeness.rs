//! Turns at a host. All spiders share one budget for each host, and each request brings its own spider's figures.
//! On Redis, a request that has its turn in this process then claims one among all nodes.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until, timeout};

use super::pace::{Pace, Signal};
use super::registry::Registry;
use super::shared_budget::{Figures, SharedBudgets, Slot};
use super::sockets::{Endpoint, Socket, Sockets};
use crate::config::{RedisHome, SpiderConfig};

/// A request that waits longer than this for other nodes lets another host's have its share of the concurrency.
const BRIEF_WAIT: Duration = Duration::from_millis(50);

/// The budgets of all hosts.
pub struct Budgets {
    local: Registry<Budget>,
    shared: Mutex<HashMap<RedisHome, Arc<SharedBudgets>>>,
}

struct Budget {
    host: Arc<str>,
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
        Self {
            local: Registry::new(4096, |budget| budget.state.lock().pace.is_at_rest(Instant::now())),
            shared: Mutex::default(),
        }
    }
}

/// One spider's way to the budgets.
pub struct Politeness {
    budgets: Arc<Budgets>,
    shared: Option<Arc<SharedBudgets>>,
    lanes: Registry<Lane>,
    concurrency: Arc<Semaphore>,
    sockets: Arc<Sockets>,
    per_host: usize,
    delay: Duration,
}

/// One spider's requests to one host.
struct Lane {
    budget: Arc<Budget>,
    shared: Option<Arc<SharedBudgets>>,
    slots: Arc<Semaphore>,
    /// Only the first in line waits for the host, so the others tie up none of the spider's concurrency.
    line: tokio::sync::Mutex<()>,
}

/// The right to send one request. It lasts until it is dropped.
pub struct Turn {
    lane: Arc<Lane>,
    began: Instant,
    figures: Figures,
    endpoint: Endpoint,
    pub socket: Socket,
    shared_slot: Option<Slot>,
    concurrency: Option<OwnedSemaphorePermit>,
    lane_slot: Option<OwnedSemaphorePermit>,
}

impl Politeness {
    pub fn new(budgets: Arc<Budgets>, spider: &SpiderConfig) -> Self {
        let shared = spider.shared_store.as_ref().or(spider.store.as_ref()).map(|home| {
            let start = || SharedBudgets::start(&home.server, &home.prefix);
            budgets.shared.lock().entry(home.clone()).or_insert_with(start).clone()
        });
        let config = &spider.fetch;
        let concurrency = Arc::new(Semaphore::new(config.concurrency));
        Self {
            budgets,
            shared,
            lanes: Registry::new(1024, |_| true),
            concurrency,
            sockets: Sockets::new(),
            per_host: config.per_host,
            delay: config.delay,
        }
    }

    /// Waits for a turn at `host`, whose robots.txt asks for `crawl_delay`. Unless it `is_spaced`, the next turn may
    /// follow it at once.
    pub async fn turn(&self, host: &str, endpoint: Endpoint, crawl_delay: Duration, is_spaced: bool) -> Turn {
        let delay = if is_spaced { self.delay.max(crawl_delay) } else { Duration::ZERO };
        let lane = self.lanes.get(host, || Lane {
            budget: self.budget(host),
            shared: self.shared.clone(),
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
        let socket = self.sockets.take(endpoint).await;
        let began = budget.claim(self.per_host, delay, crawl_delay).await;
        drop(first);
        let figures = Figures { per_host: self.per_host, delay, crawl_delay };
        let mut turn = Turn {
            lane,
            began,
            figures,
            endpoint,
            socket,
            shared_slot: None,
            concurrency: Some(permit),
            lane_slot: Some(slot),
        };
        self.confirm(&mut turn).await;
        turn
    }

    /// Sees to it that the other nodes have granted this turn, and only just.
    pub async fn confirm(&self, turn: &mut Turn) {
        let Some(shared) = &self.shared else { return };
        while turn.shared_slot.as_ref().is_none_or(Slot::is_stale) {
            turn.shared_slot = None;
            let mut claim = std::pin::pin!(shared.claim(&turn.lane.budget.host, turn.figures));
            let slot = match timeout(BRIEF_WAIT, &mut claim).await {
                Ok(slot) => slot,
                Err(_) => {
                    (turn.concurrency, turn.socket) = (None, Socket::default());
                    let slot = claim.await;
                    turn.concurrency = Some(acquire(&self.concurrency).await);
                    turn.socket = self.sockets.take(turn.endpoint).await;
                    slot
                }
            };
            turn.lane.budget.state.lock().pace.penalty = slot.penalty;
            (turn.shared_slot, turn.began) = (Some(slot), Instant::now());
        }
    }

    /// Says why, while the shared budgets are out of reach.
    pub fn waiting(&self) -> Option<String> {
        self.shared.as_ref()?.outage()
    }

    /// Leaves the other nodes the slots that this one isn't using.
    pub async fn rest(&self) {
        if let Some(shared) = &self.shared {
            shared.rest().await;
        }
    }

    /// Slows a host down after an answer that only the spider could tell was a refusal.
    pub fn report_refusal(&self, host: &str, began: Instant) {
        self.budget(host).adapt(Signal::Refused(None), began, self.delay, self.shared.as_deref());
    }

    fn budget(&self, host: &str) -> Arc<Budget> {
        self.budgets.local.get(host, || Budget {
            host: host.into(),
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
    fn adapt(&self, signal: Signal, began: Instant, delay: Duration, shared: Option<&SharedBudgets>) {
        let (pace, now) = (&mut self.state.lock().pace, Instant::now());
        let (due, penalty) = (pace.due(Duration::ZERO), pace.penalty);
        pace.adapt(signal, began, now, delay);
        let due = Some(pace.due(Duration::ZERO)).filter(|later| *later > due.max(now));
        let penalty = Some(pace.penalty).filter(|changed| *changed != penalty);
        if let Some(shared) = shared.filter(|_| due.is_some() || penalty.is_some()) {
            shared.slow_down(&self.host, due, penalty);
        }
    }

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
        let slot = self.shared_slot.as_ref();
        if !self.figures.delay.is_zero() || slot.is_some_and(|slot| !slot.penalty.is_zero()) {
            tokio::task::yield_now().await;
            self.lane.budget.state.lock().pace.begin(Instant::now(), self.figures.delay);
            slot.inspect(|slot| slot.leave());
        }
    }

    /// Frees the host for others, and keeps this spider from sending another request in this one's place until what
    /// is returned is dropped.
    pub fn leave(mut self) -> impl Sized + Send {
        (self.lane_slot.take(), self.concurrency.take())
    }

    /// Tells the budget how the host answered.
    pub fn report(&self, signal: Signal) {
        self.lane.budget.adapt(signal, self.began, self.figures.delay, self.lane.shared.as_deref());
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.lane.budget.state.lock().in_flight -= 1;
        self.lane.budget.freed.notify_one();
    }
}
