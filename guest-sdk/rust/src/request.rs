//! Queueing requests and steps.

use std::marker::PhantomData;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::bindings::crawl;
use crate::hooks::Body;
use crate::{Callback, Context, Error, Failure, IntoCall, Node, Page, Result, Step, anyhow};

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
    /// An option that couldn't be set turns this into the error that `queue` returns.
    target: Result<Target>,
    /// Only what was set is sent, because a host refuses an option that it doesn't know.
    options: Map<String, Value>,
    kind: PhantomData<K>,
}

enum Target {
    Url(String),
    Links(Node, String),
    Form { form: Node, values: Vec<(String, Option<String>)>, button: Option<Node> },
    Step,
}

impl Request<Page> {
    pub fn get(url: impl AsRef<str>) -> Self {
        Self::to(Ok(Target::Url(url.as_ref().into())))
    }

    pub fn post(url: impl AsRef<str>) -> Self {
        Self::get(url).method("POST")
    }

    /// One request for each link that `query` matches under `root`, which may be the page.
    pub fn links(root: &Node, query: &str) -> Self {
        Self::to(Ok(Target::Links(*root, query.into())))
    }

    /// What a browser would send for the first form that `query` matches under `root`. `field` fills it in.
    pub fn submit(root: &Node, query: &str) -> Self {
        Self::to(root.require(query).map(|form| Target::Form { form, values: Vec::new(), button: None }))
    }

    /// Sets a field of a submitted form, or else adds one to a URL-encoded body. A name may come several times.
    pub fn field(mut self, name: &str, value: impl ToString) -> Self {
        if let Ok(Target::Form { values, .. }) = &mut self.target {
            values.push((name.into(), Some(value.to_string())));
            return self;
        }
        self.push("form", json!([name, value.to_string()]))
    }

    /// Leaves a field of a submitted form out, as unticking a box does.
    pub fn without(self, name: &str) -> Self {
        self.amend_form("without", |_, values, _| {
            values.push((name.into(), None));
            Ok(())
        })
    }

    /// Presses the button that `query` matches in a submitted form, in place of the default one.
    pub fn click(self, query: &str) -> Self {
        self.amend_form("click", |form, _, button| form.require(query).map(|found| *button = Some(found)))
    }

    /// Adds a parameter to the URL's query, in UTF-8.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        match &mut self.target {
            Ok(Target::Url(url)) => add_query(url, name, &value.to_string()),
            Ok(_) => self.target = Err(anyhow!("`query` is for a request with one URL")),
            Err(_) => {}
        }
        self
    }

    /// The default is GET, or POST for a request with a body.
    pub fn method(self, method: &str) -> Self {
        self.set("method", method)
    }

    pub fn header(self, name: &str, value: impl ToString) -> Self {
        self.push("headers", json!([name, value.to_string()]))
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        self.set("body", json!(Body::new(body.into())))
    }

    /// Sends the value as JSON. The content type is `application/json`, unless a `header` sets another.
    pub fn json(mut self, value: &impl Serialize) -> Self {
        match serde_json::to_vec(value).context("the request's JSON body") {
            Ok(json) => return self.body(json).set("content_type", "application/json"),
            Err(error) => self.target = Err(error),
        }
        self
    }

    /// Has the callback get a response with this status, which is then neither retried nor followed.
    pub fn accept(self, status: u16) -> Self {
        self.push("accept", status.into())
    }

    /// Downloads the page even if it is a binary file.
    pub fn binary(self) -> Self {
        self.set("binary", true)
    }

    /// Queues the request even if the run has seen it.
    pub fn no_dedup(self) -> Self {
        self.set("dedup", false)
    }

    /// Has `callback` hear of it, with the request's state, if the request fails for good or is skipped.
    pub fn on_failure<S>(self, callback: Callback<Failure, S>) -> Self {
        self.set("on_failure", callback.name)
    }

    fn amend_form(
        mut self,
        option: &str,
        amend: impl FnOnce(Node, &mut Vec<(String, Option<String>)>, &mut Option<Node>) -> Result<()>,
    ) -> Self {
        let amended = match &mut self.target {
            Ok(Target::Form { form, values, button }) => amend(*form, values, button),
            _ => Err(anyhow!("`{option}` is for `Request::submit`")),
        };
        self.target = self.target.and_then(|target| amended.map(|()| target));
        self
    }
}

impl Request<Step> {
    pub fn step() -> Self {
        Self::to(Ok(Target::Step))
    }
}

impl<K> Request<K> {
    /// Higher goes first. The default is 0.
    pub fn priority(self, priority: i32) -> Self {
        self.set("priority", priority)
    }

    /// Keeps it in the queue until this time.
    pub fn not_before(self, time: SystemTime) -> Self {
        self.set("not_before", time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64)
    }

    /// Has this key alone decide whether the run has seen it.
    pub fn dedup_key(self, key: impl ToString) -> Self {
        self.set("dedup", key.to_string())
    }

    /// Uses the session of this name, with its own cookies. The default is the session of the current call.
    pub fn session(self, name: &str) -> Self {
        self.set("session", name)
    }

    /// Queues the request, provided that the call succeeds.
    pub fn queue(mut self, callback: impl IntoCall<K>) -> Result<()> {
        let call = callback.into_call();
        if let Some(state) = call.state.transpose().with_context(|| format!("the state for `{}`", call.name))? {
            self = self.set("state", state);
        }
        let options = (!self.options.is_empty()).then(|| Value::Object(self.options).to_string());
        let (callback, options) = (call.name, options.as_deref());
        match self.target? {
            Target::Url(url) => crawl::follow(&url, callback, options),
            Target::Links(root, query) => crawl::follow_all(root.0, &query, callback, options),
            Target::Form { form, values, button } => {
                crawl::submit(form.0, &values, button.map(|button| button.0), callback, options)
            }
            Target::Step => crawl::step(callback, options),
        }
        .map_err(Error::msg)
    }

    fn to(target: Result<Target>) -> Self {
        Self { target, options: Map::new(), kind: PhantomData }
    }

    fn set(mut self, option: &str, value: impl Into<Value>) -> Self {
        self.options.insert(option.into(), value.into());
        self
    }

    fn push(mut self, option: &str, value: Value) -> Self {
        if let Value::Array(list) = self.options.entry(option).or_insert_with(|| json!([])) {
            list.push(value);
        }
        self
    }
}

pub fn add_query(url: &mut String, name: &str, value: &str) {
    url.truncate(url.find('#').unwrap_or(url.len()));
    let query = url.find('?').unwrap_or(url.len()) + 1;
    if query > url.len() {
        url.push('?');
    }
    form_urlencoded::Serializer::for_suffix(url, query).append_pair(name, value);
}
