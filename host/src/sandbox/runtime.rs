//! The wasmtime engine that all spiders share, and the code that it has compiled.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Cache, CacheConfig, Config, Enabled, Engine, PoolingAllocationConfig};
use xxhash_rust::xxh3::xxh3_128;

use super::call::Call;
use super::wit::{Spider, SpiderPre};
use crate::project::componentize;

/// How often running code is stopped to see whether its time is up.
const TICK: Duration = Duration::from_millis(25);

/// Calls run on threads with a stack several times this, which leaves room for the host's own work.
const WASM_STACK: usize = 1 << 20;
pub const THREAD_STACK: usize = 16 << 20;

const PACKAGE: &str = "silkpen:spider/";

pub struct Sandbox {
    linker: Linker<Call>,
    /// Where calls wait for Redis.
    pub(super) runtime: Handle,
    /// Configs that name the same component share its code, which is immutable.
    compiled: Mutex<HashMap<u128, Weak<Compiled>>>,
}

/// Set once, so that a component is compiled once however many spiders wait for it.
pub(super) type Compiled = OnceLock<Result<SpiderPre<Call>, String>>;

impl Sandbox {
    pub fn new() -> Result<Self> {
        // The pool reserves terabytes of address space, which `ulimit -v` and some kernels refuse.
        let engine = Engine::new(&config(true)).or_else(|_| Engine::new(&config(false)))?;
        let clock = engine.weak();
        std::thread::Builder::new().name("sandbox-clock".into()).spawn(move || {
            while clock.upgrade().inspect(Engine::increment_epoch).is_some() {
                std::thread::sleep(TICK);
            }
        })?;
        let mut linker = Linker::new(&engine);
        Spider::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        Ok(Self { linker, runtime: Handle::current(), compiled: Mutex::default() })
    }

    /// Also returns a hash of the component.
    pub(super) fn compile(&self, wasm: &[u8]) -> (u128, Arc<Compiled>) {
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
        compiled.get_or_init(|| self.link(wasm).map_err(|error| format!("{error:#}")));
        (hash, compiled)
    }

    fn link(&self, wasm: &[u8]) -> Result<SpiderPre<Call>> {
        if !wasm.starts_with(b"\0asm") {
            bail!("it is not a WebAssembly file. Build it with `silkpen build`");
        }
        let engine = self.linker.engine();
        // `from_binary` takes only WebAssembly, never native code that came with a plugin.
        let component = Component::from_binary(engine, &componentize(wasm)?)
            .map_err(|error| anyhow!("it is damaged or not a valid component: {error:#}"))?;
        if let Some((name, _)) = component.component_type().imports(engine).find(|(name, _)| !name.starts_with(PACKAGE))
        {
            bail!("it imports `{name}`, which isn't in Silkpen's WIT. Build it with `silkpen build`");
        }
        self.linker.instantiate_pre(&component).and_then(SpiderPre::new).map_err(|error| {
            anyhow!("it was made for another WIT than this host's, silkpen:spider@1. Rebuild it, or upgrade Silkpen ({error:#})")
        })
    }
}

fn config(pooled: bool) -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(WASM_STACK).cache(cache());
    if pooled {
        let mut pool = PoolingAllocationConfig::new();
        // A fresh instance for each page is cheap only if its few dirty pages are reset in place, with no faults.
        pool.linear_memory_keep_resident(2 << 20).table_keep_resident(64 << 10).pagemap_scan(Enabled::Auto);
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
    let mut config = CacheConfig::new();
    config.with_directory(dirs::cache_dir()?.join("silkpen").join("compiled"));
    Cache::new(config).ok()
}
