//! Proxies: where they come from, which are healthy, and waiting when none is. `journey.rs` takes one request through
//! them.

mod blame;
mod health;
mod journey;
mod pool;
mod probe;
mod roster;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

pub use journey::{Journey, Route};
pub use pool::{Pools, describe_pool};

use self::health::{FIRST_BAN, LONGEST_DOWN, State};
use self::pool::{Feed, Listed, Listing};
use self::probe::{Pulse, probe};
use self::roster::{Choice, Need, Proxy, Roster};
use super::client::{Client, Clients};
use super::registry::Registry;
use super::session::Session;
use crate::config::{ProxySource, Proxying};
use crate::machine::Machine;
use crate::observe::{Logs, log};

/// How many proxies keep a client, and with it their open connections, while no request is using them.
const CLIENTS: usize = 256;

/// How often a waiting request looks for a rest that has ended or a pool that has changed.
const POLL: Duration = Duration::from_millis(100);

/// One spider's proxies.
pub struct Proxies {
    feed: Arc<Feed>,
    roster: Mutex<Roster>,
    builder: Clients,
    clients: Registry<reqwest::Result<Client>>,
    /// Of the requests that wait to reach one host, only the first keeps looking.
    lines: Registry<tokio::sync::Mutex<()>>,
    probed: Notify,
    notices: Mutex<Notices>,
    all_sticky: bool,
    patience: Duration,
    fetch_timeout: Duration,
    logs: Logs,
}

#[derive(Default)]
struct Notices {
    /// Why a request found no proxy, and when it last looked.
    waiting: Option<(String, Instant)>,
    last_failure: Option<String>,
    in_outage: bool,
}

impl Proxies {
    pub fn new(config: &Proxying, fetch_timeout: Duration, pools: &Pools, builder: Clients, logs: Logs) -> Arc<Self> {
        let feed = match &config.source {
            ProxySource::Pool(pool) => pools.feed(pool),
            ProxySource::List(urls) => {
                let proxies = urls.iter().map(|url| Listed { url: url.clone(), https: true }).collect();
                Arc::new(Feed::new(Listing { proxies: Some(proxies), outage: None }))
            }
        };
        Arc::new(Self {
            feed,
            roster: Mutex::default(),
            builder,
            clients: Registry::new(CLIENTS, |_| true),
            lines: Registry::new(1024, |_| true),
            probed: Notify::new(),
            notices: Mutex::default(),
            all_sticky: config.sticky,
            // Noticing a hang takes one spell of silence and one probe, and both must fit in the request's time.
            patience: config.timeout.min(fetch_timeout / 3),
            fetch_timeout,
            logs,
        })
    }

    pub fn count(&self) -> usize {
        self.feed.lock().proxies.as_ref().map_or(0, |proxies| proxies.len())
    }

    /// Says why, while requests are waiting for a proxy.
    pub fn waiting(&self) -> Option<String> {
        self.notices.lock().waiting.clone().filter(|(_, at)| at.elapsed() < POLL * 10).map(|(why, _)| why)
    }

    /// Keeps a proxy away from a host that has shown it a ban page.
    pub fn report_ban(&self, label: &str, host: &str) {
        let proxy = self.roster.lock().get(label);
        if let Some(proxy) = proxy {
            self.ban(&proxy, host, FIRST_BAN, "the spider saw a ban page");
        }
    }

    /// Waits for a proxy. Only a request that has tried some already is told that there is no other.
    async fn wait_for(self: &Arc<Self>, need: &Need<'_>, session: Option<&Session>) -> Option<Arc<Proxy>> {
        let (line, mut first) = (self.lines.get(need.host, Default::default), None);
        loop {
            let probed = self.probed.notified();
            match self.choose(need, session) {
                Choice::Take(proxy) => return Some(proxy),
                Choice::Nothing if !need.tried.is_empty() => return None,
                Choice::Nothing => self.announce_wait(need),
                Choice::Pending => {}
            }
            if first.is_none() {
                first = Some(line.lock().await);
            } else {
                let _ = tokio::time::timeout(POLL, probed).await;
            }
        }
    }

    fn choose(self: &Arc<Self>, need: &Need<'_>, session: Option<&Session>) -> Choice {
        let Listing { proxies, outage } = self.feed.lock().clone();
        let was_in_outage = std::mem::replace(&mut self.notices.lock().in_outage, outage.is_some());
        if let Some(outage) = outage.as_ref().filter(|_| !was_in_outage) {
            log!(self.logs, "errors", "{outage}. Its last list stays in use");
        }
        let Some(proxies) = proxies else { return if outage.is_some() { Choice::Nothing } else { Choice::Pending } };

        // The lock also keeps a session's first requests from each choosing a proxy of its own.
        let (mut roster, now) = (self.roster.lock(), Instant::now());
        roster.update(&proxies);
        let kept = session.and_then(Session::proxy).and_then(|label| roster.get(&label));
        let mut choice = kept.map_or(Choice::Nothing, |proxy| roster.consider(proxy, need, now));
        if matches!(choice, Choice::Nothing) {
            choice = roster.choose(need, now);
            if let (Choice::Take(proxy), Some(session), []) = (&choice, session, need.tried) {
                session.set_proxy(&proxy.label);
            }
        }
        for proxy in roster.due.drain(..) {
            tokio::spawn(self.clone().admit(proxy));
        }
        choice
    }

    /// A proxy gets requests only once it has answered a probe, so a dead one takes none of a host's turns.
    async fn admit(self: Arc<Self>, proxy: Arc<Proxy>) {
        let _socket = Machine::get().socket().await;
        match probe(&proxy.listed.url, self.patience).await {
            Pulse::Dead(why) => self.rest(&proxy, LONGEST_DOWN, &why),
            pulse => {
                let mut health = proxy.health.lock();
                (health.state, health.is_odd) = (State::Ready, matches!(pulse, Pulse::Odd(_)));
            }
        }
        self.roster.lock().probing -= 1;
        self.probed.notify_waiters();
    }

    fn rest(&self, proxy: &Proxy, longest: Duration, why: &str) {
        let Some(length) = proxy.health.lock().rest(longest, Instant::now()) else { return };
        log!(self.logs, "info", proxy = &*proxy.label, "resting a proxy for {} s: {why}", length.as_secs());
        self.notices.lock().last_failure = Some(format!("{}: {why}", proxy.label));
    }

    fn ban(&self, proxy: &Proxy, host: &str, least: Duration, why: &str) {
        let Some(length) = proxy.health.lock().ban(host, least, Instant::now()) else { return };
        log!(self.logs, "info", proxy = &*proxy.label, "keeping a proxy from {host} for {} s: {why}", length.as_secs());
    }

    fn announce_wait(&self, need: &Need<'_>) {
        let (now, outage) = (Instant::now(), self.feed.lock().outage.clone());
        let lack = outage.map_or_else(|| self.roster.lock().lack(need, now), |outage| outage.to_string());
        let is_news = self.waiting().is_none();
        let mut notices = self.notices.lock();
        let last = notices.last_failure.as_ref().map(|failure| format!(" (last, {failure})")).unwrap_or_default();
        let text = format!("waiting for a working proxy: {lack}{last}");
        if is_news {
            log!(self.logs, "info", "{text}");
        }
        notices.waiting = Some((text, now));
    }
}
