//! Sites to crawl, and projects to crawl them from.

mod authority;
mod fleet;
#[path = "../servers/kafka.rs"]
mod kafka;
mod manual;
mod nginx;
mod project;
mod proxy;
mod site;

pub use crate::servers::{Daemon, Redis, eventually, free_port};
pub use authority::Authority;
pub use fleet::{Fleet, on_both_stores};
pub use kafka::{Kafka, Record};
pub use manual::{blocks, fenced};
pub use nginx::Nginx;
pub use project::{Done, Project, Running, crawl, demo_site, once};
pub use proxy::Proxy;
pub use site::{Hit, Reply, Site, leaf, page, redirect, tree_page};

/// The numbers below `count`, as the sorted titles of `Site::tree`.
pub fn numbers(count: usize) -> Vec<String> {
    let mut numbers: Vec<_> = (0..count).map(|number| number.to_string()).collect();
    numbers.sort();
    numbers
}
