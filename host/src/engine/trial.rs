//! One callback on one page, outside any run: what `try` and `test` do.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::value::RawValue;

use super::{Host, Loaded};
use crate::config::{SpiderConfig, Usage};
use crate::fetch::{Prepare, judge_link};
use crate::observe::{Captured, Logs};
use crate::problem::{Problem, Reason};
use crate::sandbox::{CallbackKind, Finding, Invocation, Page, Plugin, Setting, THREAD_STACK};
use crate::store::{Item, Opened};
use crate::task::{Request, Task, Work};

/// A spider with no store, no outputs and no log files.
pub struct Trial {
    pub config: Arc<SpiderConfig>,
    plugin: Arc<Plugin>,
    logs: Captured,
}

/// A callback that the spider has, with its state.
#[derive(Clone)]
pub struct Cue(Task);

/// What counts of a call that succeeded.
pub struct Tried {
    pub items: Vec<Item>,
    /// Each with the reason for which the scope would drop it.
    pub tasks: Vec<(Task, Option<Reason>)>,
    pub finding: Option<Finding>,
    pub unmatched: Option<String>,
}

/// The spider's hook for signing the request that fetches the page.
pub struct Signer<'a>(&'a Trial, &'a Cue);

impl Trial {
    pub fn new(host: &Host, config: SpiderConfig) -> Result<Self> {
        let (logs, captured) = Logs::capture(&config.log, &config.secrets);
        let config = Arc::new(config);
        let plugin = on_spider_stack(|| Plugin::load(&host.sandbox, config.clone(), None, logs))??;
        Ok(Self { config, plugin, logs: captured })
    }

    pub fn cue(&self, callback: &str, state: Option<Box<RawValue>>) -> Result<Cue, Usage> {
        self.plugin.description().require(callback, CallbackKind::Page).map_err(Usage)?;
        Ok(Cue(Task { state, ..Task::new(Work::Step, callback) }))
    }

    pub fn signer<'a>(&'a self, cue: &'a Cue) -> Option<Signer<'a>> {
        self.plugin.description().prepares.then_some(Signer(self, cue))
    }

    /// The lines that were logged since the last time.
    pub fn take_logs(&self) -> Vec<String> {
        std::mem::take(&mut self.logs.lock())
    }

    /// With `frozen_at`, the spider's clock stands at that time and its random bytes are always the same.
    pub fn call(&self, cue: &Cue, page: &Loaded, frozen_at: Option<Timestamp>) -> Result<Tried> {
        let task = Task { work: Work::Fetch(Box::new(Request::get(page.requested.clone()))), ..cue.0.clone() };
        self.plugin.freeze(frozen_at.is_some());
        let effects = on_spider_stack(|| {
            let page = Box::new(Page { document: page.document(), status: page.status, headers: page.headers.clone() });
            let run = first_run(frozen_at.unwrap_or_else(Timestamp::now));
            self.plugin.call(run, &task, Invocation::Callback { page: Some(page) })
        })?;
        let effects = effects.map_err(|message| anyhow!("`{}` failed: {message}", task.callback))?;

        let (items, follows) = match effects.finding {
            Some(Finding::Banned(_)) => Default::default(),
            Some(Finding::SessionExpired) => (Vec::new(), effects.follows),
            Some(Finding::LoggedIn) | None => (effects.items, effects.follows),
        };
        // A login gets through whatever the patterns and the depth limit say.
        let depth = u32::from(effects.finding != Some(Finding::SessionExpired));
        let mut tasks = Vec::new();
        for follow in follows {
            let options = &follow.options;
            let task = |work| Task {
                state: options.state.clone(),
                on_failure: options.on_failure.clone(),
                session: options.session.clone().unwrap_or_default(),
                ..Task::new(work, &follow.callback)
            };
            if follow.links.is_none() {
                tasks.push((task(Work::Step), None));
            }
            for mut link in follow.links.into_iter().flatten() {
                link.url.set_fragment(None);
                let dropped = judge_link(&self.config.scope, &link.url, depth).err();
                tasks.push((task(Work::Fetch(Box::new(options.request(link, None)))), dropped));
            }
        }
        Ok(Tried { items, tasks, finding: effects.finding, unmatched: effects.unmatched })
    }
}

#[async_trait]
impl Prepare for Signer<'_> {
    async fn prepare(&self, request: &Request) -> Result<Request, Problem> {
        let Self(trial, Cue(task)) = self;
        let prepared = on_spider_stack(|| trial.plugin.prepare(first_run(Timestamp::now()), task, request));
        prepared
            .unwrap_or_else(|error| Err(error.to_string()))
            .map_err(|message| Problem::new(Reason::Callback, format!("`prepare` failed: {message}")))
    }
}

fn first_run(started: Timestamp) -> Setting {
    Setting { run: Opened { id: 1, started, resumed: false }, state: None }
}

fn on_spider_stack<T: Send>(job: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(THREAD_STACK).spawn_scoped(scope, job)?;
        thread.join().map_err(|_| anyhow!("Silkpen itself crashed in the spider's call. Please report that"))
    })
}
