//! What the host tells a spider's hooks: a request that is about to be sent, and one that failed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

/// Why a request gave no page. It is what a failure callback gets.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    pub url: String,
    /// As in a run's summary: `http-404`, `timeout`, `robots` and so on.
    pub reason: String,
    pub message: String,
    pub status: Option<u16>,
    pub attempts: u32,
}

/// A request just before it is sent. What `prepare` changes holds for this attempt alone.
#[derive(Debug, Serialize, Deserialize)]
pub struct Attempt {
    /// Only its query may be changed.
    pub url: String,
    /// The request's own headers, without those of the config or the cookie jar.
    pub headers: Vec<(String, String)>,
    body: Option<Body>,
    #[serde(skip_serializing)]
    method: String,
    #[serde(skip_serializing)]
    callback: String,
    #[serde(skip_serializing)]
    attempt: u32,
}

impl Attempt {
    pub fn method(&self) -> &str {
        &self.method
    }

    /// The callback that will get the page.
    pub fn callback(&self) -> &str {
        &self.callback
    }

    /// Counted from 1.
    pub fn number(&self) -> u32 {
        self.attempt
    }

    /// The URL's path and query, which is what many APIs sign.
    pub fn target(&self) -> &str {
        self.url.match_indices('/').nth(2).map_or("/", |(at, _)| &self.url[at..])
    }

    pub fn body(&self) -> Vec<u8> {
        match &self.body {
            None => Vec::new(),
            Some(Body::Text(text)) => text.clone().into(),
            Some(Body::Base64(text)) => BASE64_STANDARD.decode(text).unwrap_or_default(),
        }
    }

    pub fn set_body(&mut self, body: impl Into<Vec<u8>>) {
        self.body = Some(Body::new(body.into()));
    }

    /// Sets a header, in place of any of that name.
    pub fn set_header(&mut self, name: &str, value: impl ToString) {
        self.headers.retain(|(set, _)| !set.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value.to_string()));
    }

    /// Adds a parameter to the URL's query.
    pub fn add_query(&mut self, name: &str, value: impl ToString) {
        crate::request::add_query(&mut self.url, name, &value.to_string());
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Body {
    Text(String),
    Base64(String),
}

impl Body {
    pub fn new(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Base64(BASE64_STANDARD.encode(error.as_bytes())), Self::Text)
    }
}
