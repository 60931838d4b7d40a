//! Calls to whichever server is the master of their keys.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::ConnectionLike;
use redis::{Arg, Cmd, FromRedisValue, Pipeline, RedisFuture, RedisResult, ScriptInvocation, Value};
use tokio::time::{Instant, sleep};

use super::connections::{Connections, Peer};
use super::layout::Layout;
use super::server::{Address, Topology};
use super::{RedisServer, is_transient, misconfigured, outage};

/// For connecting and answering. Each call that runs out of time doubles it for those that begin soon after, so that
/// a large call or a slow server gets through in the end.
const TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(640);
const LENIENCE: Duration = Duration::from_secs(60);

/// How often the layout is looked at while a call waits, and always under Sentinel, where a deposed master goes on
/// taking writes that it will throw away.
const WATCH: Duration = Duration::from_secs(1);
const REDIRECTS: usize = 5;

/// It connects when it is first used, and again after a failure.
pub struct Link {
    connections: Arc<Connections>,
    /// The layout, and the time until which it needs no second look.
    layout: tokio::sync::Mutex<Option<(Arc<Layout>, Instant)>>,
    has_failed: AtomicBool,
    /// A longer timeout, and until when it applies.
    lenience: Mutex<(Duration, Instant)>,
}

impl Link {
    pub fn new(server: RedisServer) -> Self {
        Self {
            connections: Arc::new(Connections::new(server)),
            layout: tokio::sync::Mutex::default(),
            has_failed: AtomicBool::new(false),
            lenience: Mutex::new((TIMEOUT, Instant::now())),
        }
    }

    /// Makes one attempt. After an error that [`is_transient`], the script may or may not have run.
    pub async fn invoke<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> RedisResult<T> {
        script.invoke_async(&mut Attempt { link: self, address: None }).await
    }

    /// Makes one attempt, as [`Link::invoke`] does. A cluster's master is chosen by the first argument.
    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        command.query_async(&mut Attempt { link: self, address: None }).await
    }

    /// Sends a command that has no key to the master of `key`.
    pub(super) async fn query_beside<T: FromRedisValue>(&self, key: &str, command: &Cmd) -> RedisResult<T> {
        let address = self.layout(false).await?.master(key.as_bytes())?.clone();
        command.query_async(&mut Attempt { link: self, address: Some(address) }).await
    }

    fn topology(&self) -> &Topology {
        &self.connections.server.0.topology
    }

    async fn layout(&self, is_waiting: bool) -> RedisResult<Arc<Layout>> {
        let asked = Instant::now();
        let mut known = self.layout.lock().await;
        let is_watched = is_waiting || matches!(self.topology(), Topology::Sentinel { .. });
        let has_failed = self.has_failed.swap(false, Ordering::Relaxed);
        if let Some((layout, until)) = &*known
            && !(has_failed || is_watched && *until <= asked)
        {
            return Ok(layout.clone());
        }
        let old = known.as_ref().map(|(layout, _)| layout.clone());
        if old.is_none() && asked.elapsed() > WATCH {
            return Err(outage("none of its servers answers".into()));
        }
        let (layout, rest) = match Box::pin(Layout::discover(&self.connections, old.as_deref())).await {
            Ok(layout) => (Arc::new(layout), WATCH),
            // The master may well outlive its sentinels, and then little time should go on asking them.
            Err(error) => (old.ok_or(error)?, WATCH + asked.elapsed() * 10),
        };
        *known = Some((layout.clone(), Instant::now() + rest));
        Ok(layout)
    }

    async fn send(&self, address: &Address, command: &Cmd, is_asking: bool) -> RedisResult<Value> {
        let (longer, until) = *self.lenience.lock();
        let timeout = if Instant::now() < until { longer } else { TIMEOUT };
        let answer = async {
            let mut connection = self.connections.get(address, Peer::Data).await?;
            if !is_asking {
                return connection.send_packed_command(command).await?.extract_error();
            }
            let mut both = redis::pipe();
            both.cmd("ASKING").add_command(command.clone());
            connection.send_packed_commands(&both, 1, 1).await?.pop().unwrap_or(Value::Nil).extract_error()
        };
        let answer = tokio::select! {
            biased;
            answer = answer => answer,
            () = self.deposed(address) => Err(outage(format!("{address} is no longer the master"))),
            () = sleep(timeout) => {
                *self.lenience.lock() = ((timeout * 2).min(LONGEST_TIMEOUT), Instant::now() + LENIENCE);
                Err(outage(format!("{address} gave no answer in {} s", timeout.as_secs())))
            }
        };
        if answer.as_ref().is_err_and(|error| is_transient(error) && error.code() != Some("NOSCRIPT")) {
            self.connections.close(address);
            self.has_failed.store(true, Ordering::Relaxed);
        }
        answer
    }

    async fn deposed(&self, address: &Address) {
        loop {
            sleep(WATCH).await;
            if self.layout(true).await.is_ok_and(|layout| !layout.has_master(address)) {
                return;
            }
        }
    }
}

/// The commands of one call. They go to one server, so a script is loaded just where it was found missing.
struct Attempt<'a> {
    link: &'a Link,
    address: Option<Address>,
}

impl Attempt<'_> {
    /// A command that is redirected has not run, so it alone is sent again.
    async fn route(&mut self, command: &Cmd) -> RedisResult<Value> {
        let link = self.link;
        let address = match &mut self.address {
            Some(address) => address,
            unknown => {
                let master = link.layout(false).await?.master(key(command)).cloned();
                unknown.insert(master.inspect_err(|_| link.has_failed.store(true, Ordering::Relaxed))?)
            }
        };
        let mut is_asking = false;
        for _ in 0..REDIRECTS {
            let answer = link.send(address, command, is_asking).await;
            let Err(error) = &answer else { return answer };
            let Some((host, port)) = error.redirect_node().and_then(|(to, _)| to.rsplit_once(':')) else {
                return answer;
            };
            if *link.topology() != Topology::Cluster {
                return Err(misconfigured("it is part of a cluster", "begin its URL with redis+cluster://".into()));
            }
            let Ok(port) = port.parse() else { return answer };
            *address = address.neighbour(host, port);
            is_asking = error.code() == Some("ASK");
            link.has_failed.fetch_or(!is_asking, Ordering::Relaxed);
        }
        Err(outage("the cluster's nodes disagree on who has the key".into()))
    }
}

fn key(command: &Cmd) -> &[u8] {
    let word = |at| match command.args_iter().nth(at) {
        Some(Arg::Simple(word)) => word,
        _ => &[],
    };
    word(if word(0).starts_with(b"EVAL") { 3 } else { 1 })
}

impl ConnectionLike for Attempt<'_> {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(self.route(command))
    }

    fn req_packed_commands<'a>(&'a mut self, _: &'a Pipeline, _: usize, _: usize) -> RedisFuture<'a, Vec<Value>> {
        unreachable!("a link offers no pipelines")
    }

    fn get_db(&self) -> i64 {
        self.link.connections.server.0.db.into()
    }
}
