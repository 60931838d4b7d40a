//! Files and `--set` flags in, one checked and immutable config per spider out.
//!
//! To add a key, read it in `spider.rs`, give its default in `defaults.toml` and describe it in `docs/config.md`.

mod authorities;
mod claims;
mod environment;
mod file_pattern;
mod headers;
mod hosts;
mod kafka;
mod layers;
mod model;
mod outputs;
mod project;
mod proxy;
mod reader;
mod redis;
mod report;
mod schedule;
mod secrets;
mod source;
mod spider;
mod sql;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod values;

use std::path::Path;

pub use file_pattern::FilePattern;
pub use headers::is_secret_name;
pub use kafka::Kafka;
pub use layers::Override;
pub use model::*;
pub use project::Project;
pub use proxy::{ProxyPool, ProxyProtocol, ProxySource, ProxyUrl, Proxying};
pub use redis::{Claim, ReservedKeys};
pub use schedule::{Feeding, Schedule};
pub use secrets::{HIDDEN, Secrets};
pub use source::{Overlap, RowSource};
pub use spider::check_name;
pub use sql::SqlTable;
pub use store::{DEFAULT_PREFIX, RedisHome};
pub(crate) use values::path;

use tree::{Node, Origin};

/// Bad usage or bad config, with one problem on each line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// The config of a spider that has no project. `table` is taken literally, and paths start at the current folder.
pub fn standalone(name: &str, table: toml::Table, overrides: &[Override]) -> Result<SpiderConfig, Usage> {
    check_name(name)?;
    let tree = layers::stack([Node::new(table.into(), &Origin::CommandLine)], overrides);
    let mut drafts = [spider::read(name, tree, Path::new(""), &environment::process)];
    claims::refuse_shared_files(&mut drafts);
    let [draft] = drafts;
    draft.finish()
}
