//! A Redis server that the config names, and connections to it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, FromRedisValue, RedisError, RedisResult, ScriptInvocation};
use url::Url;

/// For connecting and for each answer. The library's own half second fails a server that is merely busy or far away.
const TIMEOUT: Duration = Duration::from_secs(5);

/// It prints without its credentials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RedisServer(Url);

impl RedisServer {
    /// The connection doesn't mend itself: after an error, open another.
    pub async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)).set_response_timeout(Some(TIMEOUT));
        Client::open(self.0.as_str())?.get_multiplexed_async_connection_with_config(&config).await
    }
}

/// A connection that is opened when it is first used, and again after it has failed.
pub struct Link {
    server: RedisServer,
    connection: tokio::sync::Mutex<Option<MultiplexedConnection>>,
}

impl Link {
    pub fn new(server: RedisServer) -> Self {
        Self { server, connection: tokio::sync::Mutex::default() }
    }

    /// Makes one attempt. After an error that [`is_transient`], the script may or may not have run.
    pub async fn invoke<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> RedisResult<T> {
        self.attempt(async |connection| script.invoke_async(connection).await).await
    }

    /// Makes one attempt, as [`Link::invoke`] does.
    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        self.attempt(async |connection| command.query_async(connection).await).await
    }

    async fn attempt<T>(&self, ask: impl AsyncFnOnce(&mut MultiplexedConnection) -> RedisResult<T>) -> RedisResult<T> {
        let mut connection = match &mut *self.connection.lock().await {
            Some(connection) => connection.clone(),
            closed => closed.insert(self.server.connect().await?).clone(),
        };
        let answer = ask(&mut connection).await;
        if answer.as_ref().is_err_and(is_transient) {
            *self.connection.lock().await = None;
        }
        answer
    }
}

/// Whether the same call may work later, with no one changing the config.
pub fn is_transient(error: &RedisError) -> bool {
    const CODES: [&str; 8] = ["LOADING", "BUSY", "READONLY", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "OOM", "MISCONF"];
    error.is_io_error() || error.code().is_some_and(|code| CODES.contains(&code))
}

impl FromStr for RedisServer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The fragment `#insecure` would ask the library not to verify TLS.
        let is_plain = |url: &Url| matches!(url.scheme(), "redis" | "rediss") && url.fragment().is_none();
        let url = Url::parse(text.trim()).ok().filter(|url| is_plain(url) && Client::open(url.as_str()).is_ok());
        url.map(Self).ok_or_else(|| {
            "is not a Redis URL; write one such as \"redis://localhost:6379/0\", or rediss:// for TLS, \
             and percent-encode any / ? or # in its password"
                .into()
        })
    }
}

impl fmt::Display for RedisServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.0.scheme(), &self.0[url::Position::BeforeHost..url::Position::AfterPath])
    }
}

impl fmt::Debug for RedisServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
