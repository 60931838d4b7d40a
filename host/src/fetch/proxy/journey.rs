//! One request's way through as many proxies as it takes to tell their faults from the site's.

use std::sync::Arc;
use std::time::Duration;

use reqwest::RequestBuilder;
use reqwest::header::{CONNECTION, HeaderValue};
use tokio::time::{Instant, sleep};

use super::Proxies;
use super::blame::{Blame, blame, refuse_own_page};
use super::health::{FIRST_BAN, LONGEST_DOWN, LONGEST_REST, State};
use super::probe::{BAD_LOGIN, Pulse, probe};
use super::roster::{Choice, Need, Proxy};
use crate::config::ProxyProtocol;
use crate::fetch::client::Client;
use crate::fetch::errors;
use crate::fetch::hop::{Hop, host_and_port};
use crate::fetch::session::Session;
use crate::problem::{Problem, Reason};

/// A failure is the site's once this much speaks for it. Each proxy that meets it counts one, but a proxy that was
/// working and still can't get through counts more, and so does a try that took all of `fetch.timeout`.
const ENOUGH_EVIDENCE: u32 = 8;
const STRONG_WITNESS: u32 = 4;

/// How long a 429 with no Retry-After keeps its proxy from the host at first.
const FIRST_THROTTLE: Duration = Duration::from_secs(1);

pub struct Journey<'a> {
    proxies: &'a Arc<Proxies>,
    /// Only a session that keeps to one proxy.
    session: Option<&'a Session>,
    host: String,
    https: bool,
    /// Whether it does no harm if the site gets the request twice.
    is_repeatable: bool,
    tried: Vec<Arc<str>>,
    /// The failures that turn out to be their proxies' if another gets through.
    suspects: Vec<(Arc<Proxy>, Blame, Problem)>,
    evidence: u32,
}

/// One try, through one proxy.
pub struct Route {
    proxy: Arc<Proxy>,
    pub client: Client,
}

impl Route {
    pub fn label(&self) -> &Arc<str> {
        &self.proxy.label
    }
}

impl<'a> Journey<'a> {
    pub fn new(proxies: &'a Arc<Proxies>, hop: &Hop<'a>) -> Self {
        Self {
            proxies,
            session: Some(hop.session).filter(|session| proxies.all_sticky || session.is_sticky()),
            host: host_and_port(&hop.url),
            https: hop.url.scheme() == "https",
            is_repeatable: hop.method.is_idempotent(),
            tried: Vec::new(),
            suspects: Vec::new(),
            evidence: 0,
        }
    }

    /// Waits for the next proxy to try. With none left, the last failure stands.
    pub async fn route(&mut self) -> Result<Route, Problem> {
        loop {
            let Some(proxy) = self.proxies.wait_for(&self.need(&self.tried), self.session).await else {
                return Err(self.suspects.pop().expect("each tried proxy is a suspect").2);
            };
            let url = &proxy.listed.url;
            match &*self.proxies.clients.get(&url.with_credentials(), || self.proxies.builder.through(url)) {
                Ok(client) => return Ok(Route { client: client.clone(), proxy }),
                Err(_) => self.proxies.rest(&proxy, LONGEST_REST, "the HTTP client can't use its address"),
            }
        }
    }

    /// A proxy may fail, be banned or leave the pool while a request waits for its turn at the host.
    pub fn is_open(&self, route: &Route) -> bool {
        let is_listed = self.proxies.roster.lock().get(route.label()).is_some();
        let health = route.proxy.health.lock();
        is_listed && health.state == State::Ready && !health.is_banned(&self.host, Instant::now())
    }

    /// Gets the head of the site's response.
    pub async fn send(&self, route: &Route, request: RequestBuilder) -> Result<reqwest::Response, Problem> {
        // Some proxies, tinyproxy among them, close after each response without saying so, which cuts the next request.
        let close = self.is_relayed(route).then_some((CONNECTION, HeaderValue::from_static("close")));
        let request = request.headers(close.into_iter().collect());
        let response = tokio::select! {
            response = request.send() => response.map_err(|error| errors::explain(&error))?,
            why = self.notice_hang(route) => return Err(Problem::new(Reason::Timeout, why)),
        };
        if self.is_relayed(route) {
            refuse_own_page(response.status(), response.headers())?;
        }
        Ok(response)
    }

    /// Returns when the silence is the proxy's. A slow site behind a sound proxy gets all of `fetch.timeout`.
    async fn notice_hang(&self, Route { proxy, .. }: &Route) -> String {
        let (proxies, began) = (self.proxies, Instant::now());
        loop {
            sleep(proxies.patience).await;
            let delivered = proxy.health.lock().delivered;
            if delivered.is_some_and(|at| at.elapsed() < proxies.patience) {
                continue;
            }
            if let Pulse::Dead(why) = probe(&proxy.listed.url, proxies.patience).await {
                proxies.rest(proxy, LONGEST_DOWN, &why);
                return format!("the proxy is down: {why}");
            }
            // Some proxies answer probes and nothing else, so one that has yet to deliver makes way for another.
            let is_overdue = began.elapsed() > proxies.roster.lock().latency * 3;
            if delivered.is_none() && is_overdue && self.is_repeatable && self.tried.len() < 2 {
                let tried = [&self.tried[..], std::slice::from_ref(&proxy.label)].concat();
                if matches!(proxies.choose(&self.need(&tried), None), Choice::Take(_)) {
                    return "nothing came through the proxy in time (`proxy.timeout`)".into();
                }
            }
        }
    }

    /// Learns from a try. `None` asks for another, which isn't one of the request's retries.
    pub async fn settle<T>(
        &mut self,
        route: Route,
        took: Duration,
        outcome: Result<T, Problem>,
    ) -> Option<Result<T, Problem>> {
        let blamed = outcome.as_ref().err().map_or(Blame::Site, |problem| blame(problem, self.is_relayed(&route)));
        let proxy = route.proxy;
        let problem = match outcome {
            Err(problem) if blamed != Blame::Site => problem,
            answer => {
                // A 502 that also comes out of a tunnel was the site's all along.
                if let Err(problem) = &answer {
                    self.suspects.retain(|(.., met)| met.reason != problem.reason);
                }
                self.arrive(&proxy, took);
                return Some(answer);
            }
        };
        let mut weight = 1;
        match blamed {
            Blame::Login => {
                self.proxies.rest(&proxy, LONGEST_DOWN, BAD_LOGIN);
                return None;
            }
            Blame::Unclear if self.is_down(&proxy).await => return None,
            Blame::Unclear if !self.is_repeatable && problem.reason != Reason::Connect => return Some(Err(problem)),
            Blame::Unclear if proxy.health.lock().delivered.is_some() || took >= self.proxies.fetch_timeout => {
                weight = STRONG_WITNESS;
            }
            Blame::Throttled => {
                self.proxies.ban(&proxy, &self.host, problem.retry_after.unwrap_or(FIRST_THROTTLE), &problem.message);
            }
            _ => {}
        }
        // One hiccup of the site must not move a session, so its proxy gets a second chance.
        if self.session.is_none() || blamed != Blame::Unclear || !self.suspects.is_empty() {
            self.tried.push(proxy.label.clone());
            self.evidence += weight;
        }
        if self.evidence >= ENOUGH_EVIDENCE {
            return Some(Err(problem));
        }
        self.suspects.push((proxy, blamed, problem));
        None
    }

    /// The site has answered through `proxy`, so what the others met was their own fault.
    fn arrive(&mut self, proxy: &Proxy, took: Duration) {
        let proxies = self.proxies;
        proxy.health.lock().deliver(took, Instant::now());
        {
            let mut roster = proxies.roster.lock();
            roster.latency = (roster.latency * 3 + took) / 4;
        }
        if let Some(session) = self.session.filter(|_| !self.tried.is_empty()) {
            session.set_proxy(&proxy.label);
        }
        for (suspect, blamed, problem) in self.suspects.drain(..).filter(|(suspect, ..)| suspect.label != proxy.label) {
            match blamed {
                Blame::Unclear => proxies.rest(&suspect, LONGEST_REST, &problem.message),
                Blame::Forbidden => proxies.ban(&suspect, &self.host, FIRST_BAN, &problem.message),
                _ => {}
            }
        }
    }

    /// Whether a proxy that has just failed a request fails without the site too.
    async fn is_down(&self, proxy: &Proxy) -> bool {
        let works_though_odd = {
            let health = proxy.health.lock();
            if health.state != State::Ready {
                return true;
            }
            health.is_odd && health.delivered.is_some()
        };
        match probe(&proxy.listed.url, self.proxies.patience).await {
            Pulse::Dead(why) => self.proxies.rest(proxy, LONGEST_DOWN, &why),
            Pulse::Odd(why) if !works_though_odd => self.proxies.rest(proxy, LONGEST_DOWN, why),
            Pulse::Odd(_) | Pulse::Sound => return false,
        }
        true
    }

    fn is_relayed(&self, route: &Route) -> bool {
        !self.https && route.proxy.listed.url.protocol == ProxyProtocol::Http
    }

    fn need<'n>(&'n self, tried: &'n [Arc<str>]) -> Need<'n> {
        Need { host: &self.host, https: self.https, tried }
    }
}
