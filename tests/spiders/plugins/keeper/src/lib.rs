//! Uses its saved state and its Redis connections in the way that `settings.does` names.

use std::collections::BTreeMap;
use std::time::Duration;

use silkpen_sdk::prelude::*;
use silkpen_sdk::{Argument, RedisValue, Reply};

#[derive(Deserialize)]
struct Keeper {
    does: String,
}

#[derive(Item)]
struct Got {
    title: String,
}

#[spider]
impl Keeper {
    fn prepare(&self, attempt: &mut Attempt) -> Result<()> {
        if self.does == "sign" {
            attempt.set_header("X-Count", state::get::<i64>("count")?.unwrap_or(0));
        }
        Ok(())
    }

    fn parse(&self, page: &Page) -> Result<()> {
        let title: String = page.first("title")?;
        match self.does.as_str() {
            "count" | "sign" => {
                emit(Got { title: (state::increment("count", 1)? - 1).to_string() })?;
                ensure!(title != "bad", "a bad page");
            }
            "types" => types()?,
            "hoard" => {
                state::contains("0");
                state::set(&title, &"x".repeat(if title == "0" { 2000 } else { 1000 }))?;
                emit(Got { title })?;
            }
            "overwrite" => state::set("only", &"x".repeat(3000))?,
            "typed" => typed()?,
            _ => page.all::<String>("p")?.iter().try_for_each(|line| send(line))?,
        }
        page.follow_all("a", Self::parse)
    }
}

fn types() -> Result<()> {
    let names = state::update("names", |names: &mut Vec<String>| names.push("丝".into()))?;
    let was_there = state::contains("gone");
    state::set("gone", &1)?;
    state::remove("gone");
    let wrong = state::get::<u32>("names").unwrap_err();
    emit(Got { title: format!("{names:?} {was_there} {:?} {wrong}", state::get::<u32>("gone")?) })
}

fn typed() -> Result<()> {
    let (business, minute) = (redis("business")?, Duration::from_secs(60));
    business.set_ex("text", "丝 绸", minute)?;
    assert_eq!(business.get::<String>("text")?.unwrap(), "丝 绸");
    assert!(business.get::<u32>("text").is_err() && business.get::<String>("none")?.is_none());
    assert!(business.ttl("text")?.is_some_and(|left| left <= minute) && !business.set_nx("text", 1)?);
    business.set("bytes", vec![0xff, 0])?;
    assert!(matches!(business.get("bytes")?, Some(RedisValue::Bytes(bytes)) if bytes == [0xff, 0]));
    assert!(business.del("bytes")? && !business.exists("bytes")?);
    assert!(business.hset("hash", "a", 1.5)? && business.hincr("hash", "b", 2)? == 2);
    assert_eq!(business.hgetall::<BTreeMap<String, f64>>("hash")?, [("a".into(), 1.5), ("b".into(), 2.0)].into());
    assert_eq!(business.command::<Vec<Option<u32>>>("HMGET", &[&"hash", &"none", &"b"])?, [None, Some(2)]);
    assert!(business.hdel("hash", "a")? && business.hget::<f64>("hash", "a")?.is_none());
    assert!(business.sadd("set", 7)? && business.sismember("set", 7)? && business.smembers::<u32>("set")? == [7]);
    assert!(business.expire("set", minute)? && business.srem("set", 7)?);
    assert_eq!((business.rpush("list", Json([2]))?, business.lpush("list", Json([1]))?), (1, 2));
    assert_eq!(business.lrange::<String>("list", 0, -1)?, ["[1]", "[2]"]);
    assert_eq!((business.lpop("list")?, business.rpop("list")?), (Some(Json([1])), Some(Json([2]))));
    assert_eq!(business.lpop::<String>("list")?, None);
    emit(Got { title: redis("common")?.incr("count", 5)?.to_string() })
}

/// The line is a connection's name, a command and its arguments.
fn send(line: &str) -> Result<()> {
    let words: Vec<_> = line.split(' ').collect();
    let arguments: Vec<_> = words[2..].iter().map(|word| word as &dyn Argument).collect();
    let show = |value| match value {
        RedisValue::Nil => "nil".to_owned(),
        RedisValue::Integer(number) => number.to_string(),
        RedisValue::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
    };
    let title = match redis(words[0]).and_then(|redis| redis.command(words[1], &arguments)) {
        Ok(Reply::One(value)) => show(value),
        Ok(Reply::Many(values)) => values.into_iter().map(show).collect::<Vec<_>>().join(","),
        Err(error) => format!("{error:#}"),
    };
    emit(Got { title })
}
