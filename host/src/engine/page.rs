//! One task, from its lease to what is committed for it. `setback.rs` has the ways in which that can go wrong.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Waker};

use async_trait::async_trait;
use bytesize::ByteSize;
use reqwest::StatusCode;
use tokio::task::coop::unconstrained;
use url::Url;

use super::batch::Rider;
use super::frontier::{self, Parent};
use super::revalidate::Memo;
use super::run::Run;
use super::state::{self, Reader};
use super::{changes, fingerprint, message, sitemap};
use crate::document::Kind;
use crate::fetch::{Prepare, Response};
use crate::observe::{count_fill, log, shortened};
use crate::problem::{Problem, Reason};
use crate::sandbox::{Effects, Finding, Invocation, Page, Setting};
use crate::store::{Commit, End, Entry, Failure, Fingerprint, Group, Harvest, Lease};
use crate::task::{Request, Task, Work};

/// Takes a lease through to the run's batch of finished work.
pub fn begin(run: &Arc<Run>, lease: Lease) {
    let task = match Task::decode(&lease.entry.task) {
        Ok(task) => task,
        Err(error) => {
            let (message, task) = (format!("a queued task can't be read: {error}"), lease.entry.task.clone());
            log!(run.spider.logs, "errors", "{message}");
            let end = End::Failed(Failure { reason: Reason::Callback, message, task });
            return run.finished.push(Commit { lease, end, harvest: Harvest::default() }, Rider::default());
        }
    };
    if let Work::Deliver(item) = task.work {
        let (end, harvest) =
            (End::Done { landing: None, errand: None }, Harvest { items: vec![*item], ..Harvest::default() });
        return run.finished.push(Commit { lease, end, harvest }, Rider::default());
    }
    let job = Job { run: run.clone(), lease: Some(lease), task, login_goes_on: false, memo: None };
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
    /// What an earlier run kept of the page.
    pub memo: Option<Box<Memo>>,
}

impl Job {
    /// Runs on the async runtime.
    async fn fetch(mut self) {
        if let Work::Message(message) = &self.task.work {
            let read = message.bytes().and_then(|message| message::entry(&self.run.spider.config, &message));
            return self.take_message(read);
        }
        let run = self.run.clone();
        if let Work::Rows(work) = &self.task.work {
            let work = work.clone();
            return run.workers.spawn(move || self.handle_rows(work));
        }
        self.memo = self.recall_memo().await;
        let conditional = self.memo.as_ref().zip(self.task.request()).map(|(memo, request)| memo.condition(request));
        let prepare = run.spider.plugin.description().prepares.then_some(&self as &dyn Prepare);
        let response = match conditional.as_ref().or(self.task.request()) {
            None => None,
            Some(request) => match run.spider.fetcher.fetch(&self.task, request, prepare).await {
                Ok(response) => Some(response),
                Err(problem) => return self.set_back(problem),
            },
        };
        run.workers.spawn(move || self.handle(response));
    }

    /// A message that was set aside may be fine under the config of today. Like any push, it bypasses the seen set.
    fn take_message(mut self, read: Result<Entry, String>) {
        match read {
            Ok(entry) => {
                let harvest = Harvest { entries: vec![Entry { fingerprint: None, ..entry }], ..Harvest::default() };
                self.end(End::Done { landing: None, errand: None }, harvest);
            }
            Err(why) => self.set_back(Problem::new(Reason::BadMessage, why)),
        }
    }

    /// Runs on one of the spider's own threads.
    fn handle(mut self, mut response: Option<Box<Response>>) {
        let called = self.call(response.as_deref());
        let is_cached = response.as_ref().is_some_and(|response| response.is_cached());
        if let Some(response) = &mut response {
            let finding = called.as_ref().ok().and_then(|(effects, _)| effects.finding.as_ref());
            response.settle_cache(!matches!(finding, Some(Finding::Banned(_) | Finding::SessionExpired)));
        }
        let (mut effects, errand) = match called {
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

        if let Some(response) = response.as_deref().filter(|_| !effects.is_replay) {
            self.write_memo(response, &mut effects);
        }
        let (bytes, landing) = (effects.bytes, response.as_deref().and_then(|response| self.landing(response)));
        match self.harvest(effects, response.as_ref().map(|response| &response.url)) {
            Ok(harvest) => {
                // Only a call that read the saved state can have to run again.
                let response = response.filter(|_| !harvest.reads.is_empty());
                let errand = errand.or(self.task.login.map(|_| "login"));
                self.end_call(End::Done { landing, errand }, harvest, bytes, move |job| job.handle(response));
            }
            Err(problem) => self.set_back(problem),
        }
    }

    /// Also tells what the page was, if the host saw to it itself.
    fn call(&mut self, response: Option<&Response>) -> Result<(Effects, Option<&'static str>), Problem> {
        if let Some(response) = response.filter(|response| response.status == StatusCode::NOT_MODIFIED)
            && let Some(memo) = self.memo.take()
        {
            let stray = || {
                Problem::new(Reason::BrokenResponse, "it now redirects to another page, which was said to be unchanged")
            };
            return memo.replay(response).map(|effects| (effects, None)).ok_or_else(stray);
        }
        let (spider, task) = (&self.run.spider, &self.task);
        let page = response.map(|response| {
            let document = response.document();
            Box::new(Page { document, status: response.status, headers: response.headers.clone() })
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
        with_state(&self.run, &name, |setting| self.run.spider.plugin.call(setting, task, invocation))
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
        let (reads, writes) = (effects.reads.into_iter().collect(), effects.writes.into_iter().collect());
        let mut harvest = Harvest { items: effects.items, reads, writes, ..Harvest::default() };
        for item in &mut harvest.items {
            item.label = run.label();
            if config.incremental.changed_only {
                item.change = changes::mark(&config.incremental, &run.spider.plugin.description().items, item);
            }
        }
        let mut login_goes_on = false;
        for follow in effects.follows {
            let depth = if follow.is_sideways { task.depth } else { parent.depth };
            login_goes_on |= run.frontier.admit(&config.scope, follow, Parent { depth, ..parent }, &mut harvest);
        }
        for (item, filled, items) in &effects.filled {
            count_fill(&mut harvest.counts, &run.spider.plugin.description().items[*item], *items, filled);
        }
        harvest.counts.add(Group::UnchangedPages, "", effects.is_replay.into());
        harvest.counts.add(Group::Links, Reason::Malformed.label(), effects.malformed);

        let bytes: usize = harvest.entries.iter().map(|entry| entry.task.len()).sum();
        if bytes > 0 && run.queue_bytes.load(Ordering::Relaxed) + bytes as u64 > config.limits.queue {
            let message =
                format!("its requests would take the queue past {} (`limits.queue`)", ByteSize(config.limits.queue));
            return Err(Problem::new(Reason::QueueFull, message));
        }
        state::check_room(run, &harvest)?;
        if matches!(task.work, Work::Start) {
            self.open_source(&mut harvest)?;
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

    /// Hands a call's harvest of about `bytes` to the next commit. If the saved state that it read has changed, now or
    /// by then, `again` gets the job instead.
    pub fn end_call(mut self, end: End, harvest: Harvest, bytes: usize, again: impl FnOnce(Self) + Send + 'static) {
        let run = self.run.clone();
        let mut hold = run.uncommitted.hold();
        run.workers.block_on(hold.grow(bytes));
        let mut rider = Rider { _hold: Some(hold), rerun: None };
        if harvest.reads.is_empty() && harvest.writes.is_empty() {
            return self.commit(end, harvest).map_or((), |commit| run.finished.push(commit, rider));
        }
        // Held until the push, so that commits reach the store in the order in which they saw each other's writes.
        let mut unsettled = run.unsettled.lock();
        let Some(stake) = unsettled.stake(&harvest) else { return run.workers.spawn(|| again(self)) };
        let Some(commit) = self.commit(end, harvest) else { return };
        let rerun = move |lease| {
            self.lease = Some(lease);
            again(self);
        };
        rider.rerun = Some((stake, Box::new(rerun)));
        run.finished.push(commit, rider);
    }

    /// Ends a job that has nothing from the spider to save.
    pub fn end(&mut self, end: End, harvest: Harvest) {
        if let Some(commit) = self.commit(end, harvest) {
            self.run.finished.push(commit, Rider::default());
        }
    }

    /// A login is over with its last task, however that ends.
    fn commit(&mut self, end: End, mut harvest: Harvest) -> Option<Commit> {
        let lease = self.lease.take()?;
        if let Some(epoch) =
            self.task.login.filter(|_| !self.login_goes_on && !matches!(end, End::Retry(_) | End::Postponed(_)))
        {
            harvest.notes.push(self.run.spider.fetcher.sessions.get(&self.task.session).end_login(epoch));
        }
        Some(Commit { lease, end, harvest })
    }
}

/// Makes a call of the spider's function `name`, with a way to its saved state.
pub fn with_state<T>(
    run: &Arc<Run>,
    name: &str,
    call: impl FnOnce(Setting) -> Result<T, String>,
) -> Result<T, Problem> {
    let reader = Reader::new(run);
    call(Setting { run: run.opened, state: Some(reader.clone()) }).map_err(|message| match reader.was_cut_off() {
        true => Problem::new(Reason::NotNow, "the store is out of reach"),
        false => Problem::new(Reason::Callback, format!("`{name}` failed: {}", shortened(&message, 8 << 10))),
    })
}

#[async_trait]
impl Prepare for Job {
    async fn prepare(&self, request: &Request) -> Result<Request, Problem> {
        let (run, task, request) = (self.run.clone(), self.task.clone(), request.clone());
        let (sender, prepared) = tokio::sync::oneshot::channel();
        self.run.workers.spawn(move || {
            let _ =
                sender.send(with_state(&run, "prepare", |setting| run.spider.plugin.prepare(setting, &task, &request)));
        });
        prepared.await.unwrap_or_else(|_| Err(Problem::new(Reason::Callback, "Silkpen itself crashed in `prepare`")))
    }
}
