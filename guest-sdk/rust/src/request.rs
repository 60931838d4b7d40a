//! Queueing requests and steps.

use std::marker::PhantomData;

use serde::Serialize;
use serde_json::Value;

use crate::bindings::crawl;
use crate::{Context, Error, IntoCall, Node, Page, Result, Step};

/// Queues one URL. Where there is no page, as in `start` or a step, it must be absolute.
pub fn follow(url: impl AsRef<str>, callback: impl IntoCall<Page>) -> Result<()> {
    Request::get(url).queue(callback)
}

/// Queues a call of a `#[step]` callback.
pub fn step(callback: impl IntoCall<Step>) -> Result<()> {
    Request::step().queue(callback)
}

/// Work for a callback of kind `K`, with options.
#[must_use = "a request does nothing until it is queued"]
pub struct Request<K = Page> {
    target: Target,
    options: Options,
    kind: PhantomData<K>,
}

enum Target {
    Url(String),
    Links(Node, String),
    Step,
}

/// Only what was set is sent, because a host refuses an option that it doesn't know.
#[derive(Default, PartialEq, Serialize)]
struct Options {
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<i32>,
}

impl Request<Page> {
    pub fn get(url: impl AsRef<str>) -> Self {
        Self::to(Target::Url(url.as_ref().into()))
    }

    /// One request for each link that `query` matches under `root`, which may be the page.
    pub fn links(root: &Node, query: &str) -> Self {
        Self::to(Target::Links(*root, query.into()))
    }
}

impl Request<Step> {
    pub fn step() -> Self {
        Self::to(Target::Step)
    }
}

impl<K> Request<K> {
    fn to(target: Target) -> Self {
        Self { target, options: Options::default(), kind: PhantomData }
    }

    /// Higher goes first. The default is 0.
    pub fn priority(mut self, priority: i32) -> Self {
        self.options.priority = Some(priority);
        self
    }

    /// Queues the request, provided that the call succeeds.
    pub fn queue(mut self, callback: impl IntoCall<K>) -> Result<()> {
        let call = callback.into_call();
        self.options.state = call.state.transpose().with_context(|| format!("the state for `{}`", call.name))?;
        self.target.queue(call.name, &self.options)
    }
}

impl Target {
    fn queue(&self, callback: &str, options: &Options) -> Result<()> {
        let options = (*options != Options::default()).then(|| serde_json::to_string(options)).transpose()?;
        let options = options.as_deref();
        match self {
            Self::Url(url) => crawl::follow(url, callback, options),
            Self::Links(root, query) => crawl::follow_all(root.0, query, callback, options),
            Self::Step => crawl::step(callback, options),
        }
        .map_err(Error::msg)
    }
}
