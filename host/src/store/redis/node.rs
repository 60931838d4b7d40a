//! This host as one of a spider's nodes: its name, its heartbeat, and its patience with an outage.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use redis::{FromRedisValue, RedisError, Script, ScriptInvocation};

use crate::redis_server::{Link, RedisServer, is_transient};

/// A node that is silent for this long is taken for dead, and its leases and outputs pass to the others.
const LIFETIME: Duration = Duration::from_secs(12);
const BEATS_PER_LIFETIME: u32 = 4;
const RETRY: Duration = Duration::from_millis(250);

/// In the order in which `prelude.lua` names them.
const KEYS: &str = "meta queue ready waiting inbox seen leases held nodes calls versions counts runs outbox outputs \
                    failures failed notes note-log removals contents pulses state";

macro_rules! script {
    ($file:literal) => {
        LazyLock::new(|| Script::new(concat!(include_str!("prelude.lua"), include_str!($file))))
    };
}
pub static LEASE: LazyLock<Script> = script!("lease.lua");
pub static COMMIT: LazyLock<Script> = script!("commit.lua");
pub static OUTBOX: LazyLock<Script> = script!("outbox.lua");
pub static CONTROL: LazyLock<Script> = script!("control.lua");

/// What a call does while Redis is out of reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Fail,
    /// Wait, if Redis has answered before.
    OnceReached,
    Wait,
}

pub struct Node {
    pub id: String,
    pub server: RedisServer,
    link: Link,
    keys: Vec<String>,
    patience: Patience,
    has_reached: AtomicBool,
    pub outage: Mutex<Option<String>>,
    /// Set once the node has enlisted.
    version: Mutex<Option<String>>,
}

impl Node {
    pub fn new(server: &RedisServer, prefix: &str, spider: &str, patience: Patience) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            id: format!(
                "{:016x}",
                getrandom::u64().map_err(|error| anyhow!("the system has no random bytes: {error}"))?
            ),
            server: server.clone(),
            link: Link::new(server.clone()),
            // The braces keep all of a spider's keys in one slot of a cluster.
            keys: KEYS.split_whitespace().map(|key| format!("{prefix}:{{{spider}}}:{key}")).collect(),
            patience,
            has_reached: AtomicBool::new(false),
            outage: Mutex::default(),
            version: Mutex::default(),
        }))
    }

    pub fn prepare(&self, script: &'static Script) -> ScriptInvocation<'static> {
        let mut call = script.key(&self.keys);
        call.arg(&self.id).arg(LIFETIME.as_millis() as u64);
        call
    }

    pub fn control(&self, operation: &str) -> ScriptInvocation<'static> {
        let mut call = self.prepare(&CONTROL);
        call.arg(operation);
        call
    }

    /// A call that timed out may still have run, so each script that a patient node sends can be repeated safely.
    pub async fn send<T: FromRedisValue>(&self, call: &ScriptInvocation<'_>) -> Result<T> {
        loop {
            let error = match self.link.invoke(call).await {
                Ok(answer) => {
                    self.has_reached.store(true, Ordering::Relaxed);
                    *self.outage.lock() = None;
                    return Ok(answer);
                }
                Err(error) => error,
            };
            let waits = self.patience == Patience::Wait
                || (self.patience == Patience::OnceReached && self.has_reached.load(Ordering::Relaxed));
            if !(waits && is_transient(&error)) {
                return Err(self.explain(&error));
            }
            *self.outage.lock() = Some(format!("waiting for the store at {}: {error}", self.server));
            tokio::time::sleep(RETRY).await;
        }
    }

    fn explain(&self, error: &RedisError) -> anyhow::Error {
        match error.code() {
            Some("SILKPEN") => {
                anyhow!("Redis at {} can't be used: {}", self.server, error.detail().unwrap_or_default())
            }
            _ => anyhow!("the store at {} failed: {error}", self.server),
        }
    }

    pub async fn enlist(self: &Arc<Self>, version: u128, is_redeployed: bool) -> Result<()> {
        let was_beating = self.version.lock().replace(format!("{version:032x}")).is_some();
        self.beat(is_redeployed).await?;
        if !was_beating {
            tokio::spawn(Self::keep_beating(Arc::downgrade(self), LIFETIME / BEATS_PER_LIFETIME));
        }
        Ok(())
    }

    async fn beat(&self, is_redeployed: bool) -> Result<()> {
        let version = self.version.lock().clone().unwrap_or_default();
        self.send(self.control("beat").arg(version).arg(is_redeployed)).await
    }

    async fn keep_beating(node: Weak<Self>, period: Duration) {
        loop {
            tokio::time::sleep(period).await;
            let Some(node) = node.upgrade() else { return };
            // The spider's own calls meet the same error, and report it.
            let _ = tokio::time::timeout(period, node.beat(false)).await;
        }
    }
}
