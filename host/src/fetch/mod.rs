//! From a request to a page. Redirects are followed here, so that the scope, the address rule, robots.txt and
//! politeness apply at every hop.

mod address;
mod body;
mod client;
mod errors;
mod exchange;
mod hop;
mod pace;
mod politeness;
mod registry;
mod robots;
mod scope;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use tokio::time::Instant;
use url::{Position, Url};

pub use client::Network;
pub use exchange::Response;
pub use hop::{host_and_port, is_web, without_credentials};
pub use scope::judge_link;

use self::body::Wanted;
use self::exchange::{Answer, Exchange};
use self::hop::Hop;
use self::registry::Registry;
use self::robots::Robots;
use crate::config::SpiderConfig;
use crate::observe::Logs;
use crate::problem::{Fate, Problem, Reason};
use crate::task::Request;

/// How long a failure to get robots.txt stands for the requests behind it. A retry waits at least as long.
const ROBOTS_FAILURE: Duration = Duration::from_millis(900);

/// One spider's fetcher.
pub struct Fetcher {
    config: Arc<SpiderConfig>,
    exchange: Exchange,
    robots: Registry<tokio::sync::Mutex<Option<KnownRobots>>>,
}

struct KnownRobots {
    robots: Result<Arc<Robots>, Problem>,
    until: Instant,
}

impl Fetcher {
    pub fn new(config: Arc<SpiderConfig>, network: &Network, logs: Logs) -> Result<Self> {
        let exchange = Exchange::new(config.clone(), network, logs)?;
        Ok(Self { config, exchange, robots: Registry::new(10_000, |_| true) })
    }

    /// Makes one attempt.
    pub async fn fetch(&self, request: &Request) -> Result<Response, Problem> {
        let config = &self.config;
        // The scope may have changed since the request was queued.
        judge_link(&config.scope, &request.url, 0)
            .map_err(|reason| Problem::new(reason, "it is outside `scope.hosts`"))?;
        let mut hop = self.hop(request.url.clone());
        hop.referrer.clone_from(&request.referrer);
        for _ in 0..=config.fetch.max_redirects {
            let crawl_delay = self.consult_robots(&hop.url).await?;
            match self.exchange.send(&hop, crawl_delay, Wanted::Text(config.fetch.max_body)).await? {
                Answer::Page(response) => return Ok(response),
                Answer::Redirect(to) => {
                    scope::judge_redirect(&config.scope, &to)?;
                    hop.redirect(to);
                }
            }
        }
        let message = format!("it redirects more than {} times (`fetch.max_redirects`)", config.fetch.max_redirects);
        Err(Problem::new(Reason::Redirects, message))
    }

    fn hop(&self, url: Url) -> Hop {
        Hop { method: Method::GET, url, headers: self.config.fetch.headers.clone(), referrer: None }
    }

    /// Refuses what robots.txt forbids, and otherwise returns its Crawl-delay.
    async fn consult_robots(&self, url: &Url) -> Result<Duration, Problem> {
        if !self.config.fetch.robots {
            return Ok(Duration::ZERO);
        }
        let site = self.robots.get(&url[..Position::BeforePath], Default::default);
        let mut known = site.lock().await;
        let known = match &mut *known {
            Some(known) if known.until > Instant::now() => known,
            stale => {
                let robots = Box::pin(self.fetch_robots(url)).await.map(Arc::new);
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

    async fn fetch_robots(&self, site: &Url) -> Result<Robots, Problem> {
        let mut hop = self.hop(site.join("/robots.txt").expect("a web URL takes a path"));
        for _ in 0..=robots::MAX_REDIRECTS {
            match self.exchange.send(&hop, Duration::ZERO, Wanted::Beginning(robots::MAX_BYTES)).await {
                Ok(Answer::Redirect(to)) => hop.redirect(to),
                Ok(Answer::Page(response)) => {
                    let user_agent =
                        self.config.fetch.headers.get("user-agent").unwrap_or(&self.config.fetch.user_agent);
                    return Ok(Robots::parse(&String::from_utf8_lossy(user_agent.as_bytes()), &response.body));
                }
                Err(problem) => match (problem.reason, problem.reason.fate()) {
                    // These would stop the page itself just the same, and are clearer without a word of robots.txt.
                    (Reason::Dns | Reason::Connect | Reason::Tls | Reason::PrivateAddress, _)
                        if hop.url.origin() == site.origin() =>
                    {
                        return Err(problem);
                    }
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
