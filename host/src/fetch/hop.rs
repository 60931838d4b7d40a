//! One request on the way to a page, and how a redirect turns it into the next.

use percent_encoding::{CONTROLS, percent_encode};
use reqwest::header::{ACCEPT, ACCEPT_LANGUAGE, HeaderMap, HeaderValue, LOCATION, REFERER, USER_AGENT};
use reqwest::{Method, StatusCode};
use url::Url;

use crate::problem::{Problem, Reason};

#[derive(Debug, Clone)]
pub struct Hop {
    pub method: Method,
    pub url: Url,
    /// The headers that the config and the spider set.
    pub headers: HeaderMap,
    pub referrer: Option<String>,
}

impl Hop {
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

    pub fn redirect(&mut self, mut to: Url) {
        let is_upgrade =
            to.scheme() == "https" && to.host() == self.url.host() && to.port().or(self.url.port()).is_none();
        if to.origin() != self.url.origin() && !is_upgrade {
            let harmless = [ACCEPT, ACCEPT_LANGUAGE, USER_AGENT].map(|name| (self.headers.remove(&name), name));
            self.headers = harmless.into_iter().filter_map(|(value, name)| Some((name, value?))).collect();
        }
        to.set_fragment(None);
        self.url = to;
    }

    /// Adds the Referer that a browser would send: the page within its origin, and only the origin beyond it.
    pub fn add_referrer(&self, headers: &mut HeaderMap) {
        let Some(referrer) = self.referrer.as_deref().filter(|_| !headers.contains_key(REFERER)) else { return };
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
