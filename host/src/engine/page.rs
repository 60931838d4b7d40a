//! One task, from its lease to what is committed for it. `setback.rs` has the ways in which that can go wrong.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Waker};

use async_trait::async_trait;
use bytesize::ByteSize;
use tokio::task::coop::unconstrained;
use url::Url;

use super::frontier::{self, Parent};
use super::run::Run;
use super::{fingerprint, sitemap};
use crate::document::Kind;
use crate::fetch::{Prepare, Response};
use crate::memory::Hold;
use crate::observe::{count_fill, log, shortened};
use crate::problem::{Problem, Reason};
use crate::sandbox::{Effects, Finding, Invocation, Page};
use crate::store::{Commit, End, Failure, Fingerprint, Group, Harvest, Lease};
use crate::task::{Request, Task, Work};

/// Takes a lease through to the run's batch of finished work.
pub fn begin(run: &Arc<Run>, lease: Lease) {
    let task = match Task::decode(&lease.entry.task) {
        Ok(task) => task,
        Err(error) => {
            let (message, task) = (format!("a queued task can't be read: {error}"), lease.entry.task.clone());
            log!(run.spider.logs, "errors", "{message}");
            let end = End::Failed(Failure { reason: Reason::Callback, message, task });
            return run.finished.push(Commit { lease, end, harvest: Harvest::default() }, None);
        }
    };
    let job = Job { run: run.clone(), lease: Some(lease), task, login_goes_on: false };
    let mut job = Box::pin(run.abandon.clone().run_until_cancelled_owned(job.fetch()));
    // Spawned tasks begin in no fixed order. One poll here gives each its place in its host's line, by priority.
    if pin!(unconstrained(&mut job)).poll(&mut Context::from_waker(Waker::noop())).is_pending() {
        tokio::spawn(job);
    }
}

pub struct Job {
    pub run: Arc<Run>,
    /// Taken when the job ends.
    pub lease: Option<Lease>,
    pub task: Task,
    /// Whether it has queued a further part of its login.
    pub login_goes_on: bool,
}

impl Job {
    /// Runs on the async runtime.
    async fn fetch(self) {
        let run = self.run.clone();
        let prepare = run.spider.plugin.description().prepares.then_some(&self as &dyn Prepare);
        let response = match self.task.request() {
            None => None,
            Some(request) => match run.spider.fetcher.fetch(&self.task, request, prepare).await {
                Ok(response) => Some(response),
                Err(problem) => return self.set_back(problem),
            },
        };
        run.workers.spawn(move || self.handle(response));
    }

    /// Runs on one of the spider's own threads.
    fn handle(mut self, mut response: Option<Box<Response>>) {
        let called = self.call(response.as_deref_mut());
        let is_cached = response.as_ref().is_some_and(|response| response.is_cached());
        if let Some(response) = &mut response {
            let finding = called.as_ref().ok().and_then(|(effects, _)| effects.finding.as_ref());
            response.settle_cache(!matches!(finding, Some(Finding::Banned(_) | Finding::SessionExpired)));
        }
        let (effects, errand) = match called {
            Ok(called) => called,
            Err(problem) => return self.set_back(problem),
        };
        let fetcher = &self.run.spider.fetcher;
        match (&effects.finding, response.as_deref()) {
            (Some(Finding::Banned(why)), Some(response)) => {
                if !is_cached {
                    fetcher.report_ban(response);
                }
                return self
                    .set_back(Problem::new(Reason::Banned, format!("the spider took it for a ban page: {why}")));
            }
            (Some(Finding::SessionExpired), Some(response)) => return self.log_in_again(effects.follows, response),
            (_, Some(_)) if self.task.login.is_none() && !is_cached => {
                fetcher.sessions.get(&self.task.session).got_through()
            }
            _ => {}
        }

        let (bytes, landing) = (effects.bytes, response.as_deref().and_then(|response| self.landing(response)));
        let url = response.map(|response| response.url);
        match self.harvest(effects, url.as_ref()) {
            Ok(harvest) => {
                let mut hold = self.run.uncommitted.hold();
                self.run.workers.block_on(hold.grow(bytes));
                let errand = errand.or(self.task.login.map(|_| "login"));
                self.end(End::Done { landing, errand }, harvest, Some(hold));
            }
            Err(problem) => self.set_back(problem),
        }
    }

    /// Also tells what the page was, if the host saw to it itself.
    fn call(&self, response: Option<&mut Response>) -> Result<(Effects, Option<&'static str>), Problem> {
        let (spider, task) = (&self.run.spider, &self.task);
        let page = response.map(|response| {
            let document = response.document();
            Box::new(Page { document, status: response.status, headers: std::mem::take(&mut response.headers) })
        });
        let invocation = match (&task.work, page) {
            (Work::Start, _) => {
                Invocation::Start { urls: frontier::start_urls(&spider.config).into_iter().map(String::from).collect() }
            }
            (_, Some(page)) if page.document.kind() == Kind::Sitemap => {
                return sitemap::handle(self, page).map(|effects| (effects, Some("sitemap")));
            }
            (_, page) => Invocation::Callback { page },
        };
        Ok((self.invoke(task, invocation)?, None))
    }

    pub fn invoke(&self, task: &Task, invocation: Invocation) -> Result<Effects, Problem> {
        let name = invocation.name(task).to_owned();
        let effects = self.run.spider.plugin.call(self.run.opened, task, invocation);
        effects.map_err(|message| Problem::new(Reason::Callback, format!("`{name}` failed: {message}")))
    }

    /// The fingerprint that a plain request would have for where redirects led. Requests that are told apart by more
    /// than their URL, such as two searches that both end at `/results`, have none.
    fn landing(&self, response: &Response) -> Option<Fingerprint> {
        let request = self.task.request().filter(|request| request.url != response.url)?;
        let context = fingerprint::Context::new(&self.task.callback, &self.task.session, None, None);
        let own = self.lease.as_ref()?.entry.fingerprint.filter(|own| *own == context.of_url(&request.url))?;
        Some(context.of_url(&response.url)).filter(|landing| *landing != own)
    }

    pub fn harvest(&mut self, effects: Effects, page: Option<&Url>) -> Result<Harvest, Problem> {
        let (run, task) = (&self.run, &self.task);
        let config = &run.spider.config;
        let login = task.login.filter(|_| effects.finding != Some(Finding::LoggedIn));
        let parent = Parent { page, session: &task.session, depth: task.depth + u32::from(page.is_some()), login };
        let mut harvest = Harvest { items: effects.items, ..Harvest::default() };
        let mut login_goes_on = false;
        for follow in effects.follows {
            let depth = if follow.is_sideways { task.depth } else { parent.depth };
            login_goes_on |= run.frontier.admit(&config.scope, follow, Parent { depth, ..parent }, &mut harvest);
        }
        for (item, filled, items) in &effects.filled {
            count_fill(&mut harvest.counts, &run.spider.plugin.description().items[*item], *items, filled);
        }
        harvest.counts.add(Group::Links, Reason::Malformed.label(), effects.malformed);

        let bytes: usize = harvest.entries.iter().map(|entry| entry.task.len()).sum();
        if bytes > 0 && run.queue_bytes.load(Ordering::Relaxed) + bytes as u64 > config.limits.queue {
            let message =
                format!("its requests would take the queue past {} (`limits.queue`)", ByteSize(config.limits.queue));
            return Err(Problem::new(Reason::QueueFull, message));
        }
        if let Some((query, url)) = effects.unmatched.zip(page).filter(|_| harvest.items.is_empty()) {
            run.clues.lock().unmatched.get_or_insert_with(|| (shortened(&query, 200).into_owned(), url.to_string()));
        }
        if let Some((query, url)) = effects.linkless.zip(page).filter(|_| task.depth == 0) {
            run.clues.lock().linkless.get_or_insert_with(|| (shortened(&query, 200).into_owned(), url.to_string()));
        }
        for item in harvest.items.iter().filter(|_| config.log.items) {
            log!(run.spider.logs, "items", r#type = item.kind.as_str(), item = item.json.as_str());
        }
        self.login_goes_on = login_goes_on;
        Ok(harvest)
    }

    /// Hands the task to the next commit. A login is over with its last task, however that ends.
    pub fn end(&mut self, end: End, mut harvest: Harvest, hold: Option<Hold>) {
        let Some(lease) = self.lease.take() else { return };
        if let Some(epoch) =
            self.task.login.filter(|_| !self.login_goes_on && !matches!(end, End::Retry(_) | End::Postponed(_)))
        {
            harvest.notes.push(self.run.spider.fetcher.sessions.get(&self.task.session).end_login(epoch));
        }
        self.run.finished.push(Commit { lease, end, harvest }, hold);
    }
}

#[async_trait]
impl Prepare for Job {
    async fn prepare(&self, request: &Request) -> Result<Request, Problem> {
        let (run, task, request) = (self.run.clone(), self.task.clone(), request.clone());
        let (sender, prepared) = tokio::sync::oneshot::channel();
        self.run.workers.spawn(move || drop(sender.send(run.spider.plugin.prepare(run.opened, &task, &request))));
        let prepared = prepared.await.unwrap_or_else(|_| Err("Silkpen itself crashed in it".to_owned()));
        prepared.map_err(|message| {
            Problem::new(Reason::Callback, format!("`prepare` failed: {}", shortened(&message, 8 << 10)))
        })
    }
}
