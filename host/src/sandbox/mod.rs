//! Runs a spider's code. Each call gets an instance to itself, one deadline, and caps on all that it can make the host
//! hold or do.

mod call;
mod clean;
mod code;
mod description;
mod effects;
mod follows;
mod hooks;
mod imports;
mod instance;
mod limiter;
mod redis;
mod rows;
mod runtime;
mod state;
mod wasi;

mod wit {
    wasmtime::component::bindgen!({ path: "../wit", world: "spider", imports: { default: trappable } });
}

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use foldhash::HashMap;
use parking_lot::Mutex;

pub use call::{Invocation, Page, Setting};
pub use description::{CallbackKind, Description};
pub use effects::{Dedup, Effects, Finding, Follow, Link, Options};
pub use follows::fetchable;
pub use rows::Stint;
pub use runtime::{Sandbox, THREAD_STACK};
pub use state::{Recall, Unreachable};

use self::code::Code;
use self::instance::Spare;
use self::redis::Connections;
use crate::config::{Component, SpiderConfig, Usage};
use crate::document::{Query, QueryError};
use crate::observe::Logs;
use crate::project::is_outdated;
use crate::source::Rows;

/// How many parsed queries a spider keeps.
const QUERIES: usize = 256;

/// A component, loaded for one config.
pub struct Plugin {
    code: Arc<Code>,
    version: u128,
    config: Arc<SpiderConfig>,
    description: Description,
    logs: Logs,
    pub redis: Connections,
    queries: Mutex<HashMap<String, Arc<Query>>>,
    spares: Mutex<Vec<Spare>>,
    is_frozen: AtomicBool,
}

impl Plugin {
    /// Compiles the component and has it describe itself. This blocks.
    pub fn load(
        sandbox: &Arc<Sandbox>,
        config: Arc<SpiderConfig>,
        source: Option<&Rows>,
        logs: Logs,
    ) -> Result<Arc<Self>> {
        let (label, (version, code)) = match &config.component {
            Component::Rules => (
                "the rules spider".to_owned(),
                Code::new(sandbox, &config.name, include_bytes!("../../rules/rules.wasm"))?,
            ),
            Component::File(path) => {
                if is_outdated(path) {
                    (sandbox.say)(&format!("{}: warning: its source has changed since `silkpen build`", config.name));
                }
                let wasm = std::fs::read(path).with_context(|| {
                    format!("{} can't be read (`silkpen build` makes it from a spider's source)", path.display())
                })?;
                (path.display().to_string(), Code::new(sandbox, &config.name, &wasm)?)
            }
        };
        let plugin = |description| {
            Arc::new(Self {
                code: code.clone(),
                version,
                config: config.clone(),
                description,
                logs: logs.clone(),
                redis: Connections::new(&config, sandbox.runtime.clone()),
                queries: Mutex::default(),
                spares: Mutex::default(),
                is_frozen: AtomicBool::new(false),
            })
        };
        let context = serde_json::Value::from_iter(source.map(|source| ("source", source.context()))).to_string();
        let described =
            plugin(Description::default()).describe(&context).map_err(|error| anyhow!("{label}: {error}"))?;
        Ok(plugin(Description::parse(&described.map_err(Usage)?)?))
    }

    /// Frees what only a spider with work to do needs.
    pub fn rest(&self) {
        self.spares.lock().clear();
        self.code.rest();
        *self.queries.lock() = HashMap::default();
    }

    /// A hash of the component.
    pub fn version(&self) -> u128 {
        self.version
    }

    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Makes calls repeatable: the clock stands at the run's start, and each call draws the same random bytes.
    pub fn freeze(&self, is_frozen: bool) {
        self.is_frozen.store(is_frozen, Ordering::Relaxed);
    }

    fn is_frozen(&self) -> bool {
        self.is_frozen.load(Ordering::Relaxed)
    }

    fn query(&self, text: &str) -> Result<Arc<Query>, QueryError> {
        if let Some(query) = self.queries.lock().get(text) {
            return Ok(query.clone());
        }
        let query = Arc::new(Query::parse(text)?);
        let mut queries = self.queries.lock();
        if queries.len() >= QUERIES {
            queries.clear();
        }
        queries.insert(text.to_owned(), query.clone());
        Ok(query)
    }
}
