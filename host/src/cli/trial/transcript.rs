//! A callback's result as lines that are fit for a terminal and a diff, with no secrets.

use std::collections::HashMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::config::{HIDDEN, Secrets, is_secret_name};
use crate::engine::Tried;
use crate::observe::{printable, shown_json};
use crate::sandbox::Finding;
use crate::task::Body;

/// What a fixture expects. Each field has a line, so that a diff points at the one that changed.
pub fn whole(tried: &Tried, secrets: &Secrets) -> String {
    let mut lines = Vec::new();
    for item in &tried.items {
        lines.push(format!("item: {}", printable(&item.kind)));
        // One reading has the fields' order, and the other their exact digits.
        let order: Map<String, Value> = serde_json::from_str(&item.json).unwrap_or_default();
        let exact: HashMap<String, &RawValue> = serde_json::from_str(&item.json).unwrap_or_default();
        if order.is_empty() {
            lines.push(format!("  {}", shown_json(&item.json, secrets)));
        }
        lines.extend(
            order.keys().map(|name| format!("  {}: {}", printable(name), shown_json(exact[name].get(), secrets))),
        );
    }
    lines.extend(requests_and_verdict(tried, secrets));
    lines.into_iter().map(|line| line + "\n").collect()
}

pub fn requests_and_verdict(tried: &Tried, secrets: &Secrets) -> Vec<String> {
    let mut lines = Vec::new();
    for (task, dropped) in &tried.tasks {
        let mut line = match task.request() {
            Some(request) => {
                format!("request: {} {} -> {}", request.method.as_deref().unwrap_or("GET"), request.url, task.callback)
            }
            None => format!("step: {}", task.callback),
        };
        let state = task.state.as_ref().filter(|state| state.get() != "null");
        line.extend(state.map(|state| format!(" state={}", shown_json(state.get(), secrets))));
        line.extend(Some(&task.session).filter(|name| !name.is_empty()).map(|name| format!(" session={name}")));
        line.extend(task.on_failure.as_ref().map(|callback| format!(" on_failure={callback}")));
        line.extend(dropped.map(|reason| format!(" (dropped: {})", reason.label())));
        lines.push(line);
        let Some(request) = task.request() else { continue };
        for (name, value) in &request.headers {
            lines.push(format!("  {name}: {}", if is_secret_name(&name.to_lowercase()) { HIDDEN } else { value }));
        }
        lines.extend(request.body.as_ref().map(|body| match body {
            Body::Text(text) => format!("  body: {text}"),
            // Base64 would carry a secret past the hiding.
            Body::Base64(_) => {
                let bytes = body.bytes().unwrap_or_default();
                format!("  body: {}", hidden_bytes(&bytes, secrets).escape_ascii())
            }
        }));
    }
    lines.extend(tried.finding.as_ref().map(|finding| match finding {
        Finding::Banned(why) => format!("verdict: a ban page ({why})"),
        Finding::SessionExpired => "verdict: the session has expired".to_owned(),
        Finding::LoggedIn => "verdict: logged in".to_owned(),
    }));
    lines.iter().map(|line| printable(&secrets.hide(line)).into_owned()).collect()
}

/// The bytes as they are, in whatever charset, but for the known secrets.
pub fn hidden_bytes(bytes: &[u8], secrets: &Secrets) -> Vec<u8> {
    let mut hidden = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        hidden.extend_from_slice(secrets.hide_values(chunk.valid()).as_bytes());
        hidden.extend_from_slice(chunk.invalid());
    }
    hidden
}
