//! Shares out the process's limits on open files and address space, so that no part of the host starves another.

use std::io;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use bytesize::ByteSize;
use rlimit::Resource;
use tokio::sync::{Semaphore, SemaphorePermit};

/// For the standard streams, the runtime, and files that are open only for a moment.
const HOST_FILES: usize = 20;
/// An embedded store's three, and an output's.
const SPIDER_FILES: usize = 4;
/// The address space of a thread's stack, and of the instance that runs on it.
const THREAD_SPACE: usize = 32 << 20;

/// A part of a limit, which is given back on drop.
pub type Share = SemaphorePermit<'static>;

pub struct Machine {
    spiders: Semaphore,
    /// Why there can't be more spiders.
    crowding: String,
    sockets: Semaphore,
    all_sockets: usize,
    /// Those beyond each spider's first.
    threads: Semaphore,
}

static MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    let most = Semaphore::MAX_PERMITS;
    let limit = |resource: Resource| resource.get_soft().map_or(most, |soft| soft.min(most as u64) as usize);
    // Each request in flight is an open file, and the usual soft limit is 1,024.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let space = limit(Resource::AS);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if space < most {
        // SQLite uses the C allocator, which would reserve 512 MiB for each core.
        // SAFETY: it takes no pointer, and only sets a bound on the arenas that are yet to be made.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    }
    Machine::new(limit(Resource::NOFILE), space)
});

impl Machine {
    pub fn get() -> &'static Self {
        &MACHINE
    }

    fn new(files: usize, space: usize) -> Self {
        let free = files.saturating_sub(HOST_FILES);
        // Under a low limit most goes to spiders: with few sockets they are slow, but without their files they can't run.
        let sockets = (free / 2).saturating_sub(100).max(free / 8).max(1);
        let (by_files, threads) = (free.saturating_sub(sockets) / SPIDER_FILES, space / THREAD_SPACE);
        let spiders = by_files.min(threads / 2).max(1);
        let (limit, fix) = match by_files <= spiders {
            true => (format!("{files} open files"), "`ulimit -n`, or LimitNOFILE"),
            false => (format!("{} of address space", ByteSize(space as u64)), "`ulimit -v`, or LimitAS"),
        };
        Self {
            spiders: Semaphore::new(spiders),
            crowding: format!("the limit of {limit} has room for {spiders} spiders at a time. Raise {fix} in systemd"),
            sockets: Semaphore::new(sockets),
            all_sockets: sockets,
            threads: Semaphore::new(threads / 8),
        }
    }

    /// Room for one more spider.
    pub fn try_spider(&'static self) -> Result<Share> {
        self.spiders.try_acquire().map_err(|_| anyhow!("{}", self.crowding))
    }

    pub async fn spider(&'static self) -> Share {
        wait_for(&self.spiders).await
    }

    pub async fn socket(&'static self) -> Share {
        wait_for(&self.sockets).await
    }

    /// Whether a connection may stay open after its request.
    pub fn has_sockets_to_spare(&self) -> bool {
        self.sockets.available_permits() >= self.all_sockets.div_ceil(2)
    }

    pub fn try_thread(&'static self) -> Option<Share> {
        self.threads.try_acquire().ok()
    }
}

async fn wait_for(shares: &'static Semaphore) -> Share {
    shares.acquire().await.expect("these semaphores are never closed")
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Whether this process, or the whole system, has no file left to open.
pub fn is_out_of_files(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// Whether the process was started with this signal ignored, as `nohup` does with SIGHUP.
pub fn ignores(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
