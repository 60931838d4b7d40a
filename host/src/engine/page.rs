//! One task, from its lease to what is committed for it.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Waker};
use std::time::Duration;

use bytesize::ByteSize;
use jiff::Timestamp;
use reqwest::header::CONTENT_TYPE;
use tokio::task::coop::unconstrained;

use super::fingerprint;
use super::run::Run;
use crate::document::Document;
use crate::fetch::{Response, without_credentials};
use crate::observe::{log, shortened};
use crate::problem::{Fate, Problem, Reason};
use crate::sandbox::{Effects, Invocation, Page};
use crate::store::{Commit, End, Entry, Failure, Harvest, Lease};
use crate::task::{Task, Work};

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);

/// Takes a lease through to the run's batch of finished work.
pub fn begin(run: &Arc<Run>, lease: Lease) {
    let task = match Task::decode(&lease.entry.task) {
        Ok(task) => task,
        Err(error) => {
            let (message, task) = (format!("a queued task can't be read: {error}"), lease.entry.task.clone());
            log!(run.spider.logs, "errors", "{message}");
            let end = End::Failed(Failure { reason: Reason::Callback, message, task });
            return run.finished.push(Commit { lease, end }, None);
        }
    };
    let job = Job { run: run.clone(), lease: Some(lease), task };
    let mut job = Box::pin(run.abandon.clone().run_until_cancelled_owned(job.fetch()));
    // Spawned tasks begin in no fixed order. One poll here gives each its place in its host's line, by priority.
    if pin!(unconstrained(&mut job)).poll(&mut Context::from_waker(Waker::noop())).is_pending() {
        tokio::spawn(job);
    }
}

struct Job {
    run: Arc<Run>,
    /// Taken when the job ends.
    lease: Option<Lease>,
    task: Task,
}

impl Job {
    /// Runs on the async runtime.
    async fn fetch(mut self) {
        let run = self.run.clone();
        let response = match self.task.request() {
            None => None,
            Some(request) => match run.spider.fetcher.fetch(request).await {
                Ok(response) => Some(response),
                Err(problem) => return self.give_up(problem),
            },
        };
        run.workers.spawn(move || self.handle(response));
    }

    /// Runs on one of the spider's own threads.
    fn handle(mut self, mut response: Option<Response>) {
        let harvested = self.call(response.as_mut()).and_then(|effects| {
            let bytes = effects.bytes;
            Ok((self.harvest(effects, response.as_ref())?, bytes))
        });
        drop(response);
        match harvested {
            Ok((harvest, bytes)) => {
                let mut hold = self.run.uncommitted.hold();
                self.run.workers.block_on(hold.grow(bytes));
                if let Some(lease) = self.lease.take() {
                    self.run.finished.push(Commit { lease, end: End::Done(harvest) }, Some(hold));
                }
            }
            Err(problem) => self.give_up(problem),
        }
    }

    fn call(&self, response: Option<&mut Response>) -> Result<Effects, Problem> {
        let (spider, task) = (&self.run.spider, &self.task);
        let page = response.map(|response| {
            let headers = std::mem::take(&mut response.headers);
            let content_type = headers.get_all(CONTENT_TYPE).iter().next_back().map(|value| value.as_bytes());
            let document = Document::new(response.url.clone(), content_type, response.body.clone());
            Box::new(Page { document, status: response.status, headers, depth: task.depth })
        });
        let start_urls: Vec<String>;
        let (name, invocation) = if matches!(task.work, Work::Start) {
            start_urls = spider.config.start_urls.iter().map(|url| without_credentials(url).into()).collect();
            ("start", Invocation::Start { urls: &start_urls })
        } else {
            let state = task.state.as_ref().map_or("null", |state| state.get());
            (task.callback.as_str(), Invocation::Callback { name: &task.callback, state, page })
        };
        let effects = spider.plugin.call(self.run.opened, invocation);
        effects.map_err(|message| Problem::new(Reason::Callback, format!("`{name}` failed: {message}")))
    }

    fn harvest(&self, effects: Effects, response: Option<&Response>) -> Result<Harvest, Problem> {
        let (run, task) = (&self.run, &self.task);
        let config = &run.spider.config;
        let url = response.map(|response| &response.url);
        let (entries, counts) = run.frontier.admit(&config.scope, effects.follows, effects.malformed, task.depth, url);

        let bytes: usize = entries.iter().map(|entry| entry.task.len()).sum();
        if bytes > 0 && run.queue_bytes.load(Ordering::Relaxed) + bytes as u64 > config.limits.queue {
            let message =
                format!("its requests would take the queue past {} (`limits.queue`)", ByteSize(config.limits.queue));
            return Err(Problem::new(Reason::QueueFull, message));
        }
        if let Some((query, url)) = effects.unmatched.zip(url).filter(|_| effects.items.is_empty()) {
            run.clues.lock().unmatched.get_or_insert_with(|| (shortened(&query, 200).into_owned(), url.to_string()));
        }
        for item in effects.items.iter().filter(|_| config.log.items) {
            log!(run.spider.logs, "items", r#type = item.kind.as_str(), item = item.json.as_str());
        }

        let own = self.lease.as_ref().and_then(|lease| lease.entry.fingerprint);
        let redirected = url.filter(|url| task.request().is_some_and(|request| request.url != **url));
        let landing =
            redirected.map(|url| fingerprint::of_url(url, &task.callback)).filter(|landing| Some(*landing) != own);
        Ok(Harvest { landing, entries, items: effects.items, counts })
    }

    /// Ends the job without effects: to be tried again, as a failure, or as skipped.
    fn give_up(&mut self, problem: Problem) {
        let Some(lease) = self.lease.take() else { return };
        let (spider, reason) = (&self.run.spider, problem.reason);
        let (url, label, attempts) = (self.task.subject(), reason.label(), self.task.attempts + 1);
        let message = spider.config.secrets.hide(&problem.message).into_owned();
        let end = match reason.fate() {
            Fate::Retry if attempts <= spider.config.fetch.retries => {
                let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(attempts - 1)).min(LONGEST_BACKOFF);
                // The jitter keeps requests that failed together from coming back together.
                let wait = backoff.mul_f64(1.0 + fastrand::f64() / 4.0).max(problem.retry_after.unwrap_or_default());
                log!(spider.logs, "info", url, attempts, "trying again in {:.1} s: {message}", wait.as_secs_f64());
                let task = Task { attempts, ..self.task.clone() }.encode();
                End::Retry(Entry { due: Some(Timestamp::now() + wait), task, ..lease.entry.clone() })
            }
            Fate::Retry | Fate::Fail => {
                let from = self.task.request().and_then(|request| request.referrer.as_deref());
                log!(spider.logs, "errors", url, reason = &*label, attempts, from, "{message}");
                End::Failed(Failure {
                    reason,
                    message: message.clone(),
                    task: Task { attempts: 0, ..self.task.clone() }.encode(),
                })
            }
            Fate::Skip => {
                log!(spider.logs, "info", url, reason = &*label, "skipped: {message}");
                End::Skipped(reason)
            }
        };
        if !matches!(end, End::Retry(_)) {
            let example =
                || format!("{}: {}", shortened(&spider.config.secrets.hide(url), 200), shortened(&message, 600));
            self.run.clues.lock().examples.entry(label.into_owned()).or_insert_with(example);
        }
        self.run.finished.push(Commit { lease, end }, None);
    }
}

/// A panic in the host must cost one page, and not leave the run waiting for its lease.
impl Drop for Job {
    fn drop(&mut self) {
        if self.lease.is_some() && !self.run.abandon.is_cancelled() {
            self.give_up(Problem::new(Reason::Callback, "Silkpen itself crashed on this page. Please report that"));
        }
    }
}
