//! The checked, immutable configs that the rest of the host reads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use regex::Regex;
use reqwest::header::{HeaderMap, HeaderValue};
use url::{Host, Url};

use super::{Proxying, ReservedKeys, Secrets};
use crate::redis_server::RedisServer;

/// Everything that one spider runs with. Paths are already joined to the project's folder.
#[derive(Debug, Clone)]
pub struct SpiderConfig {
    pub name: String,
    pub component: Component,
    pub start_urls: Vec<Url>,
    pub source: Option<super::RowSource>,
    /// Without it, the spider has the embedded store.
    pub store: Option<super::RedisHome>,
    /// The project's `[store]`, which the spider may have replaced with its own.
    pub shared_store: Option<super::RedisHome>,
    pub scope: Scope,
    pub fetch: Fetch,
    /// `None` crawls directly.
    pub proxy: Option<Proxying>,
    pub schedule: super::Schedule,
    pub feed: super::Feeding,
    /// The connections that the spider may use, by name.
    pub redis: BTreeMap<String, RedisServer>,
    pub reserved_keys: ReservedKeys,
    pub incremental: Incremental,
    pub limits: Limits,
    pub log: Log,
    pub outputs: Vec<Output>,
    /// The `[settings]` table as a JSON object: the only part that the spider sees.
    pub settings: String,
    pub secrets: Secrets,
    /// All layers merged, as TOML with its secrets hidden.
    pub effective: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Component {
    Rules,
    File(PathBuf),
}

#[derive(Debug, Clone)]
pub struct Scope {
    /// From `scope.hosts`, or else from the start URLs.
    pub hosts: Vec<HostRule>,
    pub allow: Vec<Regex>,
    pub deny: Vec<Regex>,
    pub max_depth: Option<u32>,
    pub max_pages: Option<u64>,
    /// Whether a run also starts from the sitemaps that robots.txt lists.
    pub sitemaps: bool,
    /// Whether a redirect may leave `hosts`, as suits one page that someone asked for. No key sets it.
    pub redirects_anywhere: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct HostRule {
    pub host: Host,
    /// `None` stands for any port.
    pub port: Option<u16>,
    pub subdomains: bool,
}

#[derive(Debug, Clone)]
pub struct Fetch {
    pub user_agent: HeaderValue,
    pub headers: HeaderMap,
    pub delay: Duration,
    pub per_host: usize,
    pub concurrency: usize,
    pub timeout: Duration,
    pub retries: u32,
    pub robots: bool,
    pub cookies: bool,
    pub meta_refresh: bool,
    pub max_body: usize,
    pub max_redirects: u32,
    pub allow_private: Vec<PrivateRule>,
    pub budget: BudgetScope,
    /// The response cache's folder.
    pub cache: Option<PathBuf>,
    pub cache_age: Option<Duration>,
    /// The authorities that are trusted beside the system's.
    pub ca: Option<rustls::RootCertStore>,
}

/// What one politeness budget covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BudgetScope {
    Host,
    HostAndProxy,
}

/// An entry of `fetch.allow_private`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PrivateRule {
    /// An address or a CIDR range, on any port.
    Network(ipnet::IpNet),
    /// A name and its subdomains, whatever they resolve to.
    Name(String),
}

#[derive(Debug, Clone)]
pub struct Incremental {
    pub changed_only: bool,
    /// Fields that don't count as a change.
    pub ignore: Vec<String>,
    pub revalidate: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// A call's Wasm memory.
    pub memory: usize,
    /// A call's time, with what the host does on its behalf.
    pub time: Duration,
    /// The bytes of items, requests, state and Redis commands that one call may produce.
    pub output: usize,
    /// The bytes that one call may log.
    pub log: usize,
    /// How many calls an instance may take, if the spider allows more than one.
    pub reuse: u32,
    /// The bytes that the spider's queue may hold.
    pub queue: u64,
    /// The bytes that the spider's saved state may hold.
    pub state: u64,
    /// The bytes of undelivered items at which the spider pauses.
    pub outbox: u64,
    pub run_time: Option<Duration>,
}

#[derive(Debug, Clone)]
pub struct Log {
    pub format: LogFormat,
    pub max_size: usize,
    /// How many rotated files each channel keeps.
    pub keep: usize,
    pub requests: bool,
    pub responses: bool,
    pub items: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Clone)]
pub struct Output {
    /// What the output's cursor is stored under. It defaults to the destination as written.
    pub name: String,
    /// The item types that it takes; `None` takes all.
    pub items: Option<Vec<String>>,
    pub destination: Destination,
}

impl Output {
    pub fn takes(&self, item_type: &str) -> bool {
        self.items.as_ref().is_none_or(|items| items.iter().any(|name| name == item_type))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Destination {
    File { path: PathBuf, format: Format },
    Stdout { format: Format },
    Kafka(super::Kafka),
    Sql(super::SqlTable),
}

impl Destination {
    pub fn format(&self) -> Option<Format> {
        if let Self::File { format, .. } | Self::Stdout { format } = self { Some(*format) } else { None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    JsonLines,
    Csv,
    /// CSV in which codes made of digits are kept from becoming numbers.
    Excel,
    Parquet,
}
