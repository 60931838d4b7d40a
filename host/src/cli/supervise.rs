//! Runs spiders side by side until they are done or a signal stops them, and says how each one went.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::board::Board;
use super::{Outcome, complaint};
use crate::config::{Component, Destination, SpiderConfig, Usage};
use crate::engine::{Ending, Host, Idleness, Mode, Spider};
use crate::observe::printable;
use crate::project::is_outdated;
use crate::store::{Embedded, HostLock};

/// Where spiders keep their stores, and their folders of logs.
#[derive(Clone)]
pub struct Folders {
    pub state: PathBuf,
    pub logs: PathBuf,
}

#[derive(Clone)]
struct Supervisor {
    host: Arc<Host>,
    /// Without them, nothing is kept.
    folders: Option<Folders>,
    mode: Mode,
    board: Board,
    stop: CancellationToken,
}

pub async fn supervise(
    configs: Vec<(String, Result<SpiderConfig, Usage>)>,
    folders: Option<Folders>,
    mode: Mode,
) -> Result<Outcome> {
    let loadable = || configs.iter().filter_map(|(_, config)| config.as_ref().ok());
    let board = Board::new(
        loadable()
            .flat_map(|config| &config.outputs)
            .any(|output| matches!(output.destination, Destination::Stdout { .. })),
    );
    let _lock = folders
        .as_ref()
        .filter(|_| loadable().next().is_some())
        .map(|folders| HostLock::take(&folders.state))
        .transpose()?;
    let stop = stop_on_signal(&board)?;
    let supervisor = Supervisor { host: Host::new()?, folders, mode, board, stop };

    let tasks: JoinSet<_> =
        configs.into_iter().map(|(name, config)| supervisor.clone().oversee(name, config)).collect();
    let outcomes = tasks.join_all().await;
    // Tearing down takes time in which a kill would hide that the run has finished.
    std::mem::forget(supervisor);
    // Bad config in one spider leaves the work partial, and in all of them leaves it undone.
    let shared = outcomes.first().filter(|first| outcomes.iter().all(|outcome| outcome == *first));
    Ok(shared.copied().unwrap_or(Outcome::Failure))
}

impl Supervisor {
    async fn oversee(self, name: String, config: Result<SpiderConfig, Usage>) -> Outcome {
        let secrets = config.as_ref().map(|config| config.secrets.clone()).unwrap_or_default();
        let outcome = async {
            match self.stop.run_until_cancelled(self.load(config?)).await {
                Some(spider) => self.work(&spider?).await,
                None => Ok(self.interrupted()),
            }
        };
        outcome.await.unwrap_or_else(|error| {
            self.board.say(&complaint(Some(&name), &error, &secrets));
            Outcome::of_error(&error)
        })
    }

    async fn load(&self, config: SpiderConfig) -> Result<Arc<Spider>> {
        if let Component::File(path) = &config.component
            && is_outdated(path)
        {
            self.board.say(&format!("warning: {}: its source has changed since `silkpen build`", config.name));
        }
        let logs = self.folders.as_ref().map(|folders| folders.logs.join(&config.name));
        let checked = self.host.check(Arc::new(config), logs).await?;
        let (folders, name) = (self.folders.clone(), checked.config.name.clone());
        let open = move || folders.map_or_else(Embedded::temporary, |folders| Embedded::open(&folders.state, &name));
        let store = tokio::task::spawn_blocking(open).await??;
        self.host.start(checked, Arc::new(store), self.mode, false).await
    }

    async fn work(&self, spider: &Arc<Spider>) -> Result<Outcome> {
        let say = |line: &str| {
            self.board.say(&format!("{}: {}", spider.config.name, printable(&spider.config.secrets.hide(line))))
        };
        let on_idle = |idleness| match idleness {
            Idleness::Paused => say("it is paused, until `silkpen resume`"),
            Idleness::Superseded => say("another host runs a newer component, so this one leaves the work to it"),
            Idleness::Until(due) => say(&format!("its next run starts {}", super::steer::local(due))),
            Idleness::Unscheduled => say("it waits for work: pushed URLs, or `silkpen start`"),
        };
        while let Some(opened) = self.stop.run_until_cancelled(spider.next_run(on_idle)).await {
            let opened = opened?;
            if opened.resumed {
                say(&format!("resuming run {}", opened.id));
            }
            let report = self.board.watch(spider, spider.run(opened, &self.stop)).await?;
            report.lines().iter().for_each(|line| say(line));
            match report.ending {
                Ending::Finished | Ending::OutputClosed | Ending::Superseded => {}
                _ if self.folders.is_some() => say("the next start resumes this run"),
                _ => say("only a crawl with `--state DIR` can be resumed"),
            }
            if self.mode == Mode::Once || report.ending == Ending::OutputClosed {
                return Ok(if report.is_success() { Outcome::Success } else { Outcome::Failure });
            }
        }
        Ok(self.interrupted())
    }

    /// A signal is the normal end of a host that stays up.
    fn interrupted(&self) -> Outcome {
        if self.mode == Mode::Once { Outcome::Failure } else { Outcome::Success }
    }
}

fn stop_on_signal(board: &Board) -> Result<CancellationToken> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let stop = CancellationToken::new();
    let (board, token) = (board.clone(), stop.clone());
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        token.cancel();
        board.say("stopping; Ctrl-C again stops at once");
        interrupt.recv().await;
        std::process::exit(Outcome::Failure as i32);
    });
    Ok(stop)
}
