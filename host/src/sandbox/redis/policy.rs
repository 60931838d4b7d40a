//! Which Redis commands a spider may send, and on which keys.

use crate::config::{Claim, DEFAULT_PREFIX, SpiderConfig};
use crate::observe::shortened;

/// Where a command's keys are among its arguments.
#[derive(Clone, Copy)]
enum Keys {
    First,
    FirstTwo,
    All,
    /// Each is followed by its value.
    EveryOther,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    /// The reply is one value, or a number for each argument.
    Bounded,
    Unbounded,
}

const COMMANDS: [(Keys, Size, &str); 6] = [
    (
        Keys::First,
        Size::Bounded,
        "TYPE EXPIRE PEXPIRE EXPIREAT PEXPIREAT EXPIRETIME PEXPIRETIME TTL PTTL PERSIST \
         GET SET SETNX SETEX PSETEX GETSET GETDEL GETEX GETRANGE APPEND STRLEN INCR INCRBY INCRBYFLOAT DECR DECRBY \
         HGET HSET HMSET HSETNX HDEL HEXISTS HLEN HSTRLEN HINCRBY HINCRBYFLOAT \
         SADD SREM SCARD SISMEMBER SMISMEMBER \
         LPUSH RPUSH LPUSHX RPUSHX LLEN LINDEX LINSERT LSET LREM LTRIM \
         ZADD ZREM ZCARD ZCOUNT ZSCORE ZMSCORE ZINCRBY ZRANK ZREVRANK ZREMRANGEBYRANK ZREMRANGEBYSCORE",
    ),
    (
        Keys::First,
        Size::Unbounded,
        "HMGET HGETALL HKEYS HVALS HSCAN HRANDFIELD SMEMBERS SPOP SSCAN SRANDMEMBER LPOP RPOP LRANGE LPOS \
         ZRANGE ZREVRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE ZPOPMIN ZPOPMAX ZSCAN",
    ),
    (Keys::FirstTwo, Size::Bounded, "RENAME RENAMENX SMOVE LMOVE RPOPLPUSH"),
    (Keys::All, Size::Bounded, "DEL UNLINK EXISTS SINTERSTORE SUNIONSTORE SDIFFSTORE"),
    (Keys::All, Size::Unbounded, "MGET SINTER SUNION SDIFF"),
    (Keys::EveryOther, Size::Bounded, "MSET MSETNX"),
];

/// Redis's Lua can pass just under 8,000 arguments to a command.
const MOST_WEIGHED_ARGUMENTS: usize = 7000;

const FEED_SUFFIX: &[u8] = b":start_urls";

/// A command that the spider may send.
pub struct Admitted<'a> {
    pub name: &'static str,
    pub arguments: &'a [Vec<u8>],
    pub keys: Vec<&'a [u8]>,
    pub size: Size,
}

pub fn admit<'a>(config: &SpiderConfig, command: &str, arguments: &'a [Vec<u8>]) -> Result<Admitted<'a>, String> {
    let row = COMMANDS.iter().find_map(|(keys, size, names)| {
        Some((*keys, *size, names.split(' ').find(|name| name.eq_ignore_ascii_case(command))?))
    });
    let Some((keys, size, name)) = row else {
        return Err(format!(
            "a spider can't send `{}` to Redis; docs/state.md lists the commands that it can",
            shortened(command, 80)
        ));
    };
    let (count, step) = match keys {
        Keys::First => (1, 1),
        Keys::FirstTwo => (2, 1),
        Keys::All => (usize::MAX, 1),
        Keys::EveryOther => (usize::MAX, 2),
    };
    let keys: Vec<_> = arguments.iter().step_by(step).take(count).map(Vec::as_slice).collect();
    if let Some((key, owner)) = keys.iter().find_map(|key| Some((key, owner(config, key)?))) {
        let key = String::from_utf8_lossy(key);
        return Err(format!("a spider can't touch the Redis key `{}`, which is {owner}", shortened(&key, 200)));
    }
    if keys.is_empty() {
        return Err(format!("{name} needs a key"));
    }
    if size == Size::Unbounded && arguments.len() > MOST_WEIGHED_ARGUMENTS {
        return Err(format!("{name} takes up to {MOST_WEIGHED_ARGUMENTS} arguments; send it in parts"));
    }
    // A negative count has the server repeat members for as long as it says.
    if matches!(name, "SRANDMEMBER" | "HRANDFIELD") && arguments.get(1).is_some_and(|count| count.starts_with(b"-")) {
        return Err(format!("a spider can't give {name} a negative count"));
    }
    Ok(Admitted { name, arguments, keys, size })
}

/// Whose the key is, unless the spider may use it. Two URLs can lead to one server, so the server isn't asked about.
fn owner(config: &SpiderConfig, key: &[u8]) -> Option<&'static str> {
    const STORE: &str = "one of Silkpen's own";
    const POOL: &str = "a proxy pool";
    const FEED: &str = "for another spider's start URLs";
    let is_under = |prefix: &str| key.strip_prefix(prefix.as_bytes()).is_some_and(|rest| rest.starts_with(b":"));
    let is = |name: &str| name.as_bytes() == key;
    let is_own_feed = is(&config.feed.key);
    let claimed = config.reserved_keys.claims().iter().find_map(|claim| match claim {
        Claim::StorePrefix(prefix) => is_under(prefix).then_some(STORE),
        Claim::Pool(pool) => is(pool).then_some(POOL),
        Claim::Feed(feed) => (is(feed) && !is_own_feed).then_some(FEED),
    });
    let is_foreign = !is_own_feed && key.strip_suffix(FEED_SUFFIX).is_some_and(|name| name != config.name.as_bytes());
    claimed
        .or(is_under(DEFAULT_PREFIX).then_some(STORE))
        .or(is("use_proxy").then_some(POOL))
        .or(is_foreign.then_some(FEED))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::config::standalone;
    use crate::servers::Redis;

    fn names() -> impl Iterator<Item = &'static str> {
        COMMANDS.iter().flat_map(|(_, _, names)| names.split(' '))
    }

    #[test]
    fn the_keys_that_are_checked_are_those_that_redis_says_a_command_has() {
        type Info = (String, i64, Vec<String>, i64, i64, usize, Vec<String>, redis::Value, redis::Value, redis::Value);
        let (redis, config) = (Redis::start(), standalone("s", toml::Table::new(), &[]).unwrap());
        let arguments: Vec<_> = (1..=6).map(|place| vec![place]).collect();
        for name in names() {
            let info: Vec<redis::Value> = redis.call(&["COMMAND", "INFO", name]);
            let (_, _, flags, first, last, step, groups, ..): Info = redis::from_redis_value_ref(&info[0]).unwrap();
            let expected: Vec<_> = (first..=if last < 0 { 7 + last } else { last }).step_by(step).collect();
            let admitted = admit(&config, &name.to_lowercase(), &arguments).unwrap();
            assert_eq!(admitted.keys.iter().map(|key| i64::from(key[0])).collect::<Vec<_>>(), expected, "{name}");
            let risks = ["movablekeys", "@admin", "@dangerous", "@blocking", "@scripting"];
            assert!(!flags.iter().chain(&groups).any(|word| risks.contains(&word.as_str())), "{name}");
        }
    }

    #[test]
    fn the_manual_lists_exactly_the_commands_that_are_allowed() {
        let manual = include_str!("../../../../docs/state.md");
        let table = manual.split("| For | Commands |").nth(1).unwrap().split("\n\n").next().unwrap();
        let listed: BTreeSet<_> = table.split('`').skip(1).step_by(2).flat_map(|names| names.split(' ')).collect();
        assert_eq!(listed, names().collect());
    }
}
