//! A key that others push start URLs to, as they do for scrapy-redis.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use redis::Script;

use super::node::Node;
use super::wire::pack;
use crate::store::{Entry, Failure};

static TAKE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("feed.lua")));

/// How many messages are taken at a time.
const BATCH: usize = 500;

pub struct Feed {
    node: Arc<Node>,
    keys: [String; 2],
}

impl Feed {
    pub(super) fn new(node: Arc<Node>, prefix: &str, spider: &str, key: &str) -> Self {
        // A cluster hashes a key's first {tag}, or else the whole key.
        let tag = key
            .split_once('{')
            .and_then(|(_, rest)| rest.split_once('}'))
            .map(|(tag, _)| tag)
            .filter(|tag| !tag.is_empty());
        let taken = format!("{prefix}:{{{}}}:taken:{spider}", tag.unwrap_or(key));
        Self { node, keys: [key.to_owned(), taken] }
    }

    /// Moves all messages into the store, through `read`. One that it refuses is kept as a failure.
    pub async fn drain(&self, read: impl Fn(&[u8]) -> (Entry, Option<Failure>)) -> Result<()> {
        let (key, mut done) = (&self.keys[0], Vec::new());
        loop {
            let batch = self.node.send::<Vec<Vec<u8>>>(TAKE.key(&self.keys[..]).arg(&done).arg(BATCH)).await;
            let batch = batch.with_context(|| format!("the key {key} can't be read"))?;
            let Some((number, messages)) = batch.split_first() else { return Ok(()) };
            push(&self.node, key, number, messages.iter().map(|message| read(message))).await?;
            done.clone_from(number);
        }
    }
}

/// `batch` is the number of a batch from the key `feed`, or else 0.
pub(super) async fn push(
    node: &Node,
    feed: &str,
    batch: &[u8],
    messages: impl Iterator<Item = (Entry, Option<Failure>)>,
) -> Result<()> {
    let mut call = node.control("push");
    call.arg(feed).arg(batch);
    for (entry, refusal) in messages {
        match refusal {
            None => call.arg(pack(&entry, &entry.task)).arg(""),
            Some(Failure { reason, message, task }) => call.arg(pack(&entry, &task)).arg(&*reason.label()).arg(message),
        };
    }
    node.send(&call).await
}
