//! The threads that run one spider's callbacks.
//!
//! Each spider has its own, at most one for each core. The kernel shares the CPU fairly between threads, so a spider
//! that loops, in its own code or in a query, takes no more than its share.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::runtime::Handle;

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
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            jobs: flume::unbounded(),
            unfinished: Arc::default(),
            threads: AtomicUsize::new(0),
            cores,
            runtime: Handle::current(),
        }
    }

    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        let needed = (self.unfinished.fetch_add(1, Ordering::Relaxed) + 1).min(self.cores);
        if self
            .threads
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |threads| (threads < needed).then_some(threads + 1))
            .is_ok()
        {
            let (jobs, unfinished) = (self.jobs.1.clone(), self.unfinished.clone());
            let work = move || {
                for job in jobs {
                    let _ = catch_unwind(AssertUnwindSafe(job));
                    unfinished.fetch_sub(1, Ordering::Release);
                }
            };
            if std::thread::Builder::new().name("spider".into()).stack_size(THREAD_STACK).spawn(work).is_err() {
                // With no thread to run it, dropping the job fails its page.
                if self.threads.fetch_sub(1, Ordering::Relaxed) == 1 {
                    self.unfinished.fetch_sub(1, Ordering::Release);
                    return;
                }
            }
        }
        let _ = self.jobs.0.send(Box::new(job));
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
