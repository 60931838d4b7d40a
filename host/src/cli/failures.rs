//! `silkpen failures` and `silkpen retry`.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use super::steer::local;
use super::target::Target;
use super::{Outcome, tell};
use crate::control::{Access, Control, FailureFacts};
use crate::observe::{counted, printable};
use crate::store::{KeptFailure, Remedy};

#[derive(Debug, clap::Args)]
struct Selection {
    #[command(flatten)]
    target: Target,
    /// Only failures for this reason, such as http-404 or callback
    #[arg(long = "reason", value_name = "REASON")]
    reasons: Vec<String>,
}

/// List what has failed for good
#[derive(Debug, clap::Args)]
pub struct Failures {
    #[command(flatten)]
    selection: Selection,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    /// Forget these failures, and don't list them
    #[arg(long, conflicts_with = "json")]
    clear: bool,
}

impl Failures {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let list = async |control: &Control| {
            let show = |failure: &KeptFailure| if self.clear { Ok(()) } else { self.show(control, failure) };
            let count =
                control.walk_failures(&self.selection.reasons, self.clear.then_some(Remedy::Drop), show).await?;
            tell(&format!(
                "{}: {}{}",
                control.config.name,
                counted(count, "failure"),
                if self.clear { " forgotten" } else { "" }
            ));
            Ok(())
        };
        self.selection.target.each(root, Access::Look, list).await
    }

    fn show(&self, control: &Control, failure: &KeptFailure) -> Result<()> {
        let facts = control.describe_failure(failure);
        let line = if self.json {
            serde_json::to_string(&facts)?
        } else {
            let FailureFacts { spider, time, reason, subject, message, .. } = facts;
            let message: Vec<_> = message.lines().map(printable).collect();
            format!("{spider}  {}  {reason}  {}  {}", local(time), printable(&subject), message.join("\n    "))
        };
        Ok(writeln!(io::stdout(), "{line}")?)
    }
}

/// Put failures back in the queue
#[derive(Debug, clap::Args)]
pub struct Retry {
    #[command(flatten)]
    selection: Selection,
}

impl Retry {
    pub async fn run(self, root: &Path) -> Result<Outcome> {
        let retry = async |control: &Control| {
            let count = control.retry(&self.selection.reasons).await?;
            let next = if count == 0 || control.nodes().await? > 0 { "" } else { ". The next start takes them up" };
            tell(&format!("{}: {} queued again{next}", control.config.name, counted(count, "failure")));
            Ok(())
        };
        self.selection.target.each(root, Access::Look, retry).await
    }
}
