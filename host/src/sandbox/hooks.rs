//! The JSON with which a spider's hooks are told of a request: to sign it, or to hear that it failed.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use url::{Position, Url};

use super::{Plugin, Setting};
use crate::problem::{Problem, Reason};
use crate::task::{Body, Request, Task};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Prepared {
    url: Url,
    headers: Vec<(String, String)>,
    body: Option<Body>,
}

impl Plugin {
    /// Has the spider rewrite a request for one attempt.
    pub fn prepare(self: &Arc<Self>, setting: Setting, task: &Task, request: &Request) -> Result<Request, String> {
        let Request { url, method, headers, body, .. } = request;
        let (method, attempt) = (method.as_deref().unwrap_or("GET"), task.attempts + 1);
        let draft = json!({ "method": method, "url": url, "headers": headers, "body": body, "callback": task.callback, "attempt": attempt });
        let draft = draft.to_string();
        let (prepared, effects) =
            self.enter(Some((setting, task)), None, |guest, store| guest.call_prepare(store, &draft))?;
        if !(effects.items.is_empty() && effects.follows.is_empty() && effects.writes.is_empty()) {
            return Err("it emitted, queued or saved something, and may only change the request".to_owned());
        }
        let Prepared { url, headers, body } =
            serde_json::from_str(&prepared?).map_err(|error| format!("it returned a bad request: {error}"))?;
        // The scope, the address rule and robots.txt have judged the rest of the URL.
        if url[..Position::AfterPath] != request.url[..Position::AfterPath] {
            return Err("it changed the URL's host or path, and may change only the query".to_owned());
        }
        Ok(Request { url, headers, body, ..request.clone() })
    }
}

pub fn failure(task: &Task, problem: &Problem) -> String {
    let status = if let Reason::Status(status) = problem.reason { Some(status) } else { None };
    let (url, reason, attempts) = (task.subject(), problem.reason.label(), task.attempts + 1);
    json!({ "url": url, "reason": reason, "message": problem.message, "status": status, "attempts": attempts })
        .to_string()
}
