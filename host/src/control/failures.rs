//! The failures that a store keeps. The field names are those of `--json`.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::Control;
use crate::store::{KeptFailure, Remedy};
use crate::task::{Body, Task, Work};

#[derive(Debug, Serialize)]
pub struct FailureFacts {
    pub spider: String,
    pub id: u64,
    pub run: u64,
    pub time: Timestamp,
    pub reason: String,
    pub method: Option<String>,
    pub url: Option<String>,
    pub callback: Option<String>,
    /// The page that linked to it.
    pub from: Option<String>,
    pub message: String,
    /// The pushed message that was set aside.
    pub text: Option<String>,
    /// Its URL, or whatever else names it.
    #[serde(skip)]
    pub subject: String,
}

impl Control {
    /// Shows `visit` each failure that has one of the `reasons`, or any if there are none. Then applies the remedy, and
    /// returns how many there were.
    pub async fn walk_failures(
        &self,
        reasons: &[String],
        remedy: Option<Remedy>,
        visit: impl Fn(&KeptFailure) -> Result<()>,
    ) -> Result<i64> {
        let (began, mut after, mut count) = (Timestamp::now(), 0, 0);
        loop {
            // A retried task that fails again while we walk must not be retried without end.
            let is_old = |failure: &KeptFailure| remedy.is_none() || after == 0 || failure.at <= began;
            let page: Vec<_> = self.store.failures(after).await?.into_iter().take_while(is_old).collect();
            let Some(last) = page.last() else { return Ok(count) };
            after = last.id;
            let is_chosen = |failure: &&KeptFailure| {
                reasons.is_empty() || reasons.iter().any(|reason| reason.eq_ignore_ascii_case(&failure.reason))
            };
            let ids = page.iter().filter(is_chosen).map(|failure| visit(failure).map(|()| failure.id));
            let ids = ids.collect::<Result<Vec<_>>>()?;
            count += ids.len() as i64;
            if let Some(remedy) = remedy {
                self.store.remedy(ids, remedy).await?;
            }
        }
    }

    pub async fn retry(&self, reasons: &[String]) -> Result<i64> {
        self.walk_failures(reasons, Some(Remedy::Retry), |_| Ok(())).await
    }

    pub fn describe_failure(&self, failure: &KeptFailure) -> FailureFacts {
        let hide = |text: &str| self.config.secrets.hide(text).into_owned();
        let task = Task::decode(&failure.task).ok();
        let request = task.as_ref().and_then(Task::request);
        FailureFacts {
            spider: self.config.name.clone(),
            id: failure.id,
            run: failure.run,
            time: failure.at,
            reason: failure.reason.clone(),
            method: request.map(|request| request.method.as_deref().unwrap_or("GET").to_owned()),
            url: request.map(|request| hide(request.url.as_str())),
            callback: task.as_ref().map(|task| task.callback.clone()),
            from: request.and_then(|request| request.referrer.as_deref()).map(hide),
            message: hide(&failure.message),
            text: task.as_ref().and_then(|task| match &task.work {
                Work::Message(Body::Text(text)) => Some(hide(text)),
                _ => None,
            }),
            subject: hide(task.as_ref().map_or("?", Task::subject)),
        }
    }
}
