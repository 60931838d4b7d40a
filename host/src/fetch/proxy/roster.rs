//! One spider's proxies, and which of them a request gets.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::health::{Health, State};
use super::pool::Listed;

/// How many proxies are probed at once.
const PROBES: usize = 64;

/// How many proxies are compared for a request that has already failed through one.
const SECOND_OPINIONS: usize = 32;

pub struct Proxy {
    pub listed: Listed,
    /// Its name in logs and in sessions, with no credentials.
    pub label: Arc<str>,
    pub health: Arc<Mutex<Health>>,
}

pub struct Need<'a> {
    pub host: &'a str,
    pub https: bool,
    /// The proxies that the request has failed through.
    pub tried: &'a [Arc<str>],
}

pub enum Choice {
    Take(Arc<Proxy>),
    /// One may be ready as soon as it has been probed.
    Pending,
    Nothing,
}

#[derive(Default)]
pub struct Roster {
    /// What `proxies` was made from.
    listed: Option<Arc<[Listed]>>,
    proxies: Vec<Arc<Proxy>>,
    by_label: HashMap<Arc<str>, Arc<Proxy>>,
    next: usize,
    /// The proxies that a choice found due for a probe, which the caller must start.
    pub due: Vec<Arc<Proxy>>,
    pub probing: usize,
    /// The usual time to an answer, through any proxy.
    pub latency: Duration,
}

impl Roster {
    /// Proxies that stay keep their health.
    pub fn update(&mut self, listed: &Arc<[Listed]>) {
        if self.listed.as_ref().is_some_and(|known| Arc::ptr_eq(known, listed)) {
            return;
        }
        let known: HashMap<_, _> = self.proxies.iter().map(|proxy| (&proxy.listed.url, &proxy.health)).collect();
        // One gateway may be listed under many logins.
        let mut namesakes = HashMap::<String, usize>::default();
        let enlist = |listed: &Listed| {
            let name = listed.url.to_string();
            let label = match *namesakes.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => name,
                number => format!("{name}#{number}"),
            };
            let health = known.get(&listed.url).map_or_else(Arc::default, |&health| health.clone());
            Arc::new(Proxy { listed: listed.clone(), label: label.into(), health })
        };
        self.proxies = listed.iter().map(enlist).collect();
        self.by_label = self.proxies.iter().map(|proxy| (proxy.label.clone(), proxy.clone())).collect();
        self.listed = Some(listed.clone());
    }

    pub fn get(&self, label: &str) -> Option<Arc<Proxy>> {
        self.by_label.get(label).cloned()
    }

    pub fn consider(&mut self, proxy: Arc<Proxy>, need: &Need<'_>, now: Instant) -> Choice {
        let mut health = proxy.health.lock();
        if need.https && !proxy.listed.https || health.is_banned(need.host, now) || need.tried.contains(&proxy.label) {
            return Choice::Nothing;
        }
        if health.is_due_for_probe(now) && self.probing < PROBES {
            health.state = State::Probing;
            self.probing += 1;
            self.due.push(proxy.clone());
        }
        match health.state {
            State::Ready => Choice::Take(proxy.clone()),
            _ if health.is_pending() => Choice::Pending,
            _ => Choice::Nothing,
        }
    }

    /// Proxies take turns, and a slow one mostly leaves its turn to the next. A request that has failed gets the one
    /// that worked last.
    pub fn choose(&mut self, need: &Need<'_>, now: Instant) -> Choice {
        let wanted = if need.tried.is_empty() { 2 } else { SECOND_OPINIONS };
        let (start, count) = (self.next, self.proxies.len());
        let (mut ready, mut otherwise) = (Vec::new(), Choice::Nothing);
        for index in (start..start + count).map(|index| index % count) {
            match self.consider(self.proxies[index].clone(), need, now) {
                Choice::Take(proxy) => {
                    if ready.is_empty() && need.tried.is_empty() {
                        self.next = index + 1;
                    }
                    ready.push(proxy);
                }
                Choice::Pending => otherwise = Choice::Pending,
                Choice::Nothing => {}
            }
            if ready.len() == wanted {
                break;
            }
        }
        let best = match &ready[..] {
            [first, second] if need.tried.is_empty() => {
                let latency = second.health.lock().latency();
                Some(if first.health.lock().yields_to(latency) { second } else { first })
            }
            all => all.iter().max_by_key(|proxy| proxy.health.lock().delivered),
        };
        best.cloned().map_or(otherwise, Choice::Take)
    }

    /// Why a request finds no proxy.
    pub fn lack(&self, need: &Need<'_>, now: Instant) -> String {
        let fit = || self.proxies.iter().filter(|proxy| proxy.listed.https || !need.https);
        let banned = fit().filter(|proxy| proxy.health.lock().is_banned(need.host, now)).count();
        match (self.proxies.len(), fit().count()) {
            (0, _) => "the pool is empty".into(),
            (all, 0) => format!("none of the {all} in the pool is marked for https"),
            (_, fit) if banned == 0 => format!("{fit} of {fit} failing"),
            (_, fit) => format!("{banned} of {fit} banned by {}, {} failing", need.host, fit - banned),
        }
    }
}
