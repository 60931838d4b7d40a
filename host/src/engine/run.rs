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
use super::workers::Workers;
use super::{Ending, Mode, Spider, page};
use crate::memory::Pool;
use crate::observe::Clues;
use crate::problem::Reason;
use crate::store::{Commit, Grant, Opened, Verdict, Want};

/// Leases out for each request that may be in flight. The spare ones keep the fetcher and the callbacks busy
/// while a commit is under way.
const LEASES_PER_SLOT: usize = 4;

/// The bytes of finished work at which callbacks wait for the store.
const UNCOMMITTED: usize = 16 << 20;

/// The longest wait between two looks at the store, and between two writes of the logs.
const POLL: Duration = Duration::from_millis(250);
const PAUSED_POLL: Duration = Duration::from_millis(20);

/// How long a stop waits for the callbacks of pages that are already fetched.
const GRACE: Duration = Duration::from_secs(2);

pub struct Run {
    pub spider: Arc<Spider>,
    pub opened: Opened,
    pub frontier: Frontier,
    pub workers: Workers,
    pub finished: Batch,
    pub uncommitted: Pool,
    pub queue_bytes: AtomicU64,
    pub clues: Mutex<Clues>,
    /// Gives up the leases that are out. Their tasks stay in the queue.
    pub abandon: CancellationToken,
    deadline: Option<Instant>,
}

/// Why the loop returned.
#[derive(Debug, Clone, Copy)]
pub enum Halt {
    Drained,
    Cut(Reason),
    Stopped,
    /// An output can't take what keeps the spider paused, and nobody is going to wait for it.
    Stalled,
}

impl Run {
    pub fn new(spider: Arc<Spider>, opened: Opened) -> Arc<Self> {
        Arc::new(Self {
            opened,
            frontier: Frontier::default(),
            workers: Workers::new(),
            finished: Batch::default(),
            uncommitted: Pool::new(UNCOMMITTED),
            queue_bytes: AtomicU64::new(0),
            clues: Mutex::default(),
            abandon: CancellationToken::new(),
            deadline: spider.config.limits.run_time.map(|limit| Instant::now() + limit),
            spider,
        })
    }

    pub fn clues(&self) -> Clues {
        self.clues.lock().clone()
    }

    pub async fn drive(self: &Arc<Self>, stop: &CancellationToken) -> Result<Halt> {
        let halt = self.turn(stop).await;
        if !matches!(halt, Ok(Halt::Drained | Halt::Stalled)) {
            self.abandon.cancel();
            let _ = timeout(GRACE, self.workers.idle()).await;
        }
        let halt = halt?;
        self.commit().await?;
        Ok(halt)
    }

    /// Returns `Drained` and `Stalled` only with no lease out.
    async fn turn(self: &Arc<Self>, stop: &CancellationToken) -> Result<Halt> {
        let Spider { config, store, fetcher, delivery, logs, mode, .. } = &*self.spider;
        let window = config.fetch.concurrency * LEASES_PER_SLOT * 2;
        let max_pages = config.scope.max_pages;
        let (mut out, mut paused, mut flushed) = (0, true, Instant::now());
        loop {
            out -= self.commit().await?;
            if stop.is_cancelled() || matches!(delivery.trouble(), Some(Ending::OutputClosed)) {
                return Ok(Halt::Stopped);
            }
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Ok(Halt::Cut(Reason::RunTime));
            }

            let tasks = if paused { 0 } else { window - out };
            let per_lane = fetcher.per_host() * LEASES_PER_SLOT;
            let Grant { leases, queued, queue_bytes, backlog_bytes, pages_done, next_due, notes } =
                store.lease(Want { tasks, per_lane, max_pages }).await?;
            fetcher.sessions.restore(notes);
            out += leases.len();
            self.queue_bytes.store(queue_bytes, Ordering::Relaxed);
            for lease in leases {
                page::begin(self, lease);
            }
            if backlog_bytes > 0 {
                delivery.wake();
            }
            if flushed.elapsed() >= POLL {
                logs.flush();
                flushed = Instant::now();
            }

            let was_paused = std::mem::replace(&mut paused, backlog_bytes >= config.limits.outbox);
            match out {
                0 if queued == 0 => return Ok(Halt::Drained),
                0 if max_pages.is_some_and(|max| pages_done >= max) => return Ok(Halt::Cut(Reason::MaxPages)),
                0 if paused && *mode == Mode::Once && delivery.trouble().is_some() => return Ok(Halt::Stalled),
                _ if was_paused && !paused => continue,
                _ => {}
            }
            let until_due =
                next_due.map_or(POLL, |due| due.duration_since(Timestamp::now()).try_into().unwrap_or_default());
            tokio::select! {
                () = self.finished.gathered(out) => {}
                () = sleep(until_due.min(if paused { PAUSED_POLL } else { POLL })) => {}
                () = stop.cancelled() => {}
            }
        }
    }

    /// Commits all that has finished in one transaction, and returns how many leases that ended.
    pub async fn commit(&self) -> Result<usize> {
        let (commits, _holds) = self.finished.take();
        // Taken second, these hold every cookie that the finished pages were given.
        let notes = self.spider.fetcher.sessions.take_unsaved();
        if commits.is_empty() && notes.is_empty() {
            return Ok(0);
        }
        let fingerprints =
            |commit: &Commit| commit.harvest.entries.iter().filter_map(|entry| entry.fingerprint).collect();
        let queued: Vec<Vec<_>> = commits.iter().map(fingerprints).collect();
        let verdicts = self.spider.store.commit(commits, notes).await?;
        let saved = queued.into_iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Verdict::Accepted);
        self.frontier.remember(saved.flat_map(|(fingerprints, _)| fingerprints));
        Ok(verdicts.len())
    }
}
