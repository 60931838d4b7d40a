//! One HTTP request and its response, sent in its turn and logged.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use reqwest::StatusCode;
use tokio::time::Instant;
use url::Url;

use super::address::AddressRule;
use super::body::{self, Wanted};
use super::client::Network;
use super::exit::{Exit, Way};
use super::headers::Headers;
use super::hop::{Hop, host_and_port};
use super::pace::Signal;
use super::politeness::{Politeness, Turn};
use super::proxy::Journey;
use super::response::{Answer, Response, outline};
use super::retry_after::retry_after;
use super::sockets::Endpoint;
use crate::config::{BudgetScope, SpiderConfig};
use crate::memory::Pool;
use crate::observe::{Logs, log};
use crate::problem::{Fate, Problem, Reason};
use crate::task::Request;

/// The bytes of large pages that one spider holds before their downloads wait. A page of usual size never does, so
/// that no large, slow download holds it up.
const BODIES: usize = 48 << 20;
const USUAL_BODY: usize = 256 << 10;

/// The bytes of pages, for each core, that wait for their callbacks before the spider sends no more requests. More
/// would only take memory, and leave the CPU's cache before its turn.
const UNHANDLED: usize = 2 << 20;

/// The body of an answer that isn't used is read only to keep the connection, and only if that is cheap.
const DRAIN_BYTES: u64 = 64 << 10;
const DRAIN_TIME: Duration = Duration::from_millis(100);

/// How long a request waits in memory for its session's login. It then waits in the store, to free its lease.
const LOGIN_WAIT: Duration = Duration::from_secs(2);

/// The spider's hook that rewrites a request just before it is sent.
#[async_trait]
pub trait Prepare: Sync {
    async fn prepare(&self, request: &Request) -> Result<Request, Problem>;
}

pub struct Exchange {
    config: Arc<SpiderConfig>,
    pub exit: Exit,
    addresses: AddressRule,
    pub politeness: Politeness,
    headers: Headers,
    pub bodies: Pool,
    unhandled: Pool,
    logs: Logs,
}

impl Exchange {
    pub fn new(config: Arc<SpiderConfig>, network: &Network, logs: Logs) -> anyhow::Result<Self> {
        let addresses = AddressRule::new(&config);
        Ok(Self {
            exit: Exit::new(&config, network, &addresses, &logs)?,
            addresses,
            politeness: Politeness::new(network.budgets.clone(), &config),
            headers: Headers::new(&config),
            bodies: Pool::new(BODIES),
            unhandled: Pool::new(UNHANDLED * crate::machine::cores()),
            logs,
            config,
        })
    }

    pub async fn send(
        &self,
        hop: &Hop<'_>,
        crawl_delay: Duration,
        wanted: Wanted,
        prepare: Option<(&dyn Prepare, &Request)>,
    ) -> Result<Answer, Problem> {
        self.addresses.check(&hop.url)?;
        let mut journey = match &self.exit {
            Exit::Proxies(proxies) => Journey::new(proxies, hop),
            Exit::Direct(client) => {
                let turn = self.turn(hop, None, crawl_delay).await?;
                return self.send_by(Way::Direct(client), hop, turn, wanted, prepare).await?;
            }
        };
        loop {
            let route = journey.route().await?;
            let turn = self.turn(hop, Some(&**route.label()), crawl_delay).await?;
            if journey.is_open(&route) {
                let began = Instant::now();
                let answer = self.send_by(Way::Proxy(&journey, &route), hop, turn, wanted, prepare).await?;
                if let Some(answer) = journey.settle(route, began.elapsed(), answer).await {
                    return answer;
                }
            }
        }
    }

    /// After the outer error, the spider's hook's or this machine's, nothing was sent.
    async fn send_by(
        &self,
        way: Way<'_>,
        hop: &Hop<'_>,
        mut turn: Turn,
        wanted: Wanted,
        prepare: Option<(&dyn Prepare, &Request)>,
    ) -> Result<Result<Answer, Problem>, Problem> {
        // Signed after the wait for the turn, a request is as fresh as it can be.
        let prepared = match prepare {
            Some((hook, request)) => Some(hook.prepare(request).await?),
            None => None,
        };
        let prepared =
            prepared.as_ref().map(|request| Hop::new(request, &self.config.fetch.headers, hop.session)).transpose()?;
        self.politeness.confirm(&mut turn).await;
        let url = hop.url.as_str();
        log!(self.logs, "requests", method = hop.method.as_str(), url);

        let (began, timeout) = (Instant::now(), self.config.fetch.timeout);
        let mut status = None;
        let mut answer = tokio::time::timeout(
            timeout,
            self.converse(way, hop, prepared.as_ref().unwrap_or(hop), &turn, wanted, &mut status),
        )
        .await
        .unwrap_or_else(|_| {
            let message = format!("no whole answer came in {} (`fetch.timeout`)", humantime::format_duration(timeout));
            Err(Problem::new(Reason::Timeout, message))
        });

        match answer.as_ref().map_err(|problem| problem.reason) {
            // Through a proxy, these may say nothing about the host.
            _ if way.proxy().is_some() => {}
            Err(Reason::Timeout) => turn.report(Signal::TimedOut),
            Err(Reason::Connect | Reason::Dns) => turn.report(Signal::Down { is_retry: hop.is_retry }),
            _ => {}
        }

        let ms = began.elapsed().as_millis() as u64;
        let (bytes, location, error) = outline(&answer);
        let proxy = way.proxy().map_or("none", |label| label);
        log!(self.logs, "responses", status, ms, bytes, proxy, url, location, error);
        let problem = answer.as_ref().err().filter(|problem| problem.reason.fate() != Fate::Skip);
        // Most sites have no robots.txt.
        let is_error = problem.is_some_and(|_| !(matches!(wanted, Wanted::Beginning(_)) && status == Some(404)));
        let last =
            problem.map_or_else(|| status.unwrap_or_default().to_string().into(), |problem| problem.reason.label());
        self.logs.recent.answer(
            &host_and_port(&hop.url),
            way.proxy().map(|label| &**label),
            ms,
            last.trim_start_matches("http-"),
            is_error,
        );
        if let Ok(Answer::Page(response)) = &mut answer
            && !matches!(wanted, Wanted::Beginning(_))
        {
            let _place = turn.leave();
            response.unhandled.insert(self.unhandled.hold()).grow(response.body.len().min(USUAL_BODY)).await;
        }
        match answer {
            Err(problem) if problem.reason == Reason::NotNow => Err(problem),
            answer => Ok(answer),
        }
    }

    /// Notes that the spider took this response for a ban page.
    pub fn report_ban(&self, response: &Response) {
        self.politeness.report_refusal(&self.budget(&response.url, response.proxy.as_deref()), response.began);
        if let (Exit::Proxies(proxies), Some(label)) = (&self.exit, &response.proxy) {
            proxies.report_ban(label, &host_and_port(&response.url));
        }
    }

    /// The name of the politeness budget that a request draws on.
    fn budget(&self, url: &Url, proxy: Option<&str>) -> String {
        match (self.config.fetch.budget, proxy) {
            (BudgetScope::HostAndProxy, Some(proxy)) => format!("{} {proxy}", host_and_port(url)),
            _ => host_and_port(url),
        }
    }

    async fn turn(&self, hop: &Hop<'_>, proxy: Option<&str>, crawl_delay: Duration) -> Result<Turn, Problem> {
        let is_held = || hop.is_gated && hop.session.open_epoch().is_none();
        loop {
            if is_held() && tokio::time::timeout(LOGIN_WAIT, hop.session.opened()).await.is_err() {
                return Err(Problem::new(Reason::NotNow, "its session is logging in"));
            }
            let (budget, endpoint) = (self.budget(&hop.url, proxy), Endpoint::new(&hop.url, proxy));
            let turn = self.politeness.turn(&budget, endpoint, crawl_delay, hop.is_spaced).await;
            if !is_held() {
                return Ok(turn);
            }
        }
    }

    /// `sent` is `hop` as the spider's hook has left it.
    async fn converse(
        &self,
        way: Way<'_>,
        hop: &Hop<'_>,
        sent: &Hop<'_>,
        turn: &Turn,
        wanted: Wanted,
        seen_status: &mut Option<u64>,
    ) -> Result<Answer, Problem> {
        let (began, epoch) = (Instant::now(), *hop.epoch.get_or_init(|| hop.session.epoch()));
        let mut request =
            way.client().on(&turn.socket).request(sent.method.clone(), sent.url.clone()).headers(self.headers.of(sent));
        if let Some(body) = &sent.body {
            request = request.body(body.clone());
        }
        let (response, ()) = tokio::join!(biased; way.send(request), turn.restart_delay());
        let mut response = response?;
        if self.config.fetch.cookies {
            hop.session.receive_cookies(&hop.url, response.headers());
        }
        let status = response.status();
        *seen_status = Some(status.as_u16().into());
        let retry_after = retry_after(response.headers(), SystemTime::now());
        turn.report(match status {
            StatusCode::SERVICE_UNAVAILABLE if retry_after.is_none() => Signal::Down { is_retry: hop.is_retry },
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Signal::Refused(retry_after),
            _ => Signal::Answered,
        });

        if !status.is_success() && !hop.accept.contains(&status.as_u16()) {
            let location = hop.location(status, response.headers());
            if response.content_length().is_none_or(|length| length <= DRAIN_BYTES) {
                let _ = tokio::time::timeout(DRAIN_TIME, drain(response)).await;
            }
            let refusal = || Problem {
                retry_after,
                ..Problem::new(Reason::Status(status.as_u16()), format!("the server answered {status}"))
            };
            return location.unwrap_or_else(|| Err(refusal())).map(|to| Answer::Redirect(status, to));
        }
        let mut hold = self.bodies.hold_beyond(USUAL_BODY);
        let body = body::read(&mut response, wanted, &mut hold).await?;
        let headers = std::mem::take(response.headers_mut());
        Ok(Answer::Page(Box::new(Response {
            proxy: way.proxy().cloned(),
            url: hop.url.clone(),
            status,
            headers,
            body,
            epoch,
            began,
            trail: None,
            _hold: hold,
            unhandled: None,
        })))
    }
}

async fn drain(mut response: reqwest::Response) {
    let mut read = 0;
    while read <= DRAIN_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        read += chunk.len() as u64;
    }
}
