//! Sends a spider's command, once, and words what went wrong without giving the server away.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::{ErrorKind, RedisError, RedisResult, Script, Value};

use super::policy::{Admitted, Size};
use crate::redis_server::{Link, RedisServer};
use crate::sandbox::imports::OVERHEAD;

/// The library reads a whole reply, however large, so the server has to hold back one that wouldn't fit.
static WEIGH: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("weigh.lua")));

/// The least `timeout` after which a server can be set to close an idle connection.
const IDLE: Duration = Duration::from_secs(1);

pub struct Connection {
    pub server: RedisServer,
    link: Link,
    last_used: Mutex<Option<Instant>>,
}

pub enum Fault {
    TooLarge,
    Redis(RedisError),
}

impl Connection {
    pub fn new(server: &RedisServer) -> Self {
        Self { server: server.clone(), link: Link::new(server.clone()), last_used: Mutex::default() }
    }

    pub async fn ping(&self) -> RedisResult<()> {
        self.link.query(&redis::cmd("PING")).await
    }

    /// `room` is the most that a reply of many values may weigh.
    pub async fn send(&self, command: &Admitted<'_>, room: usize) -> Result<Value, Fault> {
        // A command that fails can't be sent again, so a PING finds out whether the connection was closed meanwhile.
        let was_idle = self.last_used.lock().is_some_and(|used| used.elapsed() >= IDLE);
        if was_idle
            && let Err(error) = self.ping().await
            && error.is_timeout()
        {
            return Err(Fault::Redis(error));
        }
        let reply = match command.size {
            Size::Bounded => self.link.query(redis::cmd(command.name).arg(command.arguments)).await,
            Size::Unbounded => {
                let mut script = WEIGH.prepare_invoke();
                script.key(&command.keys).arg(room).arg(OVERHEAD).arg(command.name).arg(command.arguments);
                self.link.invoke(&script).await
            }
        };
        *self.last_used.lock() = Some(Instant::now());
        reply.map_err(|error| if error.code() == Some("TOOLARGE") { Fault::TooLarge } else { Fault::Redis(error) })
    }
}

/// The library's own messages, and some of a server's, quote addresses, user names and passwords.
pub fn explain(error: &RedisError) -> String {
    let detail = error.detail().unwrap_or_default();
    match error.code() {
        Some("ERR") if detail.starts_with("unknown command") => "the server doesn't have that command".into(),
        Some(code @ ("ERR" | "WRONGTYPE" | "CROSSSLOT" | "OOM" | "READONLY" | "LOADING")) => format!("{code} {detail}"),
        Some(code) => format!("the server refused it with {code}"),
        None if error.kind() == ErrorKind::AuthenticationFailed => "the server refused the credentials".into(),
        None if error.is_connection_refusal() => "the server is out of reach".into(),
        None => "the server is out of reach or didn't answer, and the command may or may not have run".into(),
    }
}
