//! One page from a file, a URL or stdin, with no store: what `select` and `try` work on.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use bytesize::ByteSize;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use url::Url;

use crate::config::{HostRule, SpiderConfig, Usage};
use crate::document::Document;
use crate::fetch::{Fetcher, Network, Prepare, is_web, without_credentials};
use crate::observe::Logs;
use crate::problem::Fate;
use crate::task::{Request, Task, Work};

/// Someone is waiting at a terminal, so a failure gets one more try, and soon.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// The address of a file when nothing gives it one.
const NOWHERE: &str = "http://file.invalid/";

#[derive(Debug, Clone)]
pub enum Source {
    File(PathBuf),
    Url(Url),
    Stdin,
}

#[derive(Debug, Clone)]
pub struct Loaded {
    /// What was asked for, before any redirect.
    pub requested: Url,
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Loaded {
    pub fn document(&self) -> Document {
        Document::served(self.url.clone(), &self.headers, self.body.clone())
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "-" {
            return Ok(Self::Stdin);
        } else if !text.contains("://") {
            return Ok(Self::File(text.into()));
        }
        match Url::parse(text).map_err(|error| format!("it is not a URL: {error}"))? {
            url if is_web(&url) => Ok(Self::Url(url)),
            url if url.scheme() == "file" => url.to_file_path().map(Self::File).map_err(|()| "it is no path".into()),
            url => Err(format!("it has the scheme {}; only http and https are fetched", url.scheme())),
        }
    }
}

impl Source {
    /// A file or stdin has the status 200, no headers, and the address `pretend` or else the first start URL.
    pub async fn load(
        &self,
        config: &SpiderConfig,
        pretend: Option<&Url>,
        prepare: Option<&dyn Prepare>,
    ) -> Result<Loaded> {
        let limit = config.fetch.max_body as u64;
        let body = match self {
            Self::Url(url) => return fetch(url, config, prepare).await,
            Self::Stdin => read(io::stdin(), 0, limit).context("stdin can't be read")?,
            Self::File(path) => {
                let body = File::open(path).and_then(|file| read(&file, file.metadata()?.len(), limit));
                body.map_err(|error| {
                    let is_missing = error.kind() == io::ErrorKind::NotFound;
                    let advice = if is_missing { ". If it is a URL, begin it with https:// or http://" } else { "" };
                    Usage(format!("{} can't be read: {error}{advice}", path.display()))
                })?
            }
        };
        let url = match pretend.or(config.start_urls.first()) {
            Some(url) => without_credentials(url),
            None => NOWHERE.parse()?,
        };
        Ok(Loaded { requested: url.clone(), url, status: StatusCode::OK, headers: HeaderMap::new(), body })
    }
}

fn read(source: impl Read, declared: u64, limit: u64) -> io::Result<Bytes> {
    let mut body = Vec::new();
    if declared > limit || source.take(limit + 1).read_to_end(&mut body)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {} (`fetch.max_body`)", ByteSize(limit))));
    }
    Ok(body.into())
}

async fn fetch(url: &Url, config: &SpiderConfig, prepare: Option<&dyn Prepare>) -> Result<Loaded> {
    // As a start URL it counts as named for the address rule, and its password is sent to its own origin alone.
    let mut config = config.clone();
    config.start_urls.push(url.clone());
    config.scope.hosts.extend(HostRule::implied_by(url));
    // Trying one page must not need the store.
    (config.store, config.shared_store) = (None, None);
    let mut retries = config.fetch.retries.min(1);
    let fetcher = Fetcher::new(Arc::new(config), &Network::default(), Logs::none())?;

    let mut request = Request::get(without_credentials(url));
    request.url.set_fragment(None);
    let task = Task::new(Work::Fetch(Box::new(request.clone())), "");
    let no_proxy = async {
        let mut stalled = None;
        loop {
            tokio::time::sleep(RETRY_AFTER * 3).await;
            match (stalled, fetcher.waiting()) {
                (Some(_), Some(why)) => return why,
                (_, waiting) => stalled = waiting,
            }
        }
    };
    tokio::pin!(no_proxy);
    loop {
        let fetched = tokio::select! {
            fetched = fetcher.fetch(&task, &request, prepare) => fetched,
            why = &mut no_proxy => bail!("{} can't be fetched: {why}", request.url),
        };
        match fetched {
            Ok(page) => {
                let (url, status, headers, body) = (page.url, page.status, page.headers, page.body);
                return Ok(Loaded { requested: request.url, url, status, headers, body });
            }
            Err(problem)
                if retries > 0
                    && problem.reason.fate() == Fate::Retry
                    && problem.retry_after.is_none_or(|wait| wait <= RETRY_AFTER) =>
            {
                retries -= 1;
                tokio::time::sleep(RETRY_AFTER).await;
            }
            Err(problem) => bail!("{} can't be fetched: {problem}", request.url),
        }
    }
}
