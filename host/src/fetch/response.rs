//! What a request brings back: a page, with its share of the memory pools, or a redirect.

use std::sync::Arc;

use bytes::Bytes;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use tokio::time::Instant;
use url::Url;

use super::cache::Trail;
use super::hop::Hop;
use crate::document::Document;
use crate::memory::Hold;
use crate::problem::{Problem, Reason};

pub struct Response {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The session's epoch when the request was sent.
    pub epoch: u64,
    pub(super) began: Instant,
    pub(super) proxy: Option<Arc<str>>,
    pub(super) trail: Option<Box<Trail>>,
    pub(super) _hold: Hold,
    pub(super) unhandled: Option<Hold>,
}

impl Response {
    pub(super) fn cached(hop: &Hop<'_>, status: StatusCode, headers: HeaderMap, body: Bytes, hold: Hold) -> Box<Self> {
        // It is older than any login that is under way.
        let (url, epoch) = (hop.url.clone(), hop.session.epoch() & !1);
        Box::new(Self {
            url,
            status,
            headers,
            body,
            epoch,
            began: Instant::now(),
            proxy: None,
            trail: None,
            _hold: hold,
            unhandled: None,
        })
    }

    pub fn is_cached(&self) -> bool {
        self.trail.as_ref().is_some_and(|trail| trail.is_hit)
    }

    /// Puts the page in the response cache if it is the real one, and otherwise takes it out. This blocks.
    pub fn settle_cache(&mut self, is_real: bool) {
        match self.trail.take() {
            Some(trail) if is_real => trail.keep(),
            Some(trail) => trail.forget(),
            None => {}
        }
    }

    pub fn document(&self) -> Document {
        Document::served(self.url.clone(), &self.headers, self.body.clone())
    }
}

pub enum Answer {
    Page(Box<Response>),
    Redirect(StatusCode, Url),
}

/// What the responses log says of an answer: its size, where it leads, and what went wrong.
pub fn outline(answer: &Result<Answer, Problem>) -> (Option<u64>, Option<&str>, Option<&str>) {
    match answer {
        Ok(Answer::Page(response)) => (Some(response.body.len() as u64), None, None),
        Ok(Answer::Redirect(_, to)) => (None, Some(to.as_str()), None),
        Err(problem) => {
            (None, None, Some(problem.message.as_str()).filter(|_| !matches!(problem.reason, Reason::Status(_))))
        }
    }
}
