//! The wasmtime engine that all spiders share, and the code that it has compiled.

use std::collections::HashMap;
use std::fs;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use bytesize::ByteSize;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use walkdir::{DirEntry, WalkDir};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Cache, CacheConfig, Config, Enabled, Engine, PoolingAllocationConfig};
use xxhash_rust::xxh3::xxh3_128;

use super::instance::Tenant;
use super::wasi;
use super::wit::{Spider, SpiderPre};
use crate::observe::shortened;
use crate::project::componentize;

/// How often running code is stopped to see whether its time is up.
const TICK: Duration = Duration::from_millis(25);

/// Calls run on threads with a stack several times this, which leaves room for the host's own work.
const WASM_STACK: usize = 1 << 20;
pub const THREAD_STACK: usize = 16 << 20;

const PACKAGE: &str = "silkpen:spider/";

/// How many instances may wait for their next call. With the caps on one component, they take half the pool at most.
const SPARES: usize = 125;

/// A component past this size holds an interpreter, and takes many seconds to compile.
const LARGE: usize = 4 << 20;

/// The cache keeps about 12 MB for each build of a Python or JavaScript spider, and drops the least recently used.
const CACHE_SIZE: u64 = 4 << 30;

/// Longer than a write to the cache takes.
const CACHE_WRITE: Duration = Duration::from_secs(10);

pub struct Sandbox {
    linker: Linker<Tenant>,
    /// Where calls wait for Redis.
    pub(super) runtime: Handle,
    /// Configs that name the same component share its code, which is immutable.
    compiled: Mutex<HashMap<u128, Weak<Compiled>>>,
    pub(super) has_cache: bool,
    spares: Arc<Semaphore>,
    pub(super) say: Box<dyn Fn(&str) + Send + Sync>,
}

/// Set once, so that a component is compiled once however many spiders wait for it.
pub(super) type Compiled = OnceLock<Result<SpiderPre<Tenant>, String>>;

impl Sandbox {
    /// `say` gets the lines that tell of a long compilation or an outdated build.
    pub fn new(say: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        let cache = cache();
        // The pool reserves terabytes of address space, which `ulimit -v` and some kernels refuse.
        let engine = Engine::new(&config(true, &cache)).or_else(|_| Engine::new(&config(false, &cache)))?;
        let clock = engine.weak();
        std::thread::Builder::new().name("sandbox-clock".into()).spawn(move || {
            while clock.upgrade().inspect(Engine::increment_epoch).is_some() {
                std::thread::sleep(TICK);
            }
        })?;
        let mut linker = Linker::new(&engine);
        Spider::add_to_linker::<_, HasSelf<_>>(&mut linker, Tenant::call)?;
        wasi::add_to_linker(&mut linker)?;
        Ok(Self {
            linker,
            runtime: Handle::current(),
            compiled: Mutex::default(),
            has_cache: cache.is_some(),
            spares: Arc::new(Semaphore::new(SPARES)),
            say: Box::new(say),
        })
    }

    /// Checks that a host can load the component, and leaves its code in the cache.
    pub fn precompile(&self, spider: &str, wasm: &[u8]) -> Result<()> {
        self.link(spider, wasm).map(drop)
    }

    pub(super) fn spare_place(&self) -> Option<OwnedSemaphorePermit> {
        self.spares.clone().try_acquire_owned().ok()
    }

    /// Also returns a hash of the component.
    pub(super) fn compile(&self, spider: &str, wasm: &[u8]) -> (u128, Arc<Compiled>) {
        let hash = xxh3_128(wasm);
        let compiled = {
            let mut all = self.compiled.lock();
            all.retain(|_, compiled| compiled.strong_count() > 0);
            let slot = all.entry(hash).or_default();
            slot.upgrade().unwrap_or_else(|| {
                let compiled = Arc::default();
                *slot = Arc::downgrade(&compiled);
                compiled
            })
        };
        compiled.get_or_init(|| self.link(spider, wasm).map_err(|error| format!("{error:#}")));
        (hash, compiled)
    }

    fn link(&self, spider: &str, wasm: &[u8]) -> Result<SpiderPre<Tenant>> {
        if !wasm.starts_with(b"\0asm") {
            bail!("it is not a WebAssembly file. Build it with `silkpen build`");
        }
        let engine = self.linker.engine();
        let wasm = componentize(wasm)?;
        // `from_binary` takes only WebAssembly, never native code that came with a plugin.
        let compile = || Component::from_binary(engine, &wasm);
        let component = if wasm.len() > LARGE {
            self.with_progress(spider, wasm.len(), compile)?
        } else {
            // Large components take turns on rayon's global pool, and a small one shouldn't wait for them.
            rayon::ThreadPoolBuilder::new().build()?.install(compile)
        };
        let component = component.map_err(|error| anyhow!("it is damaged or not a valid component: {error:#}"))?;
        component.component_type().imports(engine).try_for_each(|(name, _)| judge_import(name))?;
        self.linker.instantiate_pre(&component).and_then(SpiderPre::new).map_err(|error| {
            anyhow!("it was made for another WIT than this host's, silkpen:spider@1. Rebuild it, or upgrade Silkpen ({error:#})")
        })
    }

    fn with_progress<T: Send>(&self, spider: &str, bytes: usize, compile: impl FnOnce() -> T + Send) -> Result<T> {
        let (sender, result) = mpsc::channel();
        let (began, size) = (Instant::now(), ByteSize(bytes as u64).display().si());
        let fate =
            if self.has_cache { "once: the result is cached" } else { "at each start: no cache folder can be written" };
        std::thread::scope(|scope| {
            std::thread::Builder::new()
                .name("compile".into())
                .spawn_scoped(scope, move || sender.send(compile()).is_ok())?;
            loop {
                // The lines thin out, since dozens of spiders may be waiting for their turn.
                match result.recv_timeout(began.elapsed().clamp(Duration::from_secs(2), Duration::from_secs(60))) {
                    Ok(compiled) => return Ok(compiled),
                    Err(RecvTimeoutError::Disconnected) => bail!("compiling it crashed"),
                    Err(RecvTimeoutError::Timeout) => {
                        let seconds = began.elapsed().as_secs();
                        (self.say)(&format!("{spider}: compiling its {size} component, {seconds} s so far ({fate})"));
                    }
                }
            }
        })
    }
}

fn judge_import(name: &str) -> Result<()> {
    let fix = match name {
        _ if name.starts_with(PACKAGE) || wasi::provides(name) => return Ok(()),
        _ if name.starts_with("wasi:http/") => {
            "A spider queues requests for the host to send. Build it with `silkpen build`, or give jco \
             `--disable http --disable fetch-event`"
        }
        _ => "It has its own WIT and WASI 0.2. Drop what needs that import, and build it with `silkpen build`",
    };
    bail!("it imports `{}`, which Silkpen doesn't provide. {fix}", shortened(name, 200))
}

fn config(pooled: bool, cache: &Option<Cache>) -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(WASM_STACK).cache(cache.clone());
    if pooled {
        let mut pool = PoolingAllocationConfig::new();
        // A fresh instance for each page is cheap only if its few dirty pages are reset in place, with no faults.
        pool.linear_memory_keep_resident(2 << 20).table_keep_resident(64 << 10).pagemap_scan(Enabled::Auto);
        // Code that is loaded anew, as after each rest, takes a fresh slot until this many hold such pages for no one.
        pool.max_unused_warm_slots(16);
        // These caps keep one component from taking the whole pool.
        pool.max_memories_per_component(4).max_tables_per_component(16).max_core_instances_per_component(256);
        pool.total_tables(4000).total_core_instances(100_000).table_elements(100_000);
        config.allocation_strategy(pool);
    } else {
        config.memory_reservation(0).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
    }
    config
}

/// Without a cache folder, spiders are compiled at each start.
fn cache() -> Option<Cache> {
    let folder = dirs::cache_dir()?.join("silkpen").join("compiled");
    // A write that a full disk or a kill cut short leaves a file that keeps wasmtime from caching that code again.
    let is_leftover = |entry: &DirEntry| {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        entry.file_name().to_string_lossy().contains(".wip-atomic-write") && age().is_some_and(|age| age > CACHE_WRITE)
    };
    WalkDir::new(&folder)
        .into_iter()
        .flatten()
        .filter(is_leftover)
        .for_each(|entry| drop(fs::remove_file(entry.path())));
    let mut config = CacheConfig::new();
    config.with_directory(folder).with_files_total_size_soft_limit(CACHE_SIZE);
    Cache::new(config).ok()
}
