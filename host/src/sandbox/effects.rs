//! What a call produced. It is buffered here, and counts only if the call succeeds.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use crate::store::Item;
use crate::task::{Body, Request};

#[derive(Debug, Default)]
pub struct Effects {
    pub items: Vec<Item>,
    /// For each type among the items: its index in the description, how many filled each field, and how many there are.
    pub filled: Vec<(usize, Vec<u32>, u32)>,
    pub follows: Vec<Follow>,
    /// The saved state as the call first saw it, and as it left it.
    pub reads: BTreeMap<String, Option<String>>,
    pub writes: BTreeMap<String, Option<String>>,
    pub finding: Option<Finding>,
    /// Whether no call was made, because the page is as it was when one made these follows.
    pub is_replay: bool,
    /// Links that were no URLs at all.
    pub malformed: i64,
    /// The first query that matched nothing.
    pub unmatched: Option<String>,
    /// The first query for links that found none.
    pub linkless: Option<String>,
    /// About how much memory all this takes once it is ready for the store.
    pub bytes: usize,
}

impl Effects {
    pub(super) fn count_filled(&mut self, item_type: usize, filled: &[bool]) {
        let at = self.filled.iter().position(|(index, ..)| *index == item_type).unwrap_or_else(|| {
            self.filled.push((item_type, vec![0; filled.len()], 0));
            self.filled.len() - 1
        });
        let (_, counts, items) = &mut self.filled[at];
        counts.iter_mut().zip(filled).for_each(|(count, is_filled)| *count += u32::from(*is_filled));
        *items += 1;
    }
}

/// What the spider made of the page, beyond its content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    /// A ban page, with the spider's words for it. Nothing else of the call counts.
    Banned(String),
    /// The call's one follow is the login, and nothing else of it counts.
    SessionExpired,
    /// The call's follows are no part of the login that this page ends.
    LoggedIn,
}

/// Work for one callback: a request for each link, or one step.
#[derive(Debug, Serialize, Deserialize)]
pub struct Follow {
    pub links: Option<Vec<Link>>,
    pub callback: String,
    pub options: Options,
    /// Whether the links stay at the depth of their page, as the parts of a sitemap index do.
    pub is_sideways: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Link {
    pub url: Url,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lastmod: Option<String>,
}

impl From<Url> for Link {
    fn from(url: Url) -> Self {
        Self { url, lastmod: None }
    }
}

/// The request options of `wit/README.md`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub state: Option<Box<RawValue>>,
    pub priority: i32,
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    pub not_before: Option<Timestamp>,
    pub dedup: Option<Dedup>,
    pub session: Option<String>,
    pub on_failure: Option<String>,
    pub method: Option<String>,
    pub headers: Vec<(String, String)>,
    pub body: Option<Body>,
    pub content_type: Option<String>,
    pub form: Option<Vec<(String, String)>>,
    pub accept: Vec<u16>,
    pub binary: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Dedup {
    On(bool),
    Key(String),
}

impl Options {
    /// Settles the method and turns a form into a body, so that equal requests are stored alike.
    pub(super) fn settle(&mut self) {
        if let Some(content_type) = self.content_type.take() {
            self.default_header("content-type", &content_type);
        }
        if let Some(form) = self.form.take() {
            self.body =
                Some(Body::Text(url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish()));
            self.default_header("content-type", "application/x-www-form-urlencoded");
        }
        let method = self.method.take().or_else(|| self.body.is_some().then(|| "POST".to_owned()));
        self.method = method.map(|method| method.to_ascii_uppercase()).filter(|method| method != "GET");
    }

    pub(super) fn default_header(&mut self, name: &str, value: &str) {
        if !self.headers.iter().any(|(set, _)| set.eq_ignore_ascii_case(name)) {
            self.headers.push((name.to_owned(), value.to_owned()));
        }
    }

    pub fn request(&self, Link { url, lastmod }: Link, referrer: Option<String>) -> Request {
        let (method, headers, body, accept) =
            (self.method.clone(), self.headers.clone(), self.body.clone(), self.accept.clone());
        Request { url, method, headers, body, accept, binary: self.binary, referrer, lastmod }
    }
}
