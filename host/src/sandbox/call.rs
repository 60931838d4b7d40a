//! One call into a spider, from its arguments to its effects or the reason that it has none.

use std::sync::Arc;
use std::time::Instant;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use wasmtime::{Store, Trap, WasmBacktrace, bail, format_err};

use super::instance::{Returned, Tenant};
use super::limiter::OutOfMemory;
use super::wasi::Wasi;
use super::wit::exports::silkpen::spider::handler::Guest;
use super::{CallbackKind, Effects, Plugin, Recall, hooks};
use crate::document::{self, Allowance, Document, Match};
use crate::observe::shortened;
use crate::problem::Problem;
use crate::store::Opened;
use crate::task::Task;

/// How much of a spider's error message is kept.
const MESSAGE: usize = 8 << 10;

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
    pub wasi: Option<Box<Wasi>>,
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
        returned.map(|()| effects)
    }

    /// The inner error is the spider's own: it ran, and refused its settings.
    pub(super) fn describe(self: &Arc<Self>, context: &str) -> Result<Result<String, String>, String> {
        let (described, _) = self.enter(None, None, |guest, store| guest.call_describe(store, context))?;
        match described {
            Ok(json) if json.len() > 1 << 20 => Err("its description is larger than 1 MiB".to_owned()),
            described => Ok(described),
        }
    }

    pub(super) fn enter<T>(
        self: &Arc<Self>,
        occasion: Option<(Setting, &Task)>,
        page: Option<Box<Page>>,
        mut export: impl FnMut(&Guest, &mut Store<Tenant>) -> Returned<T>,
    ) -> Result<(Result<T, String>, Effects), String> {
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
            wasi: None,
        };
        // WASI's timers are the runtime's.
        let _entered = self.code.sandbox.runtime.enter();
        let (call, returned) = self.inhabit(code, call, &mut export);
        let returned = returned.map_err(|error| shortened(&self.explain(&error), MESSAGE).into_owned())?;
        Ok((returned.map_err(|message| shortened(&message, MESSAGE).into_owned()), call.effects))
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
                format!("{} for the results of its queries", OutOfMemory(limits.memory))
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

    /// Forgets what it has done, to be made again.
    pub fn restart(&mut self) {
        self.renew();
        self.nodes.truncate(1);
        self.effects = Effects::default();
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
