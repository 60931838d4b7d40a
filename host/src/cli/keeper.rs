//! Keeps one spider running as its files wish, and says how it goes.
//!
//! A new version is compiled and checked while the old one works, and replaces it only if that succeeds.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::steer::local;
use super::supervise::Supervisor;
use super::watch::Wish;
use super::{Outcome, complaint};
use crate::config::{Secrets, SpiderConfig, Usage};
use crate::engine::{Checked, Ending, Idleness, Mode, Spider};
use crate::machine::{Machine, Share};
use crate::observe::{Logs, log, printable};
use crate::store::Patience;

/// How long a host that stays up waits to start a spider again that has failed, unless its config is at fault.
const RESTART: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Keeper {
    supervisor: Arc<Supervisor>,
    name: String,
    /// Hears the name if the spider fails before it has ever started.
    stillborn: Option<mpsc::UnboundedSender<String>>,
    secrets: Secrets,
    /// Its room within the machine's limits.
    room: Option<Arc<Share>>,
    /// Why the last start failed, which isn't said again at each try.
    said: Option<String>,
}

struct Working {
    spider: Arc<Spider>,
    stop: CancellationToken,
    task: JoinHandle<Outcome>,
}

impl Keeper {
    pub fn new(supervisor: Arc<Supervisor>, name: String, stillborn: mpsc::UnboundedSender<String>) -> Self {
        Self { supervisor, name, stillborn: Some(stillborn), secrets: Secrets::default(), room: None, said: None }
    }

    pub async fn keep(mut self, mut wishes: watch::Receiver<Wish>) -> Outcome {
        let (stop, is_once) = (self.supervisor.stop.clone(), self.supervisor.mode == Mode::Once);
        let (mut working, mut last_good) = (None::<Working>, None);
        let mut wish = wishes.borrow_and_update().clone();
        // A signal is the normal end of a host that stays up.
        let mut outcome = if is_once { Outcome::Failure } else { Outcome::Success };
        loop {
            match stop.run_until_cancelled(self.fulfil(&wish, &mut working, &mut last_good)).await {
                None => {}
                Some(Ok(())) => outcome = Outcome::Success,
                Some(Err(error)) => {
                    outcome = Outcome::of_error(&error);
                    self.complain(&error, working.as_ref().map(|working| &*working.spider));
                    self.room.take_if(|_| working.is_none());
                    self.stillborn.take().map(|stillborn| stillborn.send(self.name.clone()));
                }
            }
            if is_once {
                return Self::outcome_of(&mut working).await.unwrap_or(outcome);
            }
            wish = loop {
                tokio::select! {
                    Ok(()) = wishes.changed() => {
                        self.said = None;
                        break wishes.borrow_and_update().clone();
                    }
                    Some(ended) = Self::outcome_of(&mut working) => {
                        outcome = ended;
                        last_good.take_if(|_| ended == Outcome::Success);
                    }
                    () = tokio::time::sleep(RESTART), if working.is_none() && (last_good.is_some() || outcome == Outcome::Failure) => {
                        break last_good.clone().map_or(wish, Wish::Run);
                    }
                    () = stop.cancelled() => return Self::outcome_of(&mut working).await.unwrap_or(outcome),
                }
            };
        }
    }

    async fn outcome_of(working: &mut Option<Working>) -> Option<Outcome> {
        let outcome = (&mut working.as_mut()?.task).await.unwrap_or(Outcome::Failure);
        *working = None;
        Some(outcome)
    }

    async fn fulfil(
        &mut self,
        wish: &Wish,
        working: &mut Option<Working>,
        last_good: &mut Option<Arc<SpiderConfig>>,
    ) -> Result<()> {
        let checked = match wish {
            Wish::Broken(error) => bail!(error.clone()),
            Wish::Run(config)
                if config.scope.hosts.is_empty()
                    && last_good.as_ref().is_some_and(|old| !old.scope.hosts.is_empty()) =>
            {
                bail!(Usage(
                    "its config has lost `start_urls` and `scope.hosts`, as a half-written one would".to_owned()
                ));
            }
            Wish::Run(config) => Some(self.check(config).await?),
            Wish::Gone => None,
        };
        let old = working.as_ref().inspect(|working| working.stop.cancel()).map(|working| working.spider.version());
        Self::outcome_of(working).await;
        let Some(checked) = checked else {
            self.supervisor.fleet.remove(&self.name);
            self.supervisor.post(&self.name, Some("its config or its component was removed"));
            self.room = None;
            if last_good.take().is_some() {
                self.say("it was removed, and has stopped. Its queue is kept");
            }
            return Ok(());
        };

        let (config, is_redeployed) = (checked.config.clone(), old.is_some_and(|old| old != checked.plugin.version()));
        let spider = self.start(checked, is_redeployed).await?;
        self.supervisor.fleet.member(&self.name).started(&spider);
        self.supervisor.post(&self.name, None);
        if self.stillborn.take().is_none() {
            self.say(if old.is_some() { "reloaded" } else { "loaded" });
        }
        let stop = self.supervisor.stop.child_token();
        (*last_good, self.said) = (Some(config), None);
        *working = Some(Working { task: tokio::spawn(self.clone().work(spider.clone(), stop.clone())), spider, stop });
        Ok(())
    }

    async fn check(&mut self, config: &Arc<SpiderConfig>) -> Result<Checked> {
        self.secrets = config.secrets.clone();
        let member = self.supervisor.fleet.member(&self.name);
        member.configure(config, true);
        if self.room.is_none() {
            self.room = Some(Arc::new(match Machine::get().try_spider() {
                Err(why) if self.supervisor.mode == Mode::Once => {
                    self.say(&format!("it waits for another spider to finish: {why}"));
                    Machine::get().spider().await
                }
                room => room?,
            }));
        }
        let open =
            |folder: &PathBuf| Logs::open(folder.join(&self.name), &config.log, &config.secrets, member.recent.clone());
        let logs = self.supervisor.logs.as_ref().map_or_else(Logs::none, open);
        self.supervisor.host.check(config.clone(), logs).await
    }

    async fn start(&self, checked: Checked, is_redeployed: bool) -> Result<Arc<Spider>> {
        let (supervisor, config, mode) = (self.supervisor.clone(), checked.config.clone(), self.supervisor.mode);
        let open = move || {
            if config.store.is_none() {
                supervisor.lock_stores()?;
            }
            supervisor.fleet.home.open(
                &config.name,
                config.store.as_ref(),
                if mode == Mode::Once { Patience::OnceReached } else { Patience::Wait },
            )
        };
        let store = tokio::task::spawn_blocking(open).await??;
        let start = self.supervisor.host.start(checked, store.clone(), mode, is_redeployed);
        self.supervisor.board.mind(&self.name, &*store, start).await
    }

    async fn work(mut self, spider: Arc<Spider>, stop: CancellationToken) -> Outcome {
        self.run_after_run(&spider, &stop).await.unwrap_or_else(|error| {
            self.complain(&error, None);
            Outcome::of_error(&error)
        })
    }

    async fn run_after_run(&self, spider: &Arc<Spider>, stop: &CancellationToken) -> Result<Outcome> {
        let Supervisor { board, fleet, mode, .. } = &*self.supervisor;
        let on_idle = |idleness| match idleness {
            Idleness::Paused => self.say("it is paused, until `silkpen resume`"),
            Idleness::Superseded => self.say("another host runs a newer component, so this one leaves the work to it"),
            Idleness::Until(due) => self.say(&format!("its next run starts {}", local(due))),
            Idleness::Unscheduled => self.say("it waits for work: pushed URLs, or `silkpen start`"),
        };
        while let Some(opened) =
            stop.run_until_cancelled(board.mind(&self.name, &*spider.store, spider.next_run(on_idle))).await
        {
            let opened = opened?;
            if opened.resumed {
                self.say(&format!("resuming run {}", opened.id));
            }
            let report = board.watch(spider, spider.run(opened, stop)).await?;
            if report.ending == Ending::Interrupted && !self.supervisor.stop.is_cancelled() {
                break;
            }
            report.lines().iter().for_each(|line| self.say(line));
            match report.ending {
                Ending::Finished | Ending::OutputClosed => {}
                Ending::Superseded if *mode == Mode::Once => on_idle(Idleness::Superseded),
                Ending::Superseded => {}
                _ if fleet.home.folder.is_some() || spider.config.store.is_some() => {
                    self.say("the next start resumes this run")
                }
                _ => self.say("only a crawl with `--state DIR` can be resumed"),
            }
            if *mode == Mode::Once || report.ending == Ending::OutputClosed {
                return Ok(if report.is_success() { Outcome::Success } else { Outcome::Failure });
            }
        }
        Ok(if *mode == Mode::Once { Outcome::Failure } else { Outcome::Success })
    }

    fn say(&self, line: &str) {
        self.supervisor.board.say(&format!("{}: {}", self.name, printable(&self.secrets.hide(line))));
    }

    fn complain(&mut self, error: &anyhow::Error, goes_on: Option<&Spider>) {
        let mut text = complaint(Some(&self.name), error, &self.secrets);
        if let Some(spider) = goes_on {
            log!(spider.logs, "errors", "a change was refused: {}", self.secrets.hide(&format!("{error:#}")));
            text += "\n  The version that was running goes on";
        }
        let trouble = text.strip_prefix(&format!("error: {}: ", self.name)).unwrap_or(&text);
        self.supervisor.fleet.member(&self.name).complain(trouble.to_owned());
        self.supervisor.post(&self.name, goes_on.is_none().then_some(trouble));
        if self.said.replace(text.clone()).as_ref() != Some(&text) {
            self.supervisor.board.say(&text);
        }
    }
}
