//! One call into a spider, from a fresh instance to its effects or the reason that it has none.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use wasmtime::{PoolConcurrencyLimitError, Store, Trap, UpdateDeadline, WasmBacktrace, bail, format_err};

use super::limiter::{Limiter, out_of_memory};
use super::wit::exports::silkpen::spider::handler::Guest;
use super::{CallbackKind, Effects, Plugin, Recall, hooks};
use crate::document::{self, Allowance, Document, Match};
use crate::observe::shortened;
use crate::problem::Problem;
use crate::store::Opened;
use crate::task::Task;

/// How much of a spider's error message is kept.
pub(super) const MESSAGE: usize = 8 << 10;

pub enum Invocation<'a> {
    Start {
        urls: Vec<String>,
    },
    /// The task's callback, which is a step if there is no page.
    Callback {
        page: Option<Box<Page>>,
    },
    /// The task's failure callback.
    Failure(&'a Problem),
}

impl Invocation<'_> {
    /// The name of the spider's function that it calls.
    pub fn name<'a>(&self, task: &'a Task) -> &'a str {
        match self {
            Self::Start { .. } => "start",
            Self::Callback { .. } => &task.callback,
            Self::Failure(_) => task.on_failure.as_deref().unwrap_or_default(),
        }
    }
}

pub struct Page {
    pub document: Document,
    pub status: StatusCode,
    pub headers: HeaderMap,
}

/// What a call happens within.
pub struct Setting {
    pub run: Opened,
    /// Without it, the saved state is empty.
    pub state: Option<Arc<dyn Recall>>,
}

/// What a spider may ask about the task that it is called for.
pub(super) struct Occasion {
    pub setting: Setting,
    pub session: String,
    pub depth: u32,
    pub requested: String,
    pub lastmod: Option<String>,
}

/// The host's side of a call.
pub(super) struct Call {
    pub plugin: Arc<Plugin>,
    /// There is none while the spider describes itself.
    pub occasion: Option<Occasion>,
    pub page: Option<Box<Page>>,
    /// What the spider's node handles stand for.
    pub nodes: Vec<Match>,
    pub allowance: Allowance,
    pub deadline: Instant,
    pub effects: Effects,
    pub logged: usize,
    /// How many random bytes a frozen plugin has drawn.
    pub drawn: u64,
    limiter: Limiter,
}

impl Plugin {
    /// Runs the spider's code on this thread, whose stack must be of `THREAD_STACK`.
    pub fn call(self: &Arc<Self>, setting: Setting, task: &Task, invocation: Invocation) -> Result<Effects, String> {
        let (occasion, name) = (Some((setting, task)), invocation.name(task));
        let state = task.state.as_ref().map_or("null", |state| state.get());
        let (returned, effects) = match invocation {
            Invocation::Start { urls } => self.enter(occasion, None, |guest, store| guest.call_start(store, &urls))?,
            Invocation::Callback { page } => {
                self.description.require(name, if page.is_some() { CallbackKind::Page } else { CallbackKind::Step })?;
                self.enter(occasion, page, |guest, store| guest.call_handle(store, name, state))?
            }
            Invocation::Failure(problem) => {
                self.description.require(name, CallbackKind::Failure)?;
                let failure = hooks::failure(task, problem);
                self.enter(occasion, None, |guest, store| guest.call_handle_failure(store, name, state, &failure))?
            }
        };
        returned.map(|()| effects).map_err(|message| shortened(&message, MESSAGE).into_owned())
    }

    /// The inner error is the spider's own: it ran, and refused its settings.
    pub(super) fn describe(self: &Arc<Self>, context: &str) -> Result<Result<String, String>, String> {
        let (described, _) = self.enter(None, None, |guest, store| guest.call_describe(store, context))?;
        match described {
            Ok(json) if json.len() > 1 << 20 => Err("its description is larger than 1 MiB".to_owned()),
            described => Ok(described.map_err(|message| shortened(&message, MESSAGE).into_owned())),
        }
    }

    pub(super) fn enter<T>(
        self: &Arc<Self>,
        occasion: Option<(Setting, &Task)>,
        page: Option<Box<Page>>,
        export: impl FnOnce(&Guest, &mut Store<Call>) -> wasmtime::Result<T>,
    ) -> Result<(T, Effects), String> {
        let compiled = self.code.get()?;
        let code = compiled.wait().as_ref()?;
        let limits = self.config.limits;
        let deadline = Instant::now() + limits.time;
        let call = Call {
            plugin: self.clone(),
            occasion: occasion.map(|(setting, task)| Occasion {
                setting,
                session: task.session.clone(),
                depth: task.depth,
                requested: task.subject().to_owned(),
                lastmod: task.request().and_then(|request| request.lastmod.clone()),
            }),
            page,
            nodes: vec![Match::PAGE],
            allowance: Allowance::new(deadline, limits.memory),
            deadline,
            effects: Effects::default(),
            logged: 0,
            drawn: 0,
            limiter: Limiter::new(limits.memory),
        };
        let mut store = Store::new(code.engine(), call);
        store.limiter(|call| &mut call.limiter);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().allowance.check()?;
            Ok(UpdateDeadline::Continue(1))
        });

        let instance = loop {
            match code.instantiate(&mut store) {
                // Other spiders' calls fill the pool for now.
                Err(error) if error.is::<PoolConcurrencyLimitError>() && store.data().allowance.check().is_ok() => {
                    store.data_mut().limiter = Limiter::new(limits.memory);
                    std::thread::sleep(Duration::from_millis(5));
                }
                instance => break instance,
            }
        };
        let returned = instance.and_then(|instance| export(instance.silkpen_spider_handler(), &mut store));
        let returned = returned.map_err(|error| shortened(&self.explain(&error), MESSAGE).into_owned())?;
        Ok((returned, store.into_data().effects))
    }

    fn explain(&self, error: &wasmtime::Error) -> String {
        let limits = &self.config.limits;
        let place = || {
            let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
            frames.iter().find_map(|frame| frame.func_name()).map(|name| format!(", in {name}")).unwrap_or_default()
        };
        match (error.downcast_ref::<Trap>(), error.downcast_ref::<document::Error>()) {
            (_, Some(document::Error::OutOfTime)) => {
                format!("it ran for more than {} (`limits.time`)", humantime::format_duration(limits.time))
            }
            (_, Some(document::Error::OutOfMemory)) => {
                format!("{} for the results of its queries", out_of_memory(limits.memory))
            }
            (Some(Trap::StackOverflow), _) => format!("its stack overflowed{}", place()),
            // Rust puts its stack at the bottom of the memory, so that is where an overflow ends.
            (Some(Trap::MemoryOutOfBounds), _) => {
                format!("its stack overflowed, or it reached outside its memory{}", place())
            }
            (Some(trap), _) => format!("{trap}{}", place()),
            (None, _) => error.root_cause().to_string(),
        }
    }
}

impl Call {
    /// Starts the time and the log's allowance anew, for the next of several rows.
    pub fn renew(&mut self) {
        let limits = &self.plugin.config.limits;
        self.deadline = Instant::now() + limits.time;
        (self.allowance, self.logged) = (Allowance::new(self.deadline, limits.memory), 0);
    }

    pub fn occasion(&self) -> wasmtime::Result<&Occasion> {
        self.occasion
            .as_ref()
            .ok_or_else(|| format_err!("it asked about the run while describing itself, when there is none"))
    }

    pub fn page(&self) -> wasmtime::Result<&Page> {
        match &self.page {
            Some(page) => Ok(page),
            None => bail!("it asked for the page in a call that has none"),
        }
    }

    pub fn node(&self, handle: u32) -> wasmtime::Result<(&Document, &Match)> {
        match self.nodes.get(handle as usize) {
            Some(node) => Ok((&self.page()?.document, node)),
            None => bail!("it passed {handle} as a node, which is not a handle that a query gave it"),
        }
    }

    /// Counts what the call adds to its effects.
    pub fn produce(&mut self, bytes: usize) -> wasmtime::Result<()> {
        let limit = self.plugin.config.limits.output;
        self.effects.bytes += bytes;
        if self.effects.bytes > limit {
            bail!(
                "it produced more than {} of items, requests, state and Redis commands (`limits.output`)",
                bytesize::ByteSize(limit as u64)
            );
        }
        Ok(())
    }
}
