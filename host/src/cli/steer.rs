//! `silkpen start`, `pause`, `resume` and `reset`. They work while a host runs, and say what they did.

use std::cell::Cell;
use std::path::Path;

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::target::Target;
use super::{Outcome, tell};
use crate::config::Usage;
use crate::control::{Access, Control, Parts, Started};

/// Start a run now, whatever the schedule says
#[derive(Debug, clap::Args)]
pub struct Start {
    #[command(flatten)]
    target: Target,
}

impl Start {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let start = async |control: &Control| {
            let news = match control.start().await? {
                Started::Now => "a run starts now",
                Started::AlreadyRunning => "a run is already under way",
                Started::AfterThisRun => "a run starts once the pushed URLs are done",
                Started::WhenResumed => "it is paused, and runs after `silkpen resume`",
                Started::WhenAHostRuns => "no host is running it. It starts when one does",
            };
            say(control, news);
            Ok(())
        };
        self.target.each(root, Access::Create, start).await
    }
}

/// Hold back a spider's requests and runs
#[derive(Debug, clap::Args)]
pub struct Pause {
    #[command(flatten)]
    target: Target,
}

impl Pause {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let pause = async |control: &Control| {
            let is_news = control.set_paused(true).await?;
            say(control, if is_news { "paused, until `silkpen resume`" } else { "it was already paused" });
            Ok(())
        };
        self.target.each(root, Access::Create, pause).await
    }
}

/// Let a paused spider go on
#[derive(Debug, clap::Args)]
pub struct Resume {
    #[command(flatten)]
    target: Target,
}

impl Resume {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let resume = async |control: &Control| {
            say(control, if control.set_paused(false).await? { "resumed" } else { "it wasn't paused" });
            Ok(())
        };
        self.target.each(root, Access::Look, resume).await
    }
}

/// Forget a spider's run, saved state and sessions, or the parts that flags name. Undelivered items stay
#[derive(Debug, clap::Args)]
#[command(mut_arg("names", |names| names.required_unless_present("state").help("The spiders")))]
pub struct Reset {
    #[command(flatten)]
    target: Target,
    /// The run, with its queue, seen set, pushed URLs and failures
    #[arg(long)]
    run: bool,
    /// What the spider has saved
    #[arg(long)]
    saved_state: bool,
    /// The cookies and logins
    #[arg(long)]
    sessions: bool,
    /// The items kept for this output, which was removed from the config
    #[arg(long, value_name = "OUTPUT")]
    output: Option<String>,
}

impl Reset {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let parts = match (Parts { run: self.run, saved_state: self.saved_state, sessions: self.sessions }) {
            none if none == Parts::default() && self.output.is_none() => Parts::ALL,
            named => named,
        };
        let dropped = Cell::new(false);
        let reset = async |control: &Control| {
            if let Some(output) = &self.output
                && control.drop_output(output).await?
            {
                say(control, &format!("dropped the backlog of {output}"));
                dropped.set(true);
            }
            control.reset(parts).await?;
            let words =
                [(parts.run, "its run"), (parts.saved_state, "its saved state"), (parts.sessions, "its sessions")];
            let forgotten: Vec<_> = words.into_iter().filter_map(|(is_gone, words)| is_gone.then_some(words)).collect();
            if !forgotten.is_empty() {
                say(control, &format!("forgot {}", forgotten.join(", ")));
            }
            Ok(())
        };
        let outcome = self.target.each(root, Access::Look, reset).await?;
        if let Some(output) = self.output.filter(|_| !dropped.get()) {
            bail!(Usage(format!("no removed output is named {output}. `silkpen status` lists them")));
        }
        Ok(outcome)
    }
}

fn say(control: &Control, news: &str) {
    tell(&format!("{}: {news}", control.config.name));
}

pub fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}
