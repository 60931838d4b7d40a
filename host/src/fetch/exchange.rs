//! One HTTP request and its response, sent in its turn and logged.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, DATE, HeaderMap, HeaderValue, RETRY_AFTER, USER_AGENT};
use tokio::time::Instant;
use url::{Origin, Url};

use super::address::AddressRule;
use super::body::{self, Wanted};
use super::cache::Trail;
use super::client::Network;
use super::exit::{Exit, Way};
use super::hop::{Hop, host_and_port};
use super::pace::Signal;
use super::politeness::{Politeness, Turn};
use super::proxy::Journey;
use crate::config::{BudgetScope, SpiderConfig};
use crate::document::Document;
use crate::memory::{Hold, Pool};
use crate::observe::{Logs, log};
use crate::problem::{Problem, Reason};
use crate::task::Request;

/// The bytes of large pages that one spider holds before their downloads wait. A page of usual size never does, so
/// that no large, slow download holds it up.
const BODIES: usize = 48 << 20;
const USUAL_BODY: usize = 256 << 10;

/// The bytes of pages, for each core, that wait for their callbacks before the spider sends no more requests. More
/// would only take memory, and leave the CPU's cache before its turn.
const UNHANDLED: usize = 2 << 20;

/// The longest Retry-After that is kept to, so that one odd header can't stall a run for days.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// The body of an answer that isn't used is read only to keep the connection, and only if that is cheap.
const DRAIN_BYTES: u64 = 64 << 10;
const DRAIN_TIME: Duration = Duration::from_millis(100);

/// How long a request waits in memory for its session's login. It then waits in the store, to free its lease.
const LOGIN_WAIT: Duration = Duration::from_secs(2);

pub struct Response {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The session's epoch when the request was sent.
    pub epoch: u64,
    began: Instant,
    proxy: Option<Arc<str>>,
    pub(super) trail: Option<Box<Trail>>,
    _hold: Hold,
    unhandled: Option<Hold>,
}

impl Response {
    pub(super) fn cached(hop: &Hop<'_>, status: StatusCode, headers: HeaderMap, body: Bytes, hold: Hold) -> Box<Self> {
        // It is older than any login that is under way.
        let (url, epoch) = (hop.url.clone(), hop.session.epoch() & !1);
        Box::new(Self {
            url,
            status,
            headers,
            body,
            epoch,
            began: Instant::now(),
            proxy: None,
            trail: None,
            _hold: hold,
            unhandled: None,
        })
    }

    pub fn is_cached(&self) -> bool {
        self.trail.as_ref().is_some_and(|trail| trail.is_hit)
    }

    /// Puts the page in the response cache if it is the real one, and otherwise takes it out. This blocks.
    pub fn settle_cache(&mut self, is_real: bool) {
        match self.trail.take() {
            Some(trail) if is_real => trail.keep(),
            Some(trail) => trail.forget(),
            None => {}
        }
    }

    pub fn document(&self) -> Document {
        Document::served(self.url.clone(), &self.headers, self.body.clone())
    }
}

pub enum Answer {
    Page(Box<Response>),
    Redirect(StatusCode, Url),
}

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
    /// The passwords in the start URLs. The spider gets its URLs without them.
    logins: HashMap<Origin, HeaderValue>,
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
            logins: config.start_urls.iter().filter_map(|url| Some((url.origin(), basic_login(url)?))).collect(),
            bodies: Pool::new(BODIES),
            unhandled: Pool::new(UNHANDLED * std::thread::available_parallelism().map_or(1, usize::from)),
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

    /// The outer error is the spider's hook's, after which nothing was sent.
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
        if let Ok(Answer::Page(response)) = &mut answer
            && !matches!(wanted, Wanted::Beginning(_))
        {
            let _place = turn.leave();
            response.unhandled.insert(self.unhandled.hold()).grow(response.body.len().min(USUAL_BODY)).await;
        }
        Ok(answer)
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
            let turn = self.politeness.turn(&self.budget(&hop.url, proxy), crawl_delay, hop.is_spaced).await;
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
        let mut request = way.client().request(sent.method.clone(), sent.url.clone()).headers(self.headers(sent));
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

    fn headers(&self, hop: &Hop) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(6 + hop.headers.len());
        headers.insert(USER_AGENT, self.config.fetch.user_agent.clone());
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
        );
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip, deflate, br, zstd"));
        if !self.logins.is_empty()
            && let Some(login) = self.logins.get(&hop.url.origin())
        {
            headers.insert(AUTHORIZATION, login.clone());
        }
        headers.extend(hop.headers.clone());
        hop.add_referrer(&mut headers);
        if self.config.fetch.cookies {
            hop.session.send_cookies(&hop.url, &mut headers);
        }
        headers
    }
}

/// What the responses log says of an answer: its size, where it leads, and what went wrong.
pub fn outline(answer: &Result<Answer, Problem>) -> (Option<u64>, Option<&str>, Option<&str>) {
    match answer {
        Ok(Answer::Page(response)) => (Some(response.body.len() as u64), None, None),
        Ok(Answer::Redirect(_, to)) => (None, Some(to.as_str()), None),
        Err(problem) => {
            (None, None, Some(problem.message.as_str()).filter(|_| !matches!(problem.reason, Reason::Status(_))))
        }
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

fn basic_login(url: &Url) -> Option<HeaderValue> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let encoded = BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>());
    HeaderValue::try_from(format!("Basic {encoded}")).ok().filter(|_| pair != ":")
}

/// Retry-After is a number of seconds, or a date on the server's clock.
fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let value = text(RETRY_AFTER)?;
    let wait = match value.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds.min(MAX_RETRY_AFTER.as_secs_f64()))
            .ok()
            .filter(|_| seconds.is_finite())?,
        Err(_) => {
            let now = text(DATE).and_then(|date| httpdate::parse_http_date(date).ok()).unwrap_or(now);
            httpdate::parse_http_date(value).ok()?.duration_since(now).ok()?
        }
    };
    Some(wait.min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_seconds_or_on_the_servers_clock() {
        let wait = |value: &'static str| {
            let headers = [(RETRY_AFTER, value), (DATE, "Tue, 05 Jan 2027 10:00:00 GMT")];
            let headers = headers.into_iter().map(|(name, value)| (name, HeaderValue::from_static(value))).collect();
            retry_after(&headers, SystemTime::UNIX_EPOCH).map(|wait| wait.as_secs())
        };
        assert_eq!(
            [wait("7"), wait("Tue, 05 Jan 2027 10:02:00 GMT"), wait("99999999999999999999")],
            [Some(7), Some(120), Some(3600)]
        );
        assert_eq!([wait("-1"), wait("soon"), wait("NaN"), wait("Tue, 05 Jan 2027 09:00:00 GMT")], [None; 4]);
    }
}
