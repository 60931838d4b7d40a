//! The Redis connections that the config names. Each call takes effect at once, and repeats if the page does.

mod values;

use std::time::Duration;

pub use self::values::{Argument, FromReply, Json, Reply, Value};
use crate::bindings::redis as host;
use crate::{Context, Error, Result, bail};

/// The connection of that name under `[redis]`.
pub fn redis(name: &str) -> Result<Redis> {
    let known = host::connections();
    if known.is_empty() {
        bail!("no Redis connection is named `{name}`; name one under [redis] in the spider's config");
    } else if !known.iter().any(|known| known == name) {
        bail!("no Redis connection is named `{name}`; the known ones are {}", known.join(", "));
    }
    Ok(Redis(name.to_owned()))
}

/// Each method sends the Redis command that it is named after.
#[derive(Debug, Clone)]
pub struct Redis(String);

impl Redis {
    /// Any command that the host allows: `command::<i64>("ZADD", &[&"ranks", &1.5, &url])`.
    pub fn command<T: FromReply>(&self, name: &str, arguments: &[&dyn Argument]) -> Result<T> {
        let arguments = arguments.iter().map(|argument| argument.to_bytes()).collect::<Result<Vec<_>>>()?;
        let reply = host::call(&self.0, name, &arguments).map_err(Error::msg)?;
        T::from_reply(reply).with_context(|| format!("the reply to {name} is not a {}", std::any::type_name::<T>()))
    }

    pub fn get<T: FromReply>(&self, key: impl Argument) -> Result<Option<T>> {
        self.command("GET", &[&key])
    }

    pub fn set(&self, key: impl Argument, value: impl Argument) -> Result<()> {
        self.command("SET", &[&key, &value])
    }

    /// Sets a value that expires.
    pub fn set_ex(&self, key: impl Argument, value: impl Argument, life: Duration) -> Result<()> {
        self.command("SET", &[&key, &value, &"PX", &milliseconds(life)])
    }

    /// Whether the key was free, and so is now set.
    pub fn set_nx(&self, key: impl Argument, value: impl Argument) -> Result<bool> {
        self.command("SETNX", &[&key, &value])
    }

    pub fn incr(&self, key: impl Argument, by: i64) -> Result<i64> {
        self.command("INCRBY", &[&key, &by])
    }

    /// Whether there was such a key.
    pub fn del(&self, key: impl Argument) -> Result<bool> {
        self.command("DEL", &[&key])
    }

    pub fn exists(&self, key: impl Argument) -> Result<bool> {
        self.command("EXISTS", &[&key])
    }

    /// Whether there is such a key.
    pub fn expire(&self, key: impl Argument, life: Duration) -> Result<bool> {
        self.command("PEXPIRE", &[&key, &milliseconds(life)])
    }

    /// `None` for a key that is missing or doesn't expire.
    pub fn ttl(&self, key: impl Argument) -> Result<Option<Duration>> {
        Ok(u64::try_from(self.command::<i64>("PTTL", &[&key])?).ok().map(Duration::from_millis))
    }

    pub fn hget<T: FromReply>(&self, key: impl Argument, field: impl Argument) -> Result<Option<T>> {
        self.command("HGET", &[&key, &field])
    }

    /// Whether the field is new.
    pub fn hset(&self, key: impl Argument, field: impl Argument, value: impl Argument) -> Result<bool> {
        self.command("HSET", &[&key, &field, &value])
    }

    pub fn hdel(&self, key: impl Argument, field: impl Argument) -> Result<bool> {
        self.command("HDEL", &[&key, &field])
    }

    pub fn hincr(&self, key: impl Argument, field: impl Argument, by: i64) -> Result<i64> {
        self.command("HINCRBY", &[&key, &field, &by])
    }

    /// `T` is a `HashMap` or a `BTreeMap`.
    pub fn hgetall<T: FromReply>(&self, key: impl Argument) -> Result<T> {
        self.command("HGETALL", &[&key])
    }

    /// Whether the member is new.
    pub fn sadd(&self, key: impl Argument, member: impl Argument) -> Result<bool> {
        self.command("SADD", &[&key, &member])
    }

    pub fn srem(&self, key: impl Argument, member: impl Argument) -> Result<bool> {
        self.command("SREM", &[&key, &member])
    }

    pub fn sismember(&self, key: impl Argument, member: impl Argument) -> Result<bool> {
        self.command("SISMEMBER", &[&key, &member])
    }

    pub fn smembers<T: FromReply>(&self, key: impl Argument) -> Result<Vec<T>> {
        self.command("SMEMBERS", &[&key])
    }

    /// Returns the list's new length.
    pub fn lpush(&self, key: impl Argument, value: impl Argument) -> Result<u64> {
        self.command("LPUSH", &[&key, &value])
    }

    /// Returns the list's new length.
    pub fn rpush(&self, key: impl Argument, value: impl Argument) -> Result<u64> {
        self.command("RPUSH", &[&key, &value])
    }

    pub fn lpop<T: FromReply>(&self, key: impl Argument) -> Result<Option<T>> {
        self.command("LPOP", &[&key])
    }

    pub fn rpop<T: FromReply>(&self, key: impl Argument) -> Result<Option<T>> {
        self.command("RPOP", &[&key])
    }

    /// Both ends are included, and -1 is the last.
    pub fn lrange<T: FromReply>(&self, key: impl Argument, first: i64, last: i64) -> Result<Vec<T>> {
        self.command("LRANGE", &[&key, &first, &last])
    }
}

/// Rounded up, because an expiry of 0 deletes the key or is refused.
fn milliseconds(life: Duration) -> u128 {
    life.as_nanos().div_ceil(1_000_000)
}
