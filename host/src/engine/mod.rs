//! Runs spiders: lease, fetch, call, commit, deliver. `page.rs` follows one task through it, and `run.rs` is the
//! loop around that.

mod batch;
mod delivery;
mod fingerprint;
mod frontier;
mod page;
mod report;
mod run;
mod setback;
mod single;
mod sitemap;
mod trial;
mod workers;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub use report::{Ending, Report};
pub use single::{Loaded, Source};
pub use trial::{Trial, Tried};

use self::delivery::Delivery;
use self::run::{Halt, Run};
use crate::config::SpiderConfig;
use crate::fetch::{Fetcher, Network};
use crate::observe::{Fill, Logs, log};
use crate::output::{self, Output};
use crate::sandbox::{Plugin, Sandbox, THREAD_STACK};
use crate::store::{Opened, Opening, Store};

/// How often an idle spider looks for work that another process has given it.
const IDLE_POLL: Duration = Duration::from_secs(1);

/// How long a stop waits for an output that doesn't answer. Its items stay in the store.
const LAST_DELIVERY: Duration = Duration::from_secs(5);

/// How far back a run looks for one with items to compare its own with.
const RUNS_COMPARED: usize = 10;

/// What all spiders share.
pub struct Host {
    sandbox: Sandbox,
    network: Network,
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
    outputs: Vec<Box<dyn Output>>,
    logs: Logs,
}

/// One spider's world.
pub struct Spider {
    pub config: Arc<SpiderConfig>,
    pub store: Arc<dyn Store>,
    plugin: Arc<Plugin>,
    fetcher: Fetcher,
    delivery: Delivery,
    logs: Logs,
    mode: Mode,
    /// Until when the latest retry waits, and why.
    retrying: Mutex<Option<(Instant, String)>>,
}

impl Host {
    pub fn new() -> Result<Arc<Self>> {
        Ok(Arc::new(Self { sandbox: Sandbox::new()?, network: Network::default() }))
    }

    /// Compiles on a thread of its own, so that a large plugin holds up no other. Without `logs` there are none.
    pub async fn check(self: &Arc<Self>, config: Arc<SpiderConfig>, logs: Option<PathBuf>) -> Result<Checked> {
        let host = self.clone();
        let logs = logs.map_or_else(Logs::none, |folder| Logs::open(folder, &config.log, &config.secrets));
        let check = move || {
            let plugin = Plugin::load(&host.sandbox, config.clone(), logs.clone())?;
            let open = |output: &crate::config::Output| {
                let opened = output::open(output, &plugin.description().items)?;
                opened.check().with_context(|| delivery::failing(&output.name))?;
                Ok(opened)
            };
            let outputs = config.outputs.iter().map(open).collect::<Result<_>>()?;
            Ok(Checked { config, plugin, outputs, logs })
        };
        let (sender, checked) = tokio::sync::oneshot::channel();
        std::thread::Builder::new()
            .name("load".into())
            .stack_size(THREAD_STACK)
            .spawn(move || sender.send(check()).is_ok())?;
        checked.await.context("loading it crashed")?
    }

    pub async fn start(&self, checked: Checked, store: Arc<dyn Store>, mode: Mode) -> Result<Arc<Spider>> {
        let Checked { config, plugin, outputs, logs } = checked;
        let fetcher = Fetcher::new(config.clone(), &self.network, logs.clone())?;
        let delivery = Delivery::start(&config, &plugin.description().items, outputs, &store, &logs).await?;
        Ok(Arc::new(Spider { config, store, plugin, fetcher, delivery, logs, mode, retrying: Mutex::default() }))
    }
}

impl Spider {
    /// Says why, while its requests can't be sent.
    pub fn waiting(&self) -> Option<String> {
        let retrying = self.retrying.lock().clone().filter(|(until, _)| *until > Instant::now());
        self.fetcher.waiting().or(retrying.map(|(_, why)| format!("retrying {why}")))
    }

    /// Waits until there is a run to work on.
    pub async fn next_run(&self) -> Result<Opened> {
        let opening = if self.mode == Mode::Once { Opening::Always } else { Opening::First };
        let start = frontier::start(&self.config);
        loop {
            if let Some(opened) = self.store.open_run(start.clone(), opening).await? {
                return Ok(opened);
            }
            tokio::time::sleep(IDLE_POLL).await;
        }
    }

    /// Works on a run until it ends or `stop` is cancelled.
    pub async fn run(self: &Arc<Self>, opened: Opened, stop: &CancellationToken) -> Result<Report> {
        log!(self.logs, "info", "run {} {}", opened.id, if opened.resumed { "resumed" } else { "began" });
        self.fetcher.sessions.begin_run(opened.id);
        let (began, run) = (Instant::now(), Run::new(self.clone(), opened));
        let report = async {
            let ending = self.see_through(&run, stop).await?;
            let fill = |run: &crate::store::Run| (run.id, Fill::of(&run.counts, &self.plugin.description().items));
            let fills: Vec<_> = self.store.runs(RUNS_COMPARED).await?.iter().map(fill).collect();
            let earlier = fills.iter().find(|(id, fill)| *id < opened.id && !fill.is_empty()).cloned();
            let fill = fills.into_iter().find(|(id, _)| *id == opened.id).unwrap_or_default().1;
            let status = self.store.status().await?;
            anyhow::Ok(Report { ending, status, clues: run.clues(), fill, earlier, took: began.elapsed() })
        };
        let report = report.await;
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
        loop {
            let halt = run.drive(stop).await?;
            let patience = async {
                stop.cancelled().await;
                tokio::time::sleep(LAST_DELIVERY).await;
            };
            let trouble = tokio::select! {
                trouble = self.delivery.flush() => trouble,
                () = patience => return Ok(Ending::Interrupted),
            };
            let cut = match (halt, trouble) {
                (_, Some(ending @ Ending::OutputClosed)) => return Ok(ending),
                (_, Some(ending)) if self.mode == Mode::Once => return Ok(ending),
                (Halt::Stopped, _) => return Ok(Ending::Interrupted),
                (Halt::Stalled, _) => continue,
                (Halt::Drained, _) => None,
                (Halt::Cut(reason), _) => Some(reason),
            };
            if cut.is_some() {
                self.fetcher.sessions.abandon_logins();
                run.commit().await?;
            }
            if self.store.end_run(cut).await? {
                return Ok(Ending::Finished);
            }
        }
    }
}
