//! The host's side of the WIT's `redis` interface. Unlike a call's other effects, these happen at once.

mod connection;
mod policy;

use std::collections::BTreeMap;

use redis::Value as Raw;
use tokio::runtime::Handle;
use wasmtime::bail;

use self::connection::{Connection, Fault, explain};
use super::call::Call;
use super::imports::{Handled, OVERHEAD, or_refuse};
use super::limiter::OutOfMemory;
use super::wit::silkpen::spider::redis::{Host, Reply, Value};
use crate::config::SpiderConfig;
use crate::document;
use crate::observe::shortened;

/// One spider's named connections.
pub struct Connections {
    named: BTreeMap<String, Connection>,
    runtime: Handle,
}

impl Connections {
    pub(super) fn new(config: &SpiderConfig, runtime: Handle) -> Self {
        let named = config.redis.iter().map(|(name, server)| (name.clone(), Connection::new(server)));
        Self { named: named.collect(), runtime }
    }

    /// Tries each connection. The error is for the operator, and names the servers.
    pub async fn check(&self) -> anyhow::Result<()> {
        let mut problems = Vec::new();
        for (name, connection) in &self.named {
            if let Err(error) = connection.ping().await {
                problems.push(format!("redis.{name}: {} can't be used: {error}", connection.server));
            }
        }
        anyhow::ensure!(problems.is_empty(), problems.join("\n"));
        Ok(())
    }

    fn find(&self, name: &str) -> Result<&Connection, String> {
        self.named.get(name).ok_or_else(|| {
            let known: Vec<_> = self.named.keys().map(String::as_str).collect();
            let advice = match known.is_empty() {
                true => "name one under [redis] in the spider's config".to_owned(),
                false => format!("the known ones are {}", known.join(", ")),
            };
            format!("no Redis connection is named `{}`; {advice}", shortened(name, 80))
        })
    }
}

impl Host for Call {
    fn connections(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.plugin.redis.named.keys().cloned().collect())
    }

    fn call(&mut self, name: String, command: String, arguments: Vec<Vec<u8>>) -> Handled<Reply> {
        self.occasion()?;
        self.produce(arguments.iter().map(|argument| argument.len() + OVERHEAD).sum())?;
        let (config, redis) = (&self.plugin.config, &self.plugin.redis);
        let connection = or_refuse!(redis.find(&name));
        let command = or_refuse!(policy::admit(config, &command, &arguments));
        if self.plugin.is_frozen() {
            bail!("it used the Redis connection `{name}`, and fixtures are replayed offline. Use `silkpen try`");
        }

        let room = self.allowance.room();
        let sent = async { tokio::time::timeout_at(self.deadline.into(), connection.send(&command, room)).await };
        let too_large = || format!("{} for the reply to {}", OutOfMemory(config.limits.memory), command.name);
        let raw = match redis.runtime.block_on(sent).map_err(|_| document::Error::OutOfTime)? {
            Ok(raw) => raw,
            Err(Fault::TooLarge) => bail!(too_large()),
            Err(Fault::Redis(error)) => {
                let why = explain(&error);
                return Ok(Err(format!("{} on `{name}` failed: {}", command.name, config.secrets.hide(&why))));
            }
        };
        let reply = reply(raw);
        if weight(&reply) > room {
            bail!(too_large());
        }
        Ok(Ok(reply))
    }
}

fn reply(raw: Raw) -> Reply {
    let is_list = matches!(raw, Raw::Array(_) | Raw::Set(_) | Raw::Map(_));
    let mut values = Vec::new();
    flatten(raw, &mut values);
    if is_list { Reply::Many(values) } else { Reply::One(values.pop().unwrap_or(Value::Nil)) }
}

/// A URL can ask for RESP3, whose types become what RESP2 would have sent.
fn flatten(raw: Raw, values: &mut Vec<Value>) {
    match raw {
        Raw::Array(items) | Raw::Set(items) => items.into_iter().for_each(|item| flatten(item, values)),
        Raw::Map(pairs) => pairs.into_iter().flat_map(<[_; 2]>::from).for_each(|item| flatten(item, values)),
        Raw::Int(number) => values.push(Value::Integer(number)),
        Raw::Boolean(flag) => values.push(Value::Integer(flag.into())),
        Raw::BulkString(bytes) => values.push(Value::Bytes(bytes)),
        Raw::SimpleString(text) => values.push(Value::Bytes(text.into())),
        Raw::Double(number) => values.push(Value::Bytes(number.to_string().into())),
        Raw::Okay => values.push(Value::Bytes("OK".into())),
        _ => values.push(Value::Nil),
    }
}

fn weight(reply: &Reply) -> usize {
    let weight = |value: &Value| OVERHEAD + if let Value::Bytes(bytes) = value { bytes.len() } else { 0 };
    match reply {
        Reply::One(value) => weight(value),
        Reply::Many(values) => values.iter().map(weight).sum(),
    }
}
