//! The loop of one run: commit what has finished, lease more, and wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::batch::Batch;
use super::frontier::Frontier;
use super::state::Unsettled;
use super::workers::Workers;
use super::{Ending, Mode, Spider, page};
use crate::memory::Pool;
use crate::observe::{Clues, Glimpse, RECENT_ITEMS};
use crate::problem::Reason;
use crate::store::{Commit, Grant, Label, Opened, Verdict, Want};

/// Leases out for each request that may be in flight. The spare ones keep the fetcher and the callbacks busy
/// while a commit is under way.
const LEASES_PER_SLOT: usize = 4;

/// The bytes of finished work at which callbacks wait for the store.
const UNCOMMITTED: usize = 16 << 20;

/// The longest wait between two looks at the store, and between two writes of the logs.
const POLL: Duration = Duration::from_millis(250);
/// The wait while it is up to an output, or to other hosts, whether there is work.
const EAGER_POLL: Duration = Duration::from_millis(25);

/// How long a stop waits for the callbacks of pages that are already fetched.
const GRACE: Duration = Duration::from_secs(2);

pub struct Run {
    pub spider: Arc<Spider>,
    pub opened: Opened,
    pub frontier: Frontier,
    pub workers: Workers,
    pub finished: Batch,
    pub uncommitted: Pool,
    pub unsettled: Mutex<Unsettled>,
    pub queue_bytes: AtomicU64,
    pub state_bytes: AtomicU64,
    pub clues: Mutex<Clues>,
    /// Gives up the leases that are out. Their tasks stay in the queue.
    pub abandon: CancellationToken,
    deadline: Option<Instant>,
    /// An item's id is this plus the count of those before it.
    first_id: u128,
    labelled: AtomicU64,
}

/// Why the loop returned.
#[derive(Debug, Clone, Copy)]
pub enum Halt {
    Drained,
    Cut(Reason),
    Stopped,
    /// Another host or the operator has ended the run.
    Over,
    Superseded,
    /// An output can't take what keeps the spider paused, and nobody is going to wait for it.
    Stalled,
}

impl Run {
    pub fn new(spider: Arc<Spider>, opened: Opened) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            opened,
            frontier: Frontier::default(),
            workers: Workers::new()?,
            finished: Batch::default(),
            uncommitted: Pool::new(UNCOMMITTED),
            unsettled: Mutex::default(),
            queue_bytes: AtomicU64::new(0),
            state_bytes: AtomicU64::new(0),
            clues: Mutex::default(),
            abandon: CancellationToken::new(),
            deadline: spider.config.limits.run_time.map(|limit| Instant::now() + limit),
            first_id: (Timestamp::now().as_millisecond() as u128) << 80
                | u128::from(getrandom::u64().unwrap_or_else(|_| fastrand::u64(..))) << 15,
            labelled: AtomicU64::new(0),
            spider,
        }))
    }

    pub fn label(&self) -> Label {
        let id = self.first_id + u128::from(self.labelled.fetch_add(1, Ordering::Relaxed));
        Label { id: format!("{id:032x}"), run: self.opened.id, run_started: self.opened.started, only: None }
    }

    pub fn clues(&self) -> Clues {
        self.clues.lock().clone()
    }

    pub async fn drive(self: &Arc<Self>, stop: &CancellationToken) -> Result<Halt> {
        let halt = self.turn(stop).await;
        if matches!(halt, Ok(Halt::Drained | Halt::Stalled)) {
            return halt;
        }
        self.abandon.cancel();
        let _ = timeout(GRACE, self.workers.idle()).await;
        let halt = halt?;
        self.commit().await?;
        self.spider.store.release().await?;
        Ok(halt)
    }

    /// Returns `Drained` and `Stalled` only with no lease out.
    async fn turn(self: &Arc<Self>, stop: &CancellationToken) -> Result<Halt> {
        let Spider { config, store, fetcher, delivery, logs, mode, .. } = &*self.spider;
        let window = config.fetch.concurrency * LEASES_PER_SLOT * 2;
        let max_pages = config.scope.max_pages;
        let (mut out, mut is_backed_up, mut flushed) = (0, true, Instant::now());
        loop {
            out -= self.commit().await?;
            if stop.is_cancelled() || matches!(delivery.trouble(), Some(Ending::OutputClosed)) {
                return Ok(Halt::Stopped);
            }
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Ok(Halt::Cut(Reason::RunTime));
            }

            let tasks = if is_backed_up { 0 } else { window - out };
            let per_lane = fetcher.per_host() * LEASES_PER_SLOT;
            let mut grant = store.lease(Want { run: self.opened.id, tasks, per_lane, max_pages }).await?;
            self.take_in(&mut grant);
            out += grant.leases.len();
            for lease in grant.leases {
                page::begin(self, lease);
            }
            if flushed.elapsed() >= POLL {
                logs.flush();
                flushed = Instant::now();
            }

            let was_backed_up = std::mem::replace(&mut is_backed_up, grant.backlog_bytes >= config.limits.outbox);
            match out {
                _ if grant.is_over => return Ok(Halt::Over),
                _ if grant.is_superseded => return Ok(Halt::Superseded),
                0 if grant.queued == 0 => return Ok(Halt::Drained),
                0 if max_pages.is_some_and(|max| grant.pages_done >= max) => return Ok(Halt::Cut(Reason::MaxPages)),
                0 if is_backed_up && *mode == Mode::Once && delivery.trouble().is_some() => return Ok(Halt::Stalled),
                _ if was_backed_up && !is_backed_up => continue,
                _ => {}
            }
            let is_eager = is_backed_up || (out == 0 && grant.next_due.is_none() && !grant.is_paused);
            tokio::select! {
                () = self.finished.gathered(out) => {}
                () = sleep(grant.next_due.unwrap_or(POLL).min(if is_eager { EAGER_POLL } else { POLL })) => {}
                () = stop.cancelled() => {}
            }
        }
    }

    /// Passes on what a grant tells besides its leases, before those begin.
    fn take_in(&self, grant: &mut Grant) {
        let spider = &self.spider;
        if grant.is_rewound {
            self.frontier.forget();
        }
        spider.fetcher.sessions.restore(grant.session_resets, std::mem::take(&mut grant.notes));
        spider.is_paused.store(grant.is_paused, Ordering::Relaxed);
        self.queue_bytes.store(grant.queue_bytes, Ordering::Relaxed);
        self.state_bytes.store(grant.state_bytes, Ordering::Relaxed);
        if grant.backlog_bytes > 0 {
            spider.delivery.wake();
        }
    }

    /// Commits all that has finished in one transaction, and returns how many leases that ended.
    pub async fn commit(&self) -> Result<usize> {
        let (commits, riders) = self.finished.take();
        // Taken second, these hold every cookie that the finished pages were given.
        let notes = self.spider.fetcher.sessions.take_unsaved();
        if commits.is_empty() && notes.is_empty() {
            return Ok(0);
        }
        let fingerprints =
            |commit: &Commit| commit.harvest.entries.iter().filter_map(|entry| entry.fingerprint).collect();
        let queued: Vec<Vec<_>> = commits.iter().map(fingerprints).collect();
        let items =
            commits.iter().enumerate().flat_map(|(at, commit)| commit.harvest.items.iter().map(move |item| (at, item)));
        let latest: Vec<_> = items.rev().take(RECENT_ITEMS).map(|(at, item)| (at, Glimpse::of(item))).collect();
        let verdicts = self.spider.store.commit(commits, notes).await?;
        let saved = latest.into_iter().rev().filter(|(at, _)| verdicts[*at] == Verdict::Accepted);
        self.spider.logs.recent.items(saved.map(|(_, item)| item));
        let mut ended = 0;
        for ((verdict, fingerprints), rider) in verdicts.into_iter().zip(queued).zip(riders) {
            let is_saved = verdict == Verdict::Accepted;
            if is_saved {
                self.frontier.remember(fingerprints);
            }
            let rerun = rider.rerun.map(|(stake, rerun)| {
                self.unsettled.lock().settle(stake, is_saved);
                rerun
            });
            match (verdict, rerun) {
                (Verdict::Conflict(lease), Some(rerun)) if !self.abandon.is_cancelled() => {
                    self.workers.spawn(|| rerun(lease))
                }
                _ => ended += 1,
            }
        }
        Ok(ended)
    }
}
