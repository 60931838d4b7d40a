//! What the commands that look at a store and steer it share, and `status` and `reset`. They work while a host runs.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Outcome, complaint, tell};
use crate::config::{Project, Secrets, Usage};
use crate::observe::{Clues, account, counted, printable};
use crate::store::{Command, Group, Home, Store};

/// Which spiders' stores a command is about.
#[derive(Debug, clap::Args)]
pub struct Target {
    /// The spiders [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The --state folder of a `silkpen crawl`, in place of the project
    #[arg(long, value_name = "DIR", conflicts_with = "names")]
    state: Option<PathBuf>,
}

/// One spider's store, if it has one yet.
pub struct Place<'a> {
    pub name: &'a str,
    pub store: Option<&'a dyn Store>,
    pub secrets: &'a Secrets,
    pub has_host: bool,
}

impl Target {
    /// Acts on each spider. One that fails stops no other.
    pub async fn each(&self, root: &Path, act: impl AsyncFn(Place<'_>) -> Result<()>) -> Result<Outcome> {
        let (folder, spiders) = match &self.state {
            Some(state) if !state.is_dir() => bail!(Usage(format!("there is no store in {}", state.display()))),
            Some(state) => (state.clone(), vec![(super::crawl::NAME.to_owned(), Ok((Secrets::default(), None)))]),
            None => {
                let project = Project::open(root)?;
                let configs = project.load(&project.spiders(&self.names)?, &[]).into_iter();
                (
                    project.state,
                    configs.map(|(name, config)| (name, config.map(|config| (config.secrets, config.store)))).collect(),
                )
            }
        };
        let (home, mut outcome) = (Home { folder: Some(folder) }, Outcome::Success);
        for (name, config) in &spiders {
            // Without its config, we can't tell which parts of a stored URL are secret.
            let acted = async {
                let (secrets, redis) = config.as_ref().map_err(Usage::clone)?;
                let store = home.existing(name, redis.as_ref())?;
                let nodes = match &store {
                    Some(store) => store.status().await?.nodes,
                    None => None,
                };
                let has_host = nodes.map_or_else(|| home.has_host(), |nodes| nodes > 0);
                act(Place { name, store: store.as_deref(), secrets, has_host }).await
            };
            match acted.await {
                Ok(()) => {}
                Err(error) if super::is_closed_pipe(&error) => return Err(error),
                Err(error) => {
                    tell(&complaint(Some(name), &error, &Secrets::default()));
                    outcome = outcome.max(Outcome::of_error(&error));
                }
            }
        }
        Ok(outcome)
    }
}

/// Show each spider's run, queue and outputs
#[derive(Debug, clap::Args)]
pub struct Status {
    #[command(flatten)]
    target: Target,
}

impl Status {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let show = async |Place { name, store, has_host, .. }: Place<'_>| {
            let status = match store {
                Some(store) => store.status().await?,
                None => crate::store::Status::default(),
            };
            let Some(run) = status.run else { return Ok(writeln!(io::stdout(), "{name}: never run")?) };
            let state = match run.ended {
                Some(ended) => format!("finished {}", local(ended)),
                None if has_host => "in progress".to_owned(),
                None => "unfinished, and no host is running".to_owned(),
            };
            let items = counted(run.counts.total(Group::Items), "item");
            writeln!(io::stdout(), "{name}: run {} began {}, {state}, {items}", run.id, local(run.started))?;
            for line in account(&run.counts, &Clues::default())
                .into_iter()
                .chain(status.outputs.iter().map(ToString::to_string))
            {
                writeln!(io::stdout(), "  {}", printable(&line))?;
            }
            Ok(())
        };
        self.target.each(root, show).await
    }
}

/// Drop a part of what the store keeps for a spider
#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("part").required(true).multiple(true))]
pub struct Reset {
    #[command(flatten)]
    target: Target,
    /// The items kept for this output, which was removed from the config
    #[arg(long, value_name = "OUTPUT", group = "part")]
    output: Option<String>,
    /// The cookies and logins
    #[arg(long, group = "part")]
    sessions: bool,
}

impl Reset {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let dropped = Cell::new(false);
        let reset = async |Place { name, store, .. }: Place<'_>| {
            let Some(store) = store else { return Ok(()) };
            if let Some(output) = &self.output
                && store.steer(Command::DropOutput(output.clone())).await?
            {
                tell(&format!("{name}: dropped the backlog of {output}"));
                dropped.set(true);
            }
            if self.sessions {
                store.steer(Command::ForgetSessions).await?;
                tell(&format!("{name}: forgot its sessions"));
            }
            Ok(())
        };
        let outcome = self.target.each(root, reset).await?;
        if let Some(output) = self.output.filter(|_| !dropped.get()) {
            bail!(Usage(format!("no removed output is named {output}. `silkpen status` lists them")));
        }
        Ok(outcome)
    }
}

pub fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}
