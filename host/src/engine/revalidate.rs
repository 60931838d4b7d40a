//! `incremental.revalidate`: asks the server whether a page has changed, and if not, queues what it queued last time.

use reqwest::StatusCode;
use reqwest::header::{ETAG, LAST_MODIFIED};
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::page::Job;
use crate::fetch::Response;
use crate::sandbox::{Effects, Follow};
use crate::task::Request;

/// What is kept of a page, in the spider's saved state.
#[derive(Serialize, Deserialize)]
pub struct Memo<Follows = Vec<Follow>> {
    /// A hash of all that decides what the callback makes of the page.
    version: u64,
    /// After redirects.
    url: Url,
    etag: Option<String>,
    last_modified: Option<String>,
    follows: Follows,
}

impl Job {
    /// Only a plain request that the next run will make again is worth remembering.
    fn memo_key(&self) -> Option<String> {
        let request = self.task.request().filter(|_| self.run.spider.config.incremental.revalidate)?;
        let sets_its_own = request.headers.iter().any(|(name, _)| name.to_ascii_lowercase().starts_with("if-"));
        let fingerprint = self.lease.as_ref()?.entry.fingerprint.filter(|_| self.task.login.is_none())?;
        (request.method.is_none() && request.body.is_none() && !sets_its_own)
            .then(|| format!("\0page {:032x}", fingerprint.0))
    }

    fn memo_version(&self) -> u64 {
        let (spider, state) = (&self.run.spider, self.task.state.as_ref().map_or("", |state| state.get()));
        xxh3_64(format!("{} {} {state}", spider.plugin.version(), spider.config.settings).as_bytes())
    }

    /// A retry asks for the whole page, in case the memo was at fault.
    pub async fn recall_memo(&self) -> Option<Box<Memo>> {
        let key = self.memo_key().filter(|_| self.task.attempts == 0)?;
        let memo: Box<Memo> = serde_json::from_str(&self.run.spider.store.recall(&key).await.ok()??).ok()?;
        (memo.version == self.memo_version()).then_some(memo)
    }

    /// Adds to a call's effects what the next run needs. What a call makes of the saved state can't be foreseen.
    pub fn write_memo(&self, response: &Response, effects: &mut Effects) {
        let Some(key) = self.memo_key() else { return };
        let [etag, last_modified] =
            [ETAG, LAST_MODIFIED].map(|name| Some(response.headers.get(name)?.to_str().ok()?.to_owned()));
        let is_repeatable = response.status == StatusCode::OK && effects.reads.is_empty() && effects.writes.is_empty();
        let memo = (is_repeatable && (etag.is_some() || last_modified.is_some())).then(|| {
            let (version, url) = (self.memo_version(), response.url.clone());
            serde_json::to_string(&Memo { version, url, etag, last_modified, follows: &effects.follows }).ok()
        });
        if memo.is_some() || self.memo.is_some() {
            effects.writes.insert(key, memo.flatten());
        }
    }
}

impl Memo {
    pub fn condition(&self, request: &Request) -> Request {
        let mut request = request.clone();
        let conditions = [("if-none-match", &self.etag), ("if-modified-since", &self.last_modified)];
        request
            .headers
            .extend(conditions.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value.clone()?))));
        request.accept.push(StatusCode::NOT_MODIFIED.as_u16());
        request
    }

    /// The effects of a page that the server says is unchanged, unless redirects now lead to another page.
    pub fn replay(self, response: &Response) -> Option<Effects> {
        let bytes = self
            .follows
            .iter()
            .flat_map(|follow| follow.links.iter().flatten())
            .map(|link| link.url.as_str().len() * 3)
            .sum();
        (self.url == response.url).then(|| Effects {
            follows: self.follows,
            is_replay: true,
            bytes,
            ..Effects::default()
        })
    }
}
