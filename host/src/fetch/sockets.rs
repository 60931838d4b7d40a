//! Keeps one spider's connections within the host's share of open files.
//!
//! The HTTP client has no bound on idle connections over all sites, and doesn't tell when it closes one. So a
//! connection that may stay open keeps its share until the client must have closed it. Once half of all shares are
//! taken, further requests go through a client that keeps none.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::time::Instant;
use url::{Position, Url};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::client::IDLE;
use crate::machine::{Machine, Share};

/// The client looks for connections that have been idle for too long only once in that time.
const LINGER: Duration = IDLE.saturating_mul(2);

/// What a connection can be used again for: one origin, through one proxy or none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Endpoint(u64);

impl Endpoint {
    pub fn new(url: &Url, proxy: Option<&str>) -> Self {
        let way = xxh3_64(proxy.unwrap_or_default().as_bytes());
        Self(xxh3_64_with_seed(url[..Position::BeforePath].as_bytes(), way))
    }
}

/// The shares of idle connections, each with the end of its last request.
#[derive(Default)]
pub struct Sockets(Mutex<HashMap<Endpoint, Vec<(Instant, Share)>>>);

/// The right to use one connection.
#[derive(Default)]
pub struct Socket {
    share: Option<Share>,
    kept_for: Option<(Arc<Sockets>, Endpoint)>,
}

impl Sockets {
    pub fn new() -> Arc<Self> {
        let sockets = Arc::<Self>::default();
        let weak = Arc::downgrade(&sockets);
        tokio::spawn(async move {
            while weak.upgrade().inspect(|sockets| sockets.sweep()).is_some() {
                tokio::time::sleep(IDLE).await;
            }
        });
        sockets
    }

    fn sweep(&self) {
        self.0.lock().retain(|_, idle| {
            idle.retain(|(since, _)| since.elapsed() < LINGER);
            !idle.is_empty()
        });
    }

    pub async fn take(self: &Arc<Self>, endpoint: Endpoint) -> Socket {
        let (machine, idle) = (Machine::get(), self.0.lock().get_mut(&endpoint).and_then(Vec::pop));
        let (share, is_kept) = match idle {
            Some((_, share)) => (share, true),
            None => (machine.socket().await, machine.has_sockets_to_spare()),
        };
        Socket { share: Some(share), kept_for: is_kept.then(|| (self.clone(), endpoint)) }
    }
}

impl Socket {
    pub fn is_kept(&self) -> bool {
        self.kept_for.is_some()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let (Some((sockets, endpoint)), Some(share)) = (&self.kept_for, self.share.take()) {
            sockets.0.lock().entry(*endpoint).or_default().push((Instant::now(), share));
        }
    }
}
