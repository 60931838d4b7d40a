//! Runs spiders: lease, fetch, call, commit, deliver. `page.rs` follows one task through it, and `run.rs` is the
//! loop around that.

mod batch;
mod changes;
mod delivery;
mod feed;
mod fingerprint;
mod frontier;
mod idle;
mod message;
mod page;
mod pulse;
mod report;
mod revalidate;
mod rows;
mod run;
mod schedule;
mod setback;
mod single;
mod sitemap;
mod state;
mod trial;
mod workers;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use idle::Idleness;
pub use message::{MAX_MESSAGE, read_message};
pub use report::{Ending, Report, is_whole};
pub use schedule::Timetable;
pub use single::{Loaded, Source};
pub use trial::{Trial, Tried};

use self::delivery::Delivery;
use self::feed::Feeder;
use self::run::{Halt, Run};
use crate::config::{SpiderConfig, Usage};
use crate::fetch::{Fetcher, Network};
use crate::observe::{Fill, Logs, RUNS_COMPARED, falls, log};
use crate::output::{self, Output};
use crate::sandbox::{CallbackKind, Plugin, Sandbox, THREAD_STACK};
use crate::source::Rows;
use crate::store::{Opened, Store};

/// How long a stop waits for an output that doesn't answer. Its items stay in the store.
const LAST_DELIVERY: Duration = Duration::from_secs(5);

/// How long a stop waits for a store that doesn't answer. The pages that it couldn't save are fetched again.
const LAST_WORD: Duration = Duration::from_secs(9);

/// What all spiders share.
pub struct Host {
    sandbox: Arc<Sandbox>,
    network: Network,
    /// The warnings that each spider's log has had, which a reload doesn't repeat.
    warned: Mutex<foldhash::HashSet<(String, String)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// One run, which isn't over until its items are delivered.
    Once,
    StayUp,
}

/// A spider whose plugin and outputs have been checked, and which has touched nothing yet.
pub struct Checked {
    pub config: Arc<SpiderConfig>,
    pub plugin: Arc<Plugin>,
    source: Option<Rows>,
    outputs: Vec<Box<dyn Output>>,
    logs: Logs,
}

/// One spider's world.
pub struct Spider {
    pub config: Arc<SpiderConfig>,
    pub store: Arc<dyn Store>,
    plugin: Arc<Plugin>,
    source: Option<Rows>,
    fetcher: Fetcher,
    delivery: Delivery,
    pub logs: Logs,
    mode: Mode,
    /// Until when the latest retry waits, and why.
    retrying: Mutex<Option<(Instant, String)>>,
    is_paused: AtomicBool,
    feeder: Arc<Feeder>,
    _feeding: DropGuard,
}

impl Checked {
    /// Tries the outputs that are servers.
    pub async fn reach_outputs(self) -> Result<Self> {
        let reach = move || {
            for (output, config) in
                self.outputs.iter().zip(&self.config.outputs).filter(|(output, _)| output.is_remote())
            {
                output.check().with_context(|| delivery::failing(&config.name))?;
            }
            Ok(self)
        };
        tokio::task::spawn_blocking(reach).await?
    }
}

impl Host {
    /// `say` gets the lines that tell of a long compilation or an outdated build.
    pub fn new(say: impl Fn(&str) + Send + Sync + 'static) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            sandbox: Arc::new(Sandbox::new(say)?),
            network: Network::default(),
            warned: Mutex::default(),
        }))
    }

    /// Compiles on a thread of its own, so that a large plugin holds up no other.
    pub async fn check(self: &Arc<Self>, config: Arc<SpiderConfig>, logs: Logs) -> Result<Checked> {
        let host = self.clone();
        let source = match &config.source {
            Some(source) => Some(Rows::open(source).await?),
            None => None,
        };
        let check = move || {
            let plugin = Plugin::load(&host.sandbox, config.clone(), source.as_ref(), logs.clone())?;
            if source.is_some() && !plugin.description().rows {
                let fix = "give it a `row` method, or use component = \"rules\"";
                anyhow::bail!(Usage(format!("source: the spider takes no rows; {fix}")));
            }
            // A spider that is never pushed to needs no `parse`.
            if config.feed.callback != "parse" {
                let found = plugin.description().require(&config.feed.callback, CallbackKind::Page);
                found.map_err(|why| Usage(format!("feed.callback: {why}")))?;
            }
            changes::check(&config.incremental, &plugin.description().items)?;
            let open = |output: &crate::config::Output| {
                let opened = output::open(output, &plugin.description().items)?;
                if !opened.is_remote() {
                    opened.check().with_context(|| delivery::failing(&output.name))?;
                }
                Ok(opened)
            };
            let outputs = config.outputs.iter().map(open).collect::<Result<_>>()?;
            Ok(Checked { config, plugin, source, outputs, logs })
        };
        let (sender, checked) = tokio::sync::oneshot::channel();
        std::thread::Builder::new()
            .name("load".into())
            .stack_size(THREAD_STACK)
            .spawn(move || sender.send(check()).is_ok())?;
        checked.await.context("loading it crashed")?
    }

    /// `is_redeployed` says that the component has just replaced another in this host.
    pub async fn start(
        &self,
        checked: Checked,
        store: Arc<dyn Store>,
        mode: Mode,
        is_redeployed: bool,
    ) -> Result<Arc<Spider>> {
        let Checked { config, plugin, source, outputs, logs } = checked;
        store.enlist(plugin.version(), is_redeployed).await?;
        if let Some(home) = &config.store {
            // The store reports a server that can't be used.
            for warning in crate::redis_server::warnings(home, &config.name).await.unwrap_or_default() {
                if self.warned.lock().insert((config.name.clone(), warning.clone())) {
                    log!(logs, "info", "warning: {warning}");
                }
            }
        }
        let fetcher = Fetcher::new(config.clone(), &self.network, logs.clone())?;
        let delivery = Delivery::start(&config, &plugin.description().items, outputs, &store, &logs).await?;
        let (feeder, _feeding) = Feeder::start(&config, &*store, &logs);
        let spider = Arc::new(Spider {
            config,
            store,
            plugin,
            source,
            fetcher,
            delivery,
            logs,
            mode,
            retrying: Mutex::default(),
            is_paused: AtomicBool::new(false),
            feeder,
            _feeding,
        });
        if spider.config.store.is_some() {
            tokio::spawn(pulse::share(Arc::downgrade(&spider)));
        }
        Ok(spider)
    }
}

impl Spider {
    /// A hash of its component.
    pub fn version(&self) -> u128 {
        self.plugin.version()
    }

    /// Says why, while its requests can't be sent.
    pub fn waiting(&self) -> Option<String> {
        let retrying = self.retrying.lock().clone().filter(|(until, _)| *until > Instant::now());
        let paused = self.is_paused.load(Ordering::Relaxed).then(|| "paused".to_owned());
        paused.or_else(|| self.fetcher.waiting()).or(retrying.map(|(_, why)| format!("retrying {why}")))
    }

    /// Works on a run until it ends or `stop` is cancelled.
    pub async fn run(self: &Arc<Self>, opened: Opened, stop: &CancellationToken) -> Result<Report> {
        log!(self.logs, "info", "run {} {}", opened.id, if opened.resumed { "resumed" } else { "began" });
        self.fetcher.sessions.begin_run(opened.id);
        let (began, run) = (Instant::now(), Run::new(self.clone(), opened)?);
        let report = async {
            let ending = self.see_through(&run, stop).await?;
            let (runs, outputs) = (self.store.runs(RUNS_COMPARED).await?, self.store.status().await?.outputs);
            let shapes = self.shapes();
            let falls = falls(opened.id, &runs, &shapes);
            let own = runs.into_iter().find(|run| run.id == opened.id && run.started == opened.started);
            let own = own.with_context(|| {
                format!("the store has lost run {}. Was it emptied, or restarted without its data?", opened.id)
            })?;
            anyhow::Ok(Report {
                ending,
                fill: Fill::of(&own.counts, &shapes),
                run: own,
                outputs,
                clues: run.clues(),
                falls,
                expects_pushes: self.source.is_none()
                    && self.config.start_urls.is_empty()
                    && !self.config.scope.hosts.is_empty(),
                took: began.elapsed(),
            })
        };
        let report = tokio::select! {
            report = report => report,
            () = after(stop, LAST_WORD) => Err(anyhow::anyhow!("it was stopped while the store didn't answer. The next start resumes this run")),
        };
        run.abandon.cancel();
        self.fetcher.rest().await;
        match &report {
            Ok(report) => report.lines().iter().for_each(|line| log!(self.logs, "info", "{line}")),
            Err(error) => log!(self.logs, "errors", "the run stopped: {error:#}"),
        }
        self.logs.flush();
        report
    }

    /// Items are delivered before the run is ended. Otherwise a kill between the two would lead the next start to
    /// begin a fresh run, and to write every item again.
    async fn see_through(&self, run: &Arc<Run>, stop: &CancellationToken) -> Result<Ending> {
        // A Redis that has lost its data since this spider started would keep the items for no one.
        if self.store.status().await?.outputs.is_empty() {
            delivery::register(&self.config, &*self.store).await?;
        }
        loop {
            let halt = run.drive(stop).await?;
            let trouble = tokio::select! {
                trouble = self.delivery.flush(self.mode) => trouble,
                () = after(stop, LAST_DELIVERY) => return Ok(Ending::Interrupted),
            };
            let cut = match (halt, trouble) {
                (_, Some(ending @ Ending::OutputClosed)) => return Ok(ending),
                (_, Some(ending)) if self.mode == Mode::Once => return Ok(ending),
                (Halt::Stopped, _) => return Ok(Ending::Interrupted),
                (Halt::Over, _) => return Ok(Ending::Finished),
                (Halt::Superseded, _) => return Ok(Ending::Superseded),
                (Halt::Stalled, _) => continue,
                (Halt::Drained, _) => None,
                (Halt::Cut(reason), _) => Some(reason),
            };
            if cut.is_some() {
                self.fetcher.sessions.abandon_logins();
                run.commit().await?;
            }
            self.feeder.drain().await;
            if self.store.end_run(run.opened.id, cut).await? {
                return Ok(Ending::Finished);
            }
        }
    }
}

async fn after(stop: &CancellationToken, patience: Duration) {
    stop.cancelled().await;
    tokio::time::sleep(patience).await;
}
