//! A Redis that the config names, be it one server, a master under Sentinel or a cluster, and calls to it.
//!
//! The library's own cluster client resends commands that may have run, and loads a script on every master, dead
//! ones too. So calls are routed here, over plain connections.

mod connections;
mod fitness;
mod layout;
mod link;
mod server;

use std::io;

use redis::RedisError;

pub use self::fitness::warnings;
pub use self::link::Link;
pub use self::server::RedisServer;

/// Whether the same call may work later, with no one changing the config.
pub fn is_transient(error: &RedisError) -> bool {
    const CODES: &str = "LOADING BUSY READONLY MASTERDOWN CLUSTERDOWN TRYAGAIN OOM MISCONF NOREPLICAS NOSCRIPT";
    // These come with no code of their own.
    const PHRASES: [&str; 4] =
        ["max number of clients", "is busy running", "is loading the dataset", "cluster is down"];
    error.is_io_error()
        || error.code().is_some_and(|code| CODES.split(' ').any(|known| known == code))
        || error.detail().is_some_and(|detail| PHRASES.iter().any(|phrase| detail.contains(phrase)))
}

fn outage(why: String) -> RedisError {
    io::Error::other(why).into()
}

fn misconfigured(what: &'static str, detail: String) -> RedisError {
    (redis::ErrorKind::InvalidClientConfig, what, detail).into()
}
