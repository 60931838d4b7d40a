//! The response cache, with which an author reruns a crawl without touching the site.
//!
//! An entry is one answer on a request's way to its page. It belongs to that request alone, because where a redirect
//! leads may depend on what came before: two searches can both end at `/results`. A request's answers are written
//! together, once the spider has seen the page and not taken it for a ban or a login form.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::spawn_blocking;
use url::Url;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::body::Wanted;
use super::exchange::Exchange;
use super::hop::Hop;
use super::response::{Answer, Response, outline};
use crate::config::SpiderConfig;
use crate::observe::{Logs, log};
use crate::problem::{Fate, Problem, Reason};
use crate::task::Request;

/// The headers that are never stored.
const CREDENTIALS: [&str; 6] =
    ["set-cookie", "set-cookie2", "cookie", "authorization", "proxy-authorization", "authentication-info"];

pub struct Cache {
    folder: PathBuf,
    config: Arc<SpiderConfig>,
    logs: Logs,
    has_complained: AtomicBool,
}

/// The answers that one request has had so far.
pub struct Trail {
    cache: Arc<Cache>,
    request: String,
    /// Every entry on the way, whether it exists or not.
    paths: Vec<PathBuf>,
    unwritten: Vec<(PathBuf, Stored, Bytes)>,
    /// Whether the latest answer came from the cache.
    pub is_hit: bool,
}

/// An entry is a checksum of 16 hex digits, this as a line of JSON, and the body.
#[derive(Serialize, Deserialize)]
struct Head {
    at: Timestamp,
    answer: Stored,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    /// Each character of a header's value stands for a byte.
    Page {
        status: u16,
        headers: Vec<(String, String)>,
    },
    Redirect {
        status: u16,
        to: Url,
    },
    Status {
        status: u16,
        message: String,
    },
    Binary(String),
    TooLarge(String),
    BadRedirect(String),
}

impl Cache {
    pub fn new(config: &Arc<SpiderConfig>, logs: &Logs) -> Option<Arc<Self>> {
        let (folder, has_complained) = (config.fetch.cache.clone()?, AtomicBool::new(false));
        Some(Arc::new(Self { folder, config: config.clone(), logs: logs.clone(), has_complained }))
    }

    /// What the request accepts is part of the key, since it decides whether a body is read at all.
    pub fn trail(self: &Arc<Self>, request: &Request, session: &str, wanted: Wanted) -> Box<Trail> {
        let Request { method, url, body, accept, .. } = request;
        let request = json!([self.config.name, method, url, body, session, accept, format!("{wanted:?}")]).to_string();
        Box::new(Trail { cache: self.clone(), request, paths: Vec::new(), unwritten: Vec::new(), is_hit: false })
    }

    fn read(&self, path: &Path) -> Option<(Stored, Bytes)> {
        let entry = Bytes::from(fs::read(path).ok()?);
        let (checksum, rest) = entry.split_at_checked(16)?;
        if checksum != format!("{:016x}", xxh3_64(rest)).as_bytes() {
            return None;
        }
        let (head, body) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
        let Head { at, answer } = serde_json::from_slice(head).ok()?;
        let age = Timestamp::now().duration_since(at).unsigned_abs();
        self.config.fetch.cache_age.is_none_or(|limit| age < limit).then(|| (answer, entry.slice_ref(body)))
    }

    fn write(&self, path: &Path, answer: Stored, body: &[u8]) -> io::Result<()> {
        let shard = path.parent().unwrap_or(&self.folder);
        if !shard.is_dir() {
            fs::create_dir_all(shard)?;
            // It goes in the shard, because the folder that the user named may hold other things.
            fs::write(shard.join(".gitignore"), "*\n")?;
        }
        let mut head = serde_json::to_vec(&Head { at: Timestamp::now(), answer })?;
        head.push(b'\n');
        let mut checksum = Xxh3::new();
        checksum.update(&head);
        checksum.update(body);
        let mut file = tempfile::NamedTempFile::new_in(shard)?;
        file.write_all(&[format!("{:016x}", checksum.digest()).as_bytes(), &head].concat())?;
        file.write_all(body)?;
        file.persist(path)?;
        Ok(())
    }
}

impl Trail {
    /// Takes the next hop's answer from the cache, or else awaits `send` and notes what it gives.
    pub async fn answer(
        &mut self,
        hop: &Hop<'_>,
        exchange: &Exchange,
        wanted: Wanted,
        send: impl Future<Output = Result<Answer, Problem>>,
    ) -> Result<Answer, Problem> {
        let key = digest(&SHA256, format!("{} {} {}", self.request, self.paths.len(), hop.url).as_bytes());
        let name: String = key.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        let path = self.cache.folder.join(&name[..2]).join(&name[2..]);
        self.paths.push(path.clone());

        let found = self.look_up(path.clone(), hop, exchange).await;
        self.is_hit = found.is_some();
        if let Some(answer) = found {
            return answer;
        }
        let answer = send.await;
        match lasting(&answer, wanted) {
            Some((stored, body)) => self.unwritten.push((path, stored, body)),
            // The redirects that led to a passing failure may be part of it.
            None => self.unwritten.clear(),
        }
        answer
    }

    async fn look_up(&self, path: PathBuf, hop: &Hop<'_>, exchange: &Exchange) -> Option<Result<Answer, Problem>> {
        let (cache, measured, mut hold) = (self.cache.clone(), path.clone(), exchange.bodies.hold());
        hold.grow(spawn_blocking(|| fs::metadata(measured)).await.ok()?.ok()?.len() as usize).await;
        let (stored, body) = spawn_blocking(move || cache.read(&path)).await.ok()??;
        let refusal = |reason, message| (None, Err(Problem::new(reason, message)));
        let (status, answer) = match stored {
            Stored::Page { status, headers } => {
                let header = |(name, value): (String, String)| {
                    let value: Vec<_> = value.chars().map(|c| c as u8).collect();
                    HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())
                };
                let headers = headers.into_iter().map(header).collect::<Option<_>>()?;
                let response = Response::cached(hop, StatusCode::from_u16(status).ok()?, headers, body, hold);
                (Some(status), Ok(Answer::Page(response)))
            }
            Stored::Redirect { status, to } => {
                (Some(status), Ok(Answer::Redirect(StatusCode::from_u16(status).ok()?, to)))
            }
            Stored::Status { status, message } => (Some(status), Err(Problem::new(Reason::Status(status), message))),
            Stored::Binary(message) => refusal(Reason::Binary, message),
            Stored::TooLarge(message) => refusal(Reason::TooLarge, message),
            Stored::BadRedirect(message) => refusal(Reason::Redirects, message),
        };
        let (status, (bytes, location, error)) = (status.map(u64::from), outline(&answer));
        log!(self.cache.logs, "responses", status, bytes, cache = "hit", url = hop.url.as_str(), location, error);
        Some(answer)
    }

    /// Writes the new answers. This blocks.
    pub fn keep(self) {
        let cache = self.cache;
        let written = self.unwritten.into_iter().try_for_each(|(path, stored, body)| cache.write(&path, stored, &body));
        if let Err(error) = written
            && !cache.has_complained.swap(true, Ordering::Relaxed)
        {
            let message = format!("{} can't be written (`fetch.cache`): {error}", cache.folder.display());
            log!(cache.logs, "errors", "{message}");
            let _ = writeln!(io::stderr(), "warning: {}", cache.config.secrets.hide(&message));
        }
    }

    /// Removes what an earlier run kept, when the spider didn't yet know the page for what it is. This blocks.
    pub fn forget(self) {
        self.paths.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

/// What to store of an answer that the site would give again.
fn lasting(answer: &Result<Answer, Problem>, wanted: Wanted) -> Option<(Stored, Bytes)> {
    // A refusal may be a ban or a lapsed login, but for robots.txt it is a common way of having none.
    let is_robots = matches!(wanted, Wanted::Beginning(_));
    let lasts =
        |status| Reason::Status(status).fate() != Fate::Retry && (is_robots || !matches!(status, 401 | 403 | 407));
    let stored = match answer {
        Ok(Answer::Page(page)) if lasts(page.status.as_u16()) => {
            let headers = page.headers.iter().filter(|(name, _)| !CREDENTIALS.contains(&name.as_str()));
            let text = |value: &HeaderValue| value.as_bytes().iter().copied().map(char::from).collect();
            let headers = headers.map(|(name, value)| (name.to_string(), text(value))).collect();
            return Some((Stored::Page { status: page.status.as_u16(), headers }, page.body.clone()));
        }
        Ok(Answer::Redirect(status, to)) if to.password().is_none() => {
            Stored::Redirect { status: status.as_u16(), to: to.clone() }
        }
        Ok(_) => return None,
        Err(Problem { reason, message, .. }) => match *reason {
            Reason::Status(status) if lasts(status) => Stored::Status { status, message: message.clone() },
            Reason::Binary => Stored::Binary(message.clone()),
            Reason::TooLarge => Stored::TooLarge(message.clone()),
            Reason::Redirects => Stored::BadRedirect(message.clone()),
            _ => return None,
        },
    };
    Some((stored, Bytes::new()))
}
