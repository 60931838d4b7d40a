//! The hosts' budgets that all nodes share, in Redis. One task tells it of all this node's claims and releases that
//! are ready, in one call.

mod account;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use redis::Script;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use self::account::{Account, Answer, Report, micros};
use crate::redis_server::{Link, RedisServer};

static BUDGET: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("budget.lua")));

/// The slots of a node that is silent for this long come back.
const LIFETIME: Duration = Duration::from_secs(12);
const HEARTBEAT: Duration = Duration::from_secs(3);
/// How long after it was asked for a turn may still be used.
const FRESH: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(250);
const HOSTS_PER_CALL: usize = 256;

/// The figures of the spider whose request it is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Figures {
    pub per_host: usize,
    pub delay: Duration,
    pub crawl_delay: Duration,
}

#[derive(Default)]
pub struct SharedBudgets {
    books: Mutex<Books>,
    news: Notify,
    /// Told whenever Redis knows all that there is to tell.
    caught_up: Notify,
}

#[derive(Default)]
struct Books {
    accounts: HashMap<Arc<str>, Account>,
    schedule: BTreeSet<(Instant, Arc<str>)>,
    outage: Option<String>,
}

/// One of a host's slots. It is given back when dropped.
pub struct Slot {
    budgets: Arc<SharedBudgets>,
    host: Arc<str>,
    asked: Instant,
    /// The gap that is to follow the request, until that has left.
    gap: Mutex<Option<Duration>>,
    /// The host's back-off, as all nodes have it.
    pub penalty: Duration,
}

impl SharedBudgets {
    pub fn start(server: &RedisServer, prefix: &str) -> Arc<Self> {
        let budgets = Arc::<Self>::default();
        // The braces put the hosts in one slot of a cluster, and no spider's name has a slash.
        tokio::spawn(budgets.clone().keep_reporting(server.clone(), format!("{prefix}:{{/hosts}}:")));
        budgets
    }

    pub async fn claim(self: &Arc<Self>, host: &Arc<str>, figures: Figures) -> Slot {
        let granted = {
            let (mut books, now) = (self.books.lock(), Instant::now());
            let account = books.accounts.entry(host.clone()).or_default();
            if let Some(asked) = account.covers(figures, now) {
                return self.slot(account, host, asked, Duration::ZERO, Duration::ZERO);
            }
            let (claimant, granted) = oneshot::channel();
            account.claims.push_back((figures, claimant));
            books.schedule(host, now);
            granted
        };
        self.news.notify_one();
        granted.await.expect("a claim is kept until it is granted")
    }

    /// Tells the other nodes when the host is next due, or of a change in its back-off.
    pub fn slow_down(&self, host: &Arc<str>, due: Option<Instant>, penalty: Option<Duration>) {
        self.amend(host, |account| account.slow_down(due, penalty));
    }

    /// Gives back the slots that aren't in use, so that a process that exits leaves none to expire.
    pub async fn rest(&self) {
        let caught_up = self.caught_up.notified();
        let hosts: Vec<_> = self.books.lock().accounts.keys().cloned().collect();
        hosts.iter().for_each(|host| self.amend(host, Account::give_up_reservation));
        self.news.notify_one();
        let _ = timeout(FRESH, caught_up).await;
    }

    pub fn outage(&self) -> Option<String> {
        self.books.lock().outage.clone()
    }

    fn amend(&self, host: &Arc<str>, change: impl FnOnce(&mut Account)) {
        let mut books = self.books.lock();
        let account = books.accounts.entry(host.clone()).or_default();
        change(account);
        if !account.is_reserved() {
            books.schedule(host, Instant::now());
            self.news.notify_one();
        }
    }

    fn slot(
        self: &Arc<Self>,
        account: &mut Account,
        host: &Arc<str>,
        asked: Instant,
        delay: Duration,
        penalty: Duration,
    ) -> Slot {
        let gap = Some(delay + penalty).filter(|gap| !gap.is_zero());
        account.in_flight += 1;
        account.starting += usize::from(gap.is_some());
        Slot { budgets: self.clone(), host: host.clone(), asked, gap: Mutex::new(gap), penalty }
    }

    async fn keep_reporting(self: Arc<Self>, server: RedisServer, prefix: String) {
        let (link, node) = (Link::new(server.clone()), fastrand::u64(..));
        for number in 1_u64.. {
            self.next_report().await;
            let (mut call, asked) = (BUDGET.prepare_invoke(), Instant::now());
            call.arg(node).arg(number).arg(&[LIFETIME, FRESH, HEARTBEAT].map(micros));
            let mut reports = Vec::new();
            {
                let mut books = self.books.lock();
                while reports.len() < HOSTS_PER_CALL
                    && let Some((host, account)) = books.pop_due(asked)
                {
                    reports.push((host.clone(), account.report(call.key(format!("{prefix}{host}")), asked)));
                }
            }
            match link.invoke(&call).await {
                Ok(answers) => self.settle(reports, answers, asked),
                Err(error) => {
                    self.books.lock().outage = Some(format!("waiting for the hosts' budgets at {server}: {error}"));
                    reports.iter().for_each(|(host, report)| self.amend(host, |account| account.take_back(report)));
                    sleep(RETRY).await;
                }
            }
        }
    }

    async fn next_report(&self) {
        loop {
            let next = self.books.lock().schedule.first().map(|(at, _)| *at);
            if next.is_some_and(|at| at <= Instant::now()) {
                // Tasks that are ready to run get their claims into this call.
                return tokio::task::yield_now().await;
            }
            self.caught_up.notify_waiters();
            match next {
                Some(at) => drop(timeout_at(at, self.news.notified()).await),
                None => self.news.notified().await,
            }
        }
    }

    fn settle(self: &Arc<Self>, reports: Vec<(Arc<str>, Report)>, answers: Vec<Answer>, asked: Instant) {
        let mut grants = Vec::new();
        let (mut books, now) = (self.books.lock(), Instant::now());
        books.outage = None;
        for ((host, report), answer) in reports.into_iter().zip(answers) {
            let account = books.accounts.entry(host.clone()).or_default();
            let ((granted, rest), penalty) = (account.settle(&report, answer, asked), Duration::from_micros(answer.3));
            for (figures, claimant) in account.claims.drain(..granted).collect::<Vec<_>>() {
                grants.push((claimant, self.slot(account, &host, asked, figures.delay, penalty)));
            }
            match rest {
                Some(rest) => books.schedule(&host, now + rest),
                None if account.scheduled.is_none() => drop(books.accounts.remove(&host)),
                None => {}
            }
        }
        // A slot that nobody waits for any more is dropped here, which takes the lock.
        drop(books);
        for (claimant, slot) in grants {
            let _ = claimant.send(slot);
        }
    }
}

impl Books {
    /// Has the host reported at `at`, or sooner.
    fn schedule(&mut self, host: &Arc<str>, at: Instant) {
        let Some(account) = self.accounts.get_mut(host) else { return };
        if account.scheduled.is_none_or(|scheduled| at < scheduled) {
            if let Some(later) = account.scheduled.replace(at) {
                self.schedule.remove(&(later, host.clone()));
            }
            self.schedule.insert((at, host.clone()));
        }
    }

    fn pop_due(&mut self, now: Instant) -> Option<(Arc<str>, &mut Account)> {
        self.schedule.first().filter(|(at, _)| *at <= now)?;
        let (_, host) = self.schedule.pop_first()?;
        let account = self.accounts.get_mut(&host)?;
        account.scheduled = None;
        Some((host, account))
    }
}

impl Slot {
    /// Whether it was granted so long ago that the other nodes may have gone on without it.
    pub fn is_stale(&self) -> bool {
        self.asked.elapsed() > FRESH
    }

    /// Notes that the request has left. The host's gap counts from now.
    pub fn leave(&self) {
        if let Some(gap) = self.gap.lock().take() {
            self.budgets.amend(&self.host, |account| {
                account.starting -= 1;
                account.slow_down(Some(Instant::now() + gap), None);
            });
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let was_starting = self.gap.get_mut().is_some();
        self.budgets.amend(&self.host, |account| {
            account.in_flight -= 1;
            account.starting -= usize::from(was_starting);
        });
    }
}
