//! Sites to crawl, and projects to crawl them from.

mod authority;
#[path = "../servers/kafka.rs"]
mod kafka;
mod nginx;
mod project;
mod proxy;
mod site;

pub use crate::servers::{Daemon, Redis, eventually, free_port};
pub use authority::Authority;
pub use kafka::{Kafka, Record};
pub use nginx::Nginx;
pub use project::{Done, Project, Running, crawl, demo_site};
pub use proxy::Proxy;
pub use site::{Hit, Reply, Site, leaf, page, redirect, tree_page};

/// The numbers below `count`, as the sorted titles of `Site::tree`.
pub fn numbers(count: usize) -> Vec<String> {
    let mut numbers: Vec<_> = (0..count).map(|number| number.to_string()).collect();
    numbers.sort();
    numbers
}
