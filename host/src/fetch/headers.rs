//! The headers that a request is sent with: the host's defaults, and over them the hop's own.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, HeaderMap, HeaderValue, USER_AGENT};
use url::{Origin, Url};

use super::hop::Hop;
use crate::config::SpiderConfig;

pub struct Headers {
    user_agent: HeaderValue,
    /// The passwords in the start URLs. The spider gets its URLs without them.
    logins: HashMap<Origin, HeaderValue>,
    sends_cookies: bool,
}

impl Headers {
    pub fn new(config: &SpiderConfig) -> Self {
        Self {
            user_agent: config.fetch.user_agent.clone(),
            logins: config.start_urls.iter().filter_map(|url| Some((url.origin(), basic_login(url)?))).collect(),
            sends_cookies: config.fetch.cookies,
        }
    }

    pub fn of(&self, hop: &Hop) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(6 + hop.headers.len());
        headers.insert(USER_AGENT, self.user_agent.clone());
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
        );
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip, deflate, br, zstd"));
        if !self.logins.is_empty()
            && let Some(login) = self.logins.get(&hop.url.origin())
        {
            headers.insert(AUTHORIZATION, login.clone());
        }
        headers.extend(hop.headers.clone());
        hop.add_referrer(&mut headers);
        if self.sends_cookies {
            hop.session.send_cookies(&hop.url, &mut headers);
        }
        headers
    }
}

fn basic_login(url: &Url) -> Option<HeaderValue> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let encoded = BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>());
    HeaderValue::try_from(format!("Basic {encoded}")).ok().filter(|_| pair != ":")
}
