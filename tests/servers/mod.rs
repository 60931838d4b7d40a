//! Real servers on loopback, for the end-to-end tests and for the host's own.

mod daemon;
mod database;
mod mariadb;
mod postgres;
mod redis;

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub use self::daemon::Daemon;
pub use self::database::{Database, Sqlite};
pub use self::mariadb::MariaDb;
pub use self::postgres::Postgres;
pub use self::redis::Redis;

/// Waits for something that is bound to happen.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !has_happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(3));
    }
}

/// A port that nothing listens on. It is below those that the kernel hands out and goes to no other test, so it is
/// still free when a server comes back to it.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || 10_000 + (std::process::id() % 97 * 200 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000;
    std::iter::repeat_with(|| next() as u16)
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}
