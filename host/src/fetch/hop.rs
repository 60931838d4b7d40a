//! One request on the way to a page, and how a redirect turns it into the next.

use std::sync::OnceLock;

use bytes::Bytes;
use percent_encoding::{CONTROLS, percent_encode};
use reqwest::header::{
    ACCEPT, ACCEPT_LANGUAGE, CONTENT_ENCODING, CONTENT_LANGUAGE, CONTENT_LENGTH, CONTENT_LOCATION, CONTENT_TYPE,
    HeaderMap, HeaderValue, LOCATION, ORIGIN, REFERER, USER_AGENT,
};
use reqwest::{Method, StatusCode};
use url::Url;

use super::session::Session;
use crate::problem::{Problem, Reason};
use crate::task::Request;

#[derive(Clone)]
pub struct Hop<'a> {
    pub method: Method,
    pub url: Url,
    /// The headers that the config and the spider set.
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
    pub referrer: Option<&'a str>,
    /// Statuses besides 2xx whose response is the page.
    pub accept: &'a [u16],
    pub session: &'a Session,
    /// Whether it waits while its session logs in.
    pub is_gated: bool,
    pub is_retry: bool,
    /// Whether the host's next request waits for the delay after this one.
    pub is_spaced: bool,
    /// The session's epoch when the first hop was sent. A login that ends later doesn't make the page any fresher.
    pub epoch: OnceLock<u64>,
}

impl<'a> Hop<'a> {
    pub fn new(request: &'a Request, configured: &HeaderMap, session: &'a Session) -> Result<Self, Problem> {
        let (method, own, body) = request.message().map_err(|message| Problem::new(Reason::Callback, message))?;
        let mut headers = configured.clone();
        headers.extend(own);
        // Many servers refuse these methods without a length.
        let body = body.or_else(|| matches!(method, Method::POST | Method::PUT | Method::PATCH).then(Vec::new));
        if body.as_ref().is_some_and(Vec::is_empty) {
            headers.insert(CONTENT_LENGTH, HeaderValue::from(0));
        }
        let (url, referrer, accept) = (request.url.clone(), request.referrer.as_deref(), request.accept.as_slice());
        Ok(Self {
            method,
            url,
            headers,
            body: body.map(Bytes::from),
            referrer,
            accept,
            session,
            is_gated: false,
            is_retry: false,
            is_spaced: true,
            epoch: OnceLock::new(),
        })
    }

    /// Where a response sends us, if it is a redirect.
    pub fn location(&self, status: StatusCode, headers: &HeaderMap) -> Option<Result<Url, Problem>> {
        let location = headers.get(LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308))?;
        // The bytes are in whatever charset the site uses, so they go back to it as they came.
        let location = percent_encode(location.as_bytes(), CONTROLS).to_string();
        let target = self.url.join(&location).ok().filter(is_web);
        Some(target.ok_or_else(|| {
            Problem::new(Reason::Redirects, format!("it redirects to `{location}`, which is no web address"))
        }))
    }

    /// Changes the request as the Fetch standard does.
    pub fn redirect(&mut self, status: StatusCode, mut to: Url) {
        let becomes_get = match status {
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
            for name in [CONTENT_ENCODING, CONTENT_LANGUAGE, CONTENT_LENGTH, CONTENT_LOCATION, CONTENT_TYPE, ORIGIN] {
                self.headers.remove(name);
            }
        }
        let is_upgrade =
            to.scheme() == "https" && to.host() == self.url.host() && to.port().or(self.url.port()).is_none();
        if to.origin() != self.url.origin() && !is_upgrade {
            let harmless = [ACCEPT, ACCEPT_LANGUAGE, CONTENT_LENGTH, CONTENT_TYPE, USER_AGENT]
                .map(|name| (self.headers.remove(&name), name));
            self.headers = harmless.into_iter().filter_map(|(value, name)| Some((name, value?))).collect();
        }
        to.set_fragment(None);
        self.url = to;
    }

    /// Adds the Referer that a browser would send: the page within its origin, and only the origin beyond it.
    pub fn add_referrer(&self, headers: &mut HeaderMap) {
        let Some(referrer) = self.referrer.filter(|_| !headers.contains_key(REFERER)) else { return };
        let origin_length = referrer.match_indices('/').nth(2).map_or(referrer.len(), |(at, _)| at + 1);
        let (origin, _) = referrer.split_at(origin_length);
        let is_downgrade = origin.starts_with("https:") && self.url.scheme() == "http";
        let shown = if self.url.as_str().starts_with(origin) { referrer } else { origin };
        if !is_downgrade && let Ok(value) = HeaderValue::from_str(shown) {
            headers.insert(REFERER, value);
        }
    }
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// What politeness and the queue's lanes know a server by.
pub fn host_and_port(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

pub fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    let _ = url.set_username("").and(url.set_password(None));
    url
}
