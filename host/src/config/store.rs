//! The `[store]` keys that put a spider on Redis.

use super::reader::Reader;
use super::values::Parsed;
use crate::redis_server::RedisServer;

pub const DEFAULT_PREFIX: &str = "silkpen";

/// Where in Redis a spider's store is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RedisHome {
    pub server: RedisServer,
    /// Each key begins with this and a colon.
    pub prefix: String,
}

pub fn read(reader: &Reader<'_>) -> Option<RedisHome> {
    let prefix = reader.optional("store.prefix", prefix).unwrap_or_else(|| DEFAULT_PREFIX.to_owned());
    reader.optional("store.redis", str::parse).map(|server| RedisHome { server, prefix })
}

fn prefix(text: &str) -> Parsed<String> {
    let text = text.trim().trim_end_matches(':');
    if text.is_empty() || text.contains(['{', '}']) {
        return Err("must be a name without braces, which would choose a cluster's slot".into());
    }
    Ok(text.to_owned())
}
