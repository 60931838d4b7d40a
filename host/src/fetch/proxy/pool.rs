//! Pools in Redis, in the layout of jhao104/proxy_pool: one hash from `[user:password@]host:port` to JSON.

use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use foldhash::HashMap;
use parking_lot::Mutex;
use redis::RedisResult;
use serde::Deserialize;

use crate::config::{ProxyPool, ProxyUrl};
use crate::observe::counted;
use crate::redis_server::Link;

const PERIOD: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listed {
    pub url: ProxyUrl,
    /// Whether it is known to carry https.
    pub https: bool,
}

/// The proxies on offer. A new `Arc` stands for a change.
#[derive(Clone, Default)]
pub struct Listing {
    /// `None` until the pool has been read.
    pub proxies: Option<Arc<[Listed]>>,
    /// Why the latest reading failed. The proxies are then those of the one before.
    pub outage: Option<Arc<str>>,
}

pub type Feed = Mutex<Listing>;

/// One reader for each pool, for as long as any spider holds its feed.
#[derive(Default)]
pub struct Pools(Mutex<HashMap<ProxyPool, Weak<Feed>>>);

impl Pools {
    pub(super) fn feed(&self, pool: &ProxyPool) -> Arc<Feed> {
        let mut feeds = self.0.lock();
        feeds.get(pool).and_then(Weak::upgrade).unwrap_or_else(|| {
            let feed = Arc::default();
            feeds.insert(pool.clone(), Arc::downgrade(&feed));
            tokio::spawn(follow(pool.clone(), Arc::downgrade(&feed)));
            feed
        })
    }
}

async fn follow(pool: ProxyPool, feed: Weak<Feed>) {
    let link = Link::new(pool.server.clone());
    loop {
        let read = read(&pool, &link).await;
        let Some(feed) = feed.upgrade() else { return };
        {
            let mut listing = feed.lock();
            listing.outage = read.as_ref().err().map(|error| error.to_string().into());
            if let Ok(Contents { proxies, .. }) = read
                && listing.proxies.as_deref() != Some(&proxies)
            {
                listing.proxies = Some(proxies.into());
            }
        }
        tokio::time::sleep(PERIOD).await;
    }
}

/// Reads a pool once, and says what it holds.
pub async fn describe_pool(pool: &ProxyPool) -> Result<String> {
    let Contents { proxies, unreadable } = read(pool, &Link::new(pool.server.clone())).await?;
    let (all, https) = (proxies.len(), proxies.iter().filter(|proxy| proxy.https).count());
    let noun = if all == 1 { "proxy" } else { "proxies" };
    let mut text = format!("the pool `{}` at {} holds {all} {noun}, {https} for https", pool.key, pool.server);
    if unreadable > 0 {
        text += &format!(", and {} that can't be read", counted(unreadable, "field"));
    }
    Ok(text)
}

#[derive(Default)]
struct Contents {
    proxies: Vec<Listed>,
    unreadable: i64,
}

async fn read(pool: &ProxyPool, link: &Link) -> Result<Contents> {
    scan(link, &pool.key)
        .await
        .map_err(|error| anyhow!("the pool `{}` at {} can't be read (`proxy.pool`): {error}", pool.key, pool.server))
}

async fn scan(link: &Link, key: &str) -> RedisResult<Contents> {
    let (mut contents, mut cursor) = (Contents::default(), 0);
    loop {
        let (next, fields): (u64, Vec<Vec<u8>>) =
            link.query(redis::cmd("HSCAN").arg(key).arg(cursor).arg("COUNT").arg(1000)).await?;
        for [field, value] in fields.as_chunks().0 {
            match entry(field, value) {
                Some(listed) => contents.proxies.push(listed),
                None => contents.unreadable += 1,
            }
        }
        cursor = next;
        if cursor == 0 {
            // HSCAN keeps no order, and may give a field twice.
            contents.proxies.sort();
            contents.proxies.dedup();
            return Ok(contents);
        }
    }
}

fn entry(field: &[u8], value: &[u8]) -> Option<Listed> {
    #[derive(Deserialize)]
    struct Facts {
        https: Option<bool>,
    }
    let Facts { https } = serde_json::from_slice(value).ok()?;
    Some(Listed { url: str::from_utf8(field).ok()?.parse().ok()?, https: https == Some(true) })
}
