//! Real servers on loopback, for the end-to-end tests and for the host's own.

mod daemon;
mod database;
mod mariadb;
mod postgres;
mod redis;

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

/// A port that nothing listens on.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
