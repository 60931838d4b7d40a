//! Sites to crawl, and projects to crawl them from.

mod authority;
mod daemon;
mod nginx;
mod project;
mod proxy;
mod redis;
mod site;

use std::time::{Duration, Instant};

pub use authority::Authority;
pub use nginx::Nginx;
pub use project::{Done, Project, Running, crawl};
pub use proxy::Proxy;
pub use redis::Redis;
pub use site::{Hit, Reply, Site, leaf, page, redirect, tree_page};

/// Waits for something that is bound to happen.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !has_happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(3));
    }
}

/// A port that nothing listens on.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The numbers below `count`, as the sorted titles of `Site::tree`.
pub fn numbers(count: usize) -> Vec<String> {
    let mut numbers: Vec<_> = (0..count).map(|number| number.to_string()).collect();
    numbers.sort();
    numbers
}
