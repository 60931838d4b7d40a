//! `silkpen failures` and `silkpen retry`.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::steer::local;
use super::target::Target;
use super::{Outcome, tell};
use crate::control::{Access, Control};
use crate::observe::{counted, printable};
use crate::store::{KeptFailure, Remedy};
use crate::task::{Body, Task, Work};

#[derive(Debug, clap::Args)]
struct Selection {
    #[command(flatten)]
    target: Target,
    /// Only failures for this reason, such as http-404 or callback
    #[arg(long = "reason", value_name = "REASON")]
    reasons: Vec<String>,
}

impl Selection {
    /// Shows each chosen failure to `visit`, applies the remedy if there is one, and returns how many there were.
    async fn walk(
        &self,
        control: &Control,
        remedy: Option<Remedy>,
        visit: impl Fn(&KeptFailure) -> Result<()>,
    ) -> Result<i64> {
        let store = &control.store;
        let (began, mut after, mut count) = (jiff::Timestamp::now(), 0, 0);
        loop {
            // A retried task that fails again while we walk must not be retried without end.
            let page: Vec<_> = store
                .failures(after)
                .await?
                .into_iter()
                .take_while(|failure| remedy.is_none() || after == 0 || failure.at <= began)
                .collect();
            let Some(last) = page.last() else { return Ok(count) };
            after = last.id;
            let is_chosen = |failure: &&KeptFailure| {
                self.reasons.is_empty()
                    || self.reasons.iter().any(|reason| reason.eq_ignore_ascii_case(&failure.reason))
            };
            let ids = page
                .iter()
                .filter(is_chosen)
                .map(|failure| visit(failure).map(|()| failure.id))
                .collect::<Result<Vec<_>>>()?;
            count += ids.len() as i64;
            if let Some(remedy) = remedy {
                store.remedy(ids, remedy).await?;
            }
        }
    }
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
            let count = self.selection.walk(control, self.clear.then_some(Remedy::Drop), show).await?;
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
        let (name, secrets) = (&control.config.name, &control.config.secrets);
        let KeptFailure { run, at, reason, message, .. } = failure;
        let task = Task::decode(&failure.task).ok();
        let request = task.as_ref().and_then(Task::request);
        let line = if self.json {
            let url = request.map(|request| secrets.hide(request.url.as_str()));
            let from = request.and_then(|request| request.referrer.as_deref()).map(|from| secrets.hide(from));
            let (method, callback) = (
                request.map(|request| request.method.as_deref().unwrap_or("GET")),
                task.as_ref().map(|task| &task.callback),
            );
            let text = task.as_ref().and_then(|task| match &task.work {
                Work::Message(Body::Text(text)) => Some(secrets.hide(text)),
                _ => None,
            });
            json!({ "spider": name, "run": run, "time": at, "reason": reason, "method": method, "url": url, "callback": callback, "from": from, "message": message, "text": text }).to_string()
        } else {
            let subject = secrets.hide(task.as_ref().map_or("?", Task::subject));
            printable(&format!("{name}  {}  {reason}  {subject}  {message}", local(*at))).into_owned()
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
            let count = self.selection.walk(control, Some(Remedy::Retry), |_| Ok(())).await?;
            let next = if count == 0 || control.nodes().await? > 0 { "" } else { ". The next start takes them up" };
            tell(&format!("{}: {} queued again{next}", control.config.name, counted(count, "failure")));
            Ok(())
        };
        self.selection.target.each(root, Access::Look, retry).await
    }
}
