//! From a request to a page. Redirects are followed here, so that the scope, the address rule, robots.txt and
//! politeness apply at every hop.

mod address;
mod body;
mod cache;
mod client;
mod cookies;
mod errors;
mod exchange;
mod exit;
mod headers;
mod hop;
mod pace;
mod politeness;
mod proxy;
mod registry;
mod response;
mod retry_after;
mod robots;
mod scope;
mod session;
mod shared_budget;
mod sockets;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use reqwest::StatusCode;
use reqwest::header::{HeaderValue, REFRESH};
use tokio::time::Instant;
use url::{Position, Url};

pub use client::Network;
pub use exchange::Prepare;
pub use hop::{host_and_port, is_web, without_credentials};
pub use proxy::describe_pool;
pub use response::Response;
pub use scope::judge_link;
pub use session::{Expiry, Session, Sessions};

use self::body::Wanted;
use self::cache::{Cache, Trail};
use self::exchange::Exchange;
use self::hop::Hop;
use self::registry::Registry;
use self::response::Answer;
use self::robots::Robots;
use crate::config::{BudgetScope, SpiderConfig};
use crate::observe::Logs;
use crate::problem::{Fate, Problem, Reason};
use crate::task::{Request, Task};

/// How long a failure to get robots.txt stands for the requests behind it. A retry waits at least as long.
const ROBOTS_FAILURE: Duration = Duration::from_millis(900);

const ROBOTS: Wanted = Wanted::Beginning(robots::MAX_BYTES);

/// One spider's fetcher.
pub struct Fetcher {
    config: Arc<SpiderConfig>,
    exchange: Exchange,
    cache: Option<Arc<Cache>>,
    pub sessions: Sessions,
    robots: Registry<tokio::sync::Mutex<Option<KnownRobots>>>,
}

struct KnownRobots {
    robots: Result<Arc<Robots>, Problem>,
    until: Instant,
}

impl Fetcher {
    pub fn new(config: Arc<SpiderConfig>, network: &Network, logs: Logs) -> Result<Self> {
        let cache = Cache::new(&config, &logs);
        let exchange = Exchange::new(config.clone(), network, logs)?;
        Ok(Self { config, exchange, cache, sessions: Sessions::default(), robots: Registry::new(10_000, |_| true) })
    }

    /// Makes one attempt at a task's request.
    pub async fn fetch(
        &self,
        task: &Task,
        request: &Request,
        prepare: Option<&dyn Prepare>,
    ) -> Result<Box<Response>, Problem> {
        let limit = self.config.fetch.max_body;
        let wanted = if request.binary { Wanted::Any(limit) } else { Wanted::Text(limit) };
        // A login is made for its cookies, which the cache doesn't have.
        let cache = self.cache.as_ref().filter(|_| task.login.is_none());
        let mut trail = cache.map(|cache| cache.trail(request, &task.session, wanted));
        let mut fetched = self.follow(task, request, wanted, prepare, &mut trail).await;
        match &mut fetched {
            Ok(response) => response.trail = trail,
            Err(_) => keep(trail).await,
        }
        fetched
    }

    async fn follow(
        &self,
        task: &Task,
        request: &Request,
        wanted: Wanted,
        mut prepare: Option<&dyn Prepare>,
        trail: &mut Option<Box<Trail>>,
    ) -> Result<Box<Response>, Problem> {
        let SpiderConfig { scope, fetch, .. } = &*self.config;
        if judge_link(scope, &request.url, 0).is_err() {
            let message = "it was queued under other start URLs or another `scope.hosts`. With those back, `silkpen retry` takes it up";
            return Err(Problem::new(Reason::OutOfScope, message));
        }
        let session = self.sessions.get(&task.session);
        let mut hop = Hop {
            is_gated: task.login.is_none(),
            is_retry: task.attempts > 0,
            ..Hop::new(request, &fetch.headers, &session)?
        };
        for _ in 0..=fetch.max_redirects {
            let crawl_delay = self.consult_robots(&hop.url, &session).await?;
            let (status, to) =
                match self.ask(&hop, crawl_delay, wanted, prepare.take().zip(Some(request)), trail).await? {
                    Answer::Redirect(status, to) => (status, to),
                    Answer::Page(response) => match self.refresh(&response) {
                        Some(to) => (StatusCode::SEE_OTHER, to),
                        None => return Ok(response),
                    },
                };
            scope::judge_redirect(scope, &to)?;
            hop.redirect(status, to);
        }
        let message = format!("it redirects more than {} times (`fetch.max_redirects`)", fetch.max_redirects);
        Err(Problem::new(Reason::Redirects, message))
    }

    async fn ask(
        &self,
        hop: &Hop<'_>,
        crawl_delay: Duration,
        wanted: Wanted,
        prepare: Option<(&dyn Prepare, &Request)>,
        trail: &mut Option<Box<Trail>>,
    ) -> Result<Answer, Problem> {
        let send = || self.exchange.send(hop, crawl_delay, wanted, prepare);
        match trail {
            Some(trail) => Box::pin(trail.answer(hop, &self.exchange, wanted, send())).await,
            None => send().await,
        }
    }

    /// Says why, while requests wait for a proxy or for the shared budgets.
    pub fn waiting(&self) -> Option<String> {
        self.exchange.politeness.waiting().or_else(|| self.exchange.exit.proxies()?.waiting())
    }

    /// Gives back what it has reserved of the shared budgets.
    pub async fn rest(&self) {
        self.exchange.politeness.rest().await;
    }

    /// The most requests that politeness lets this spider have in flight to one host.
    pub fn per_host(&self) -> usize {
        let fetch = &self.config.fetch;
        match self.exchange.exit.proxies().filter(|_| fetch.budget == BudgetScope::HostAndProxy) {
            Some(proxies) => (fetch.per_host * proxies.count().max(1)).min(fetch.concurrency),
            None => fetch.per_host,
        }
    }

    /// Notes that the spider took this response for a ban page.
    pub fn report_ban(&self, response: &Response) {
        self.exchange.report_ban(response);
    }

    /// Where a meta refresh leads.
    fn refresh(&self, response: &Response) -> Option<Url> {
        let header = response.headers.get(REFRESH).map(HeaderValue::as_bytes);
        let is_followed = self.config.fetch.meta_refresh && response.status.is_success();
        is_followed.then(|| response.document().refresh(header))?.filter(is_web)
    }

    /// Refuses what robots.txt forbids, and otherwise returns its Crawl-delay.
    async fn consult_robots(&self, url: &Url, session: &Session) -> Result<Duration, Problem> {
        if !self.config.fetch.robots {
            return Ok(Duration::ZERO);
        }
        let site = self.robots.get(&url[..Position::BeforePath], Default::default);
        let mut known = site.lock().await;
        let known = match &mut *known {
            Some(known) if known.until > Instant::now() => known,
            stale => {
                let request = Request::get(robots_url(url));
                let mut trail = self.cache.as_ref().map(|cache| cache.trail(&request, "", ROBOTS));
                let robots = Box::pin(self.fetch_robots(&request, session, &mut trail)).await.map(Arc::new);
                keep(trail).await;
                let until = Instant::now() + if robots.is_ok() { robots::LIFETIME } else { ROBOTS_FAILURE };
                stale.insert(KnownRobots { robots, until })
            }
        };
        match &known.robots {
            Ok(robots) if robots.allows(url) => Ok(robots.crawl_delay()),
            Ok(_) => Err(Problem::new(Reason::Robots, format!("robots.txt forbids {} (`fetch.robots`)", url.path()))),
            Err(problem) => Err(problem.clone()),
        }
    }

    async fn fetch_robots(
        &self,
        request: &Request,
        session: &Session,
        trail: &mut Option<Box<Trail>>,
    ) -> Result<Robots, Problem> {
        // robots.txt is asked for on the first page's behalf, once a day, so the two share one delay.
        let mut hop = Hop { is_spaced: false, ..Hop::new(request, &self.config.fetch.headers, session)? };
        for _ in 0..=robots::MAX_REDIRECTS {
            match self.ask(&hop, Duration::ZERO, ROBOTS, None, trail).await {
                Ok(Answer::Redirect(status, to)) => hop.redirect(status, to),
                Ok(Answer::Page(response)) => {
                    let user_agent = &self.config.fetch.user_agent;
                    return Ok(Robots::parse(&String::from_utf8_lossy(user_agent.as_bytes()), &response.body));
                }
                Err(problem) => match (problem.reason, problem.reason.fate()) {
                    // These would stop the page itself just the same, and are clearer without a word of robots.txt.
                    (Reason::Dns | Reason::Connect | Reason::Tls | Reason::PrivateAddress, _)
                        if hop.url.origin() == request.url.origin() =>
                    {
                        return Err(problem);
                    }
                    (_, Fate::Postpone) => return Err(problem),
                    (_, Fate::Retry) => {
                        let message = format!("robots.txt can't be read, which forbids the site for now: {problem}");
                        return Err(Problem { reason: Reason::RobotsUnavailable, message, ..problem });
                    }
                    _ => break,
                },
            }
        }
        Ok(Robots::default())
    }
}

async fn keep(trail: Option<Box<Trail>>) {
    if let Some(trail) = trail {
        let _ = tokio::task::spawn_blocking(|| trail.keep()).await;
    }
}

pub fn robots_url(site: &Url) -> Url {
    site.join("/robots.txt").expect("a web URL takes a path")
}
