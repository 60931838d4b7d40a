//! The commands that look at a store and steer it, also while a host runs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Outcome, complaint, tell};
use crate::config::{Project, Secrets, Usage};
use crate::observe::{Clues, account, counted, printable};
use crate::store::{Embedded, Group, HostLock, Store};

/// Which spiders' stores a command is about.
#[derive(Debug, clap::Args)]
struct Target {
    /// The spiders [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The --state folder of a `silkpen crawl`, in place of the project
    #[arg(long, value_name = "DIR", conflicts_with = "names")]
    state: Option<PathBuf>,
}

impl Target {
    /// The store's folder, and the spiders' names.
    fn find(&self, root: &Path) -> Result<(PathBuf, Vec<String>)> {
        match &self.state {
            Some(state) if !state.is_dir() => bail!(Usage(format!("there is no store in {}", state.display()))),
            Some(state) => Ok((state.clone(), vec![super::crawl::NAME.to_owned()])),
            None => {
                let project = Project::open(root)?;
                Ok((project.state.clone(), project.spiders(&self.names)?))
            }
        }
    }

    /// Acts on each spider, with its store if it has one. One that fails stops no other.
    async fn each(&self, root: &Path, act: impl AsyncFn(&str, Option<&dyn Store>) -> Result<()>) -> Result<Outcome> {
        let (folder, names) = self.find(root)?;
        let mut outcome = Outcome::Success;
        for name in names {
            let acted =
                async { act(&name, Embedded::existing(&folder, &name)?.as_ref().map(|store| store as _)).await };
            match acted.await {
                Ok(()) => {}
                Err(error) if error.is::<io::Error>() || error.is::<Usage>() => return Err(error),
                Err(error) => {
                    tell(&complaint(Some(&name), &error, &Secrets::default()));
                    outcome = Outcome::Failure;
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
        let has_host = HostLock::is_held(&self.target.find(root)?.0);
        let show = async |name: &str, store: Option<&dyn Store>| {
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

/// Drop the items that are kept for an output which was removed from the config
#[derive(Debug, clap::Args)]
pub struct Reset {
    #[command(flatten)]
    target: Target,
    /// The output's name, as `silkpen status` shows it
    #[arg(long, value_name = "OUTPUT")]
    output: String,
}

impl Reset {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let dropped = std::cell::Cell::new(false);
        let reset = async |name: &str, store: Option<&dyn Store>| {
            if let Some(store) = store
                && store.drop_output(&self.output).await?
            {
                tell(&format!("{name}: dropped the backlog of {}", self.output));
                dropped.set(true);
            }
            Ok(())
        };
        let outcome = self.target.each(root, reset).await?;
        if !dropped.get() {
            bail!(Usage(format!("no removed output is named {}. `silkpen status` lists them", self.output)));
        }
        Ok(outcome)
    }
}

fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}
