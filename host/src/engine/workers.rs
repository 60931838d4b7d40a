//! The threads that run one spider's callbacks.
//!
//! Each spider has its own, at most one for each core. The kernel shares the CPU fairly between threads, so a spider
//! that loops, in its own code or in a query, takes no more than its share.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::Handle;

use crate::machine::{Machine, Share};
use crate::sandbox::THREAD_STACK;

type Job = Box<dyn FnOnce() + Send>;

/// The threads end when this is dropped.
pub struct Workers {
    jobs: (flume::Sender<Job>, flume::Receiver<Job>),
    unfinished: Arc<AtomicUsize>,
    threads: AtomicUsize,
    cores: usize,
    runtime: Handle,
}

impl Workers {
    /// Starts the first thread, so that no job is ever left without one.
    pub fn new() -> Result<Self> {
        let workers = Self {
            jobs: flume::unbounded(),
            unfinished: Arc::default(),
            threads: AtomicUsize::new(1),
            cores: crate::machine::cores(),
            runtime: Handle::current(),
        };
        workers.add_thread(None).context("no thread can be started for it; see to `ulimit -u` and `ulimit -v`")?;
        Ok(workers)
    }

    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        let needed = (self.unfinished.fetch_add(1, Ordering::Relaxed) + 1).min(self.cores);
        let one_more = |threads| (threads < needed).then_some(threads + 1);
        if self.threads.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok()
            && Machine::get().try_thread().is_none_or(|share| self.add_thread(Some(share)).is_err())
        {
            self.threads.fetch_sub(1, Ordering::Relaxed);
        }
        let _ = self.jobs.0.send(Box::new(job));
    }

    fn add_thread(&self, share: Option<Share>) -> std::io::Result<()> {
        let (jobs, unfinished) = (self.jobs.1.clone(), self.unfinished.clone());
        let work = move || {
            let _share = share;
            for job in jobs {
                let _ = catch_unwind(AssertUnwindSafe(job));
                unfinished.fetch_sub(1, Ordering::Release);
            }
        };
        std::thread::Builder::new().name("spider".into()).stack_size(THREAD_STACK).spawn(work).map(drop)
    }

    /// Waits on a worker's thread.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    pub async fn idle(&self) {
        while self.unfinished.load(Ordering::Acquire) > 0 {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
}
