//! Whether a server is fit to hold a crawl. It is asked by INFO, since hosted ones often disable CONFIG.

use anyhow::{Result, anyhow, bail};
use redis::InfoDict;

use super::Link;
use super::server::Topology;
use crate::config::RedisHome;

/// What is amiss with the server that holds a spider's store. It is an error if that can't be used at all.
pub async fn warnings(RedisHome { server, prefix }: &RedisHome, spider: &str) -> Result<Vec<String>> {
    let key = format!("{prefix}:{{{spider}}}");
    let info: InfoDict = match Link::new(server.clone()).query_beside(&key, &redis::cmd("INFO")).await {
        Err(error) if error.code() == Some("NOPERM") => {
            return Ok(vec![format!("Redis at {server} refuses INFO, so its eviction and persistence are unchecked")]);
        }
        answer => answer.map_err(|error| anyhow!("the store at {server} can't be used (`store.redis`): {error}"))?,
    };
    let fact = |name| info.get::<String>(name).unwrap_or_default();
    // Valkey calls the field `server_mode`.
    let mode = fact("redis_mode") + &fact("server_mode");
    if server.0.topology == Topology::Single && matches!(&*mode, "cluster" | "sentinel") {
        bail!("Redis at {server} runs in {mode} mode; begin its URL with redis+{mode}:// (`store.redis`)");
    }

    let mut faults = Vec::new();
    let policy = fact("maxmemory_policy");
    if !matches!(&*policy, "" | "noeviction") {
        faults.push(format!(
            "evicts keys when it is full ({policy}), which loses work; set `maxmemory-policy noeviction`"
        ));
    }
    if fact("aof_enabled") == "0" {
        faults.push("keeps no append-only file, so a restart loses work; set `appendonly yes`".into());
    }
    if fact("role") == "slave" {
        faults.push("is a replica, so work waits until it is promoted; name its master".into());
    }
    // Valkey gives 7.2.4 here.
    let version = fact("redis_version");
    if version.split('.').next().and_then(|major| major.parse::<u32>().ok()).is_some_and(|major| major < 7) {
        faults.push(format!("is version {version}; Silkpen needs Redis 7 or later, or Valkey"));
    }
    Ok(faults.into_iter().map(|fault| format!("Redis at {server} {fault}")).collect())
}
