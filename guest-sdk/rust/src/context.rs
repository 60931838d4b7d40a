//! Logs, the time, random bytes and the run: what a spider can ask of the host in any call.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::bindings::context;

/// Writes one entry to the named log channel. Entries stay when the call fails.
pub fn log(channel: &str, message: &str) {
    context::log(channel, message);
}

/// Formats an entry for a channel of your own: `log!("prices", "{title}: {price}")`.
#[macro_export]
macro_rules! log {
    ($channel:expr, $($message:tt)+) => { $crate::log($channel, &::std::format!($($message)+)) };
}

/// Formats an entry for the `info` channel.
#[macro_export]
macro_rules! info {
    ($($message:tt)+) => { $crate::log!("info", $($message)+) };
}

/// Formats an entry for the `errors` channel. The call goes on; `bail!` fails it.
#[macro_export]
macro_rules! error {
    ($($message:tt)+) => { $crate::log!("errors", $($message)+) };
}

/// The time, to the millisecond. `SystemTime::now` panics in a spider.
pub fn now() -> SystemTime {
    time(context::now())
}

/// Bytes from the operating system's random source.
pub fn random_bytes(length: u32) -> Vec<u8> {
    context::random(length)
}

/// The name of the session that this call belongs to. That of the default session is empty.
pub fn session() -> String {
    context::session()
}

/// The number of the current run, counted from 1.
pub fn run_id() -> u64 {
    context::run_id()
}

/// When the current run began.
pub fn run_start() -> SystemTime {
    time(context::run_start())
}

/// On Wasm, `SystemTime` can't hold a time before the epoch.
fn time(milliseconds: i64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(milliseconds.try_into().unwrap_or(0))
}
