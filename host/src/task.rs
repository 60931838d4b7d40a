//! The unit of work: a callback to run, with the request to fetch for it if it needs one.
//!
//! Tasks are stored as JSON, so a field may be added with a default but never renamed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use crate::observe::shortened;
use crate::source::Row;
use crate::store::Item;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    pub work: Work,
    #[serde(default, skip_serializing_if = "is_default")]
    pub callback: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_failure: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Box<RawValue>>,
    /// Empty for the default session.
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: String,
    /// The session's epoch, if this task is part of its login.
    #[serde(default, skip_serializing_if = "is_default")]
    pub login: Option<u64>,
    /// Links between a start URL and this task.
    #[serde(default, skip_serializing_if = "is_default")]
    pub depth: u32,
    /// Attempts that have failed so far.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Start,
    Step,
    /// An item that an output has set aside, to be given to it again.
    Deliver(Box<Item>),
    Fetch(Box<Request>),
    /// A pushed message that was set aside, to be read again.
    Message(Body),
    Rows(RowWork),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowWork {
    /// The source's next page, wherever the saved state says that is.
    Read,
    /// A row that has failed. Once it is kept as a failure, the table may have a newer version of it.
    One { row: Row, is_stale: bool },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub url: Url,
    /// Left out for GET.
    #[serde(default, skip_serializing_if = "is_default")]
    pub method: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub body: Option<Body>,
    /// Statuses besides 2xx that go to the callback.
    #[serde(default, skip_serializing_if = "is_default")]
    pub accept: Vec<u16>,
    /// Whether a binary file is wanted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub binary: bool,
    /// The page that led here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub referrer: Option<String>,
    /// What a sitemap says of the page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lastmod: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Body {
    Text(String),
    Base64(String),
}

impl Task {
    pub fn new(work: Work, callback: &str) -> Self {
        let (callback, session) = (callback.to_owned(), String::new());
        Self { work, callback, on_failure: None, state: None, session, login: None, depth: 0, attempts: 0 }
    }

    pub fn request(&self) -> Option<&Request> {
        match &self.work {
            Work::Fetch(request) => Some(request),
            Work::Start | Work::Step | Work::Deliver(_) | Work::Message(_) | Work::Rows(_) => None,
        }
    }

    /// What messages call this task.
    pub fn subject(&self) -> &str {
        match &self.work {
            Work::Start => "start",
            Work::Step => &self.callback,
            Work::Deliver(item) => &item.json[..item.json.floor_char_boundary(2000)],
            Work::Fetch(request) => request.url.as_str(),
            Work::Message(Body::Text(text)) => &text[..text.floor_char_boundary(2000)],
            Work::Message(Body::Base64(_)) => "a pushed message",
            Work::Rows(RowWork::One { row, .. }) => &row.json.get()[..row.json.get().floor_char_boundary(2000)],
            Work::Rows(_) => "rows",
        }
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).expect("a task holds only what JSON can express")
    }

    pub fn decode(stored: &str) -> serde_json::Result<Self> {
        serde_json::from_str(stored)
    }
}

/// A request's method, headers and body, as the HTTP client takes them.
pub type Message = (Method, HeaderMap, Option<Vec<u8>>);

impl Request {
    pub fn get(url: Url) -> Self {
        let (headers, accept) = Default::default();
        Self { url, method: None, headers, body: None, accept, binary: false, referrer: None, lastmod: None }
    }

    /// Fails for what can't be sent, such as scraped text that would start a header of its own.
    pub fn message(&self) -> Result<Message, String> {
        let method = match self.method.as_deref() {
            None => Method::GET,
            Some(name) => name
                .parse()
                .ok()
                .filter(|method| method != Method::CONNECT)
                .ok_or_else(|| format!("`{}` is not a method that can be sent", shortened(name, 40)))?,
        };
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let shown = shortened(name, 80);
            let name = HeaderName::try_from(name).map_err(|_| format!("`{shown}` is not a header's name"))?;
            if matches!(name.as_str(), "content-length" | "transfer-encoding" | "upgrade" | "proxy-authorization") {
                return Err(format!("the header `{shown}` is the host's to set"));
            }
            let value = HeaderValue::try_from(value)
                .map_err(|_| format!("the header `{shown}` has a line break or a control character"))?;
            headers.try_append(name, value).map_err(|_| "a request can't have this many headers")?;
        }
        Ok((method, headers, self.body.as_ref().map(Body::bytes).transpose()?))
    }
}

impl Body {
    pub fn new(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Base64(BASE64_STANDARD.encode(error.as_bytes())), Self::Text)
    }

    pub fn bytes(&self) -> Result<Vec<u8>, String> {
        match self {
            Self::Text(text) => Ok(text.clone().into()),
            Self::Base64(text) => {
                BASE64_STANDARD.decode(text).map_err(|error| format!("the body is not base64: {error}"))
            }
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
