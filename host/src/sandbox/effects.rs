//! What a call produced. It is buffered here, and counts only if the call succeeds.

use serde::Deserialize;
use serde_json::value::RawValue;
use url::Url;

use crate::store::Item;

#[derive(Debug, Default)]
pub struct Effects {
    pub items: Vec<Item>,
    pub follows: Vec<Follow>,
    /// Links that were no URLs at all.
    pub malformed: i64,
    /// The first query that matched nothing.
    pub unmatched: Option<String>,
    /// About how much memory all this takes once it is ready for the store.
    pub bytes: usize,
}

/// Work for one callback: a request for each URL, or one step.
#[derive(Debug)]
pub struct Follow {
    pub urls: Option<Vec<Url>>,
    pub callback: String,
    pub options: Options,
}

/// The request options of `wit/README.md`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub state: Option<Box<RawValue>>,
    pub priority: i32,
}
