//! The `[redis]` table, and the keys that a spider must leave alone on any server.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::RwLock;

use super::reader::Reader;
use super::spider::Draft;
use super::tree::{Node, Value, join};
use super::{ProxySource, Proxying, SpiderConfig, proxy};
use crate::redis_server::RedisServer;

/// The keys that have an owner in a project, beside those that have one by default. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct ReservedKeys(Arc<RwLock<BTreeSet<Claim>>>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    StorePrefix(String),
    Pool(String),
    Feed(String),
}

impl ReservedKeys {
    pub fn claims(&self) -> impl Deref<Target = BTreeSet<Claim>> {
        self.0.read()
    }

    /// Takes in what the config reserves, and has it share these, so that a running spider heeds a later one's keys.
    pub fn adopt(&self, config: &mut SpiderConfig) {
        let claims = std::mem::replace(&mut config.reserved_keys, self.clone()).claims().clone();
        self.0.write().extend(claims);
    }
}

pub fn read(reader: &Reader<'_>) -> BTreeMap<String, RedisServer> {
    let server =
        |(name, node): (&String, _)| Some((name.clone(), reader.parse(&join("redis", name), node, str::parse)?));
    reader.entries("redis").filter_map(server).collect()
}

/// Blanks the credentials in what messages and `check` quote, even where the text is no URL.
pub fn mask(tree: &mut Node) {
    for (_, node) in tree.get_mut("redis").and_then(Node::table_mut).into_iter().flatten() {
        if let Value::Text { written, .. } = &mut node.value {
            *written = proxy::masked(written);
        }
    }
}

/// Tells each spider of the keys that all of them have claimed.
pub fn reserve_keys(drafts: &mut [Draft]) {
    let reserved = ReservedKeys::default();
    for Draft { config, .. } in drafts {
        let mut claims = reserved.0.write();
        let homes = config.store.iter().chain(&config.shared_store);
        claims.extend(homes.map(|home| Claim::StorePrefix(home.prefix.clone())));
        claims.insert(Claim::Feed(config.feed.key.clone()));
        if let Some(Proxying { source: ProxySource::Pool(pool), .. }) = &config.proxy {
            claims.insert(Claim::Pool(pool.key.clone()));
        }
        config.reserved_keys = reserved.clone();
    }
}
