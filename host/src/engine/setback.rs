//! A task that didn't get done: it is tried again, waits for a login, fails or is skipped.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::fingerprint;
use super::frontier::Parent;
use super::page::Job;
use crate::fetch::{Expiry, Response};
use crate::observe::{log, shortened};
use crate::problem::{Fate, Problem, Reason};
use crate::sandbox::{Follow, Invocation};
use crate::store::{End, Entry, Failure, Harvest};
use crate::task::Task;

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);

/// How long a request that found its session logging in stays out of the way.
const POSTPONEMENT: Duration = Duration::from_millis(500);

/// How many logins one page may start, beyond its retries. It may be a page that no login opens.
const LOGINS: u32 = 2;

impl Job {
    pub fn set_back(mut self, problem: Problem) {
        let (run, attempts) = (self.run.clone(), self.task.attempts + 1);
        let source = run.spider.config.source.as_ref().filter(|_| problem.reason == Reason::Source);
        let retries = source.map_or(run.spider.config.fetch.retries, |source| source.retries);
        match problem.reason.fate() {
            Fate::Postpone => {
                *run.spider.retrying.lock() = Some((Instant::now() + POSTPONEMENT * 2, format!("soon: {problem}")));
                self.requeue(End::Postponed, self.task.attempts, Some(POSTPONEMENT), Harvest::default());
            }
            Fate::Retry if attempts <= retries => {
                let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(attempts - 1)).min(LONGEST_BACKOFF);
                // The jitter keeps requests that failed together from coming back together.
                let wait = backoff.mul_f64(1.0 + fastrand::f64() / 4.0).max(problem.retry_after.unwrap_or_default());
                log!(
                    run.spider.logs,
                    "info",
                    url = self.task.subject(),
                    attempts,
                    "trying again in {:.1} s: {problem}",
                    wait.as_secs_f64()
                );
                let why = format!("in {:.0} s, because {}", wait.as_secs_f64(), shortened(&problem.message, 200));
                *run.spider.retrying.lock() = Some((Instant::now() + wait, why.clone()));
                run.clues.lock().retry = Some(why);
                self.requeue(End::Retry, attempts, Some(wait), Harvest::default());
            }
            _ if self.task.on_failure.is_some()
                && !matches!(problem.reason, Reason::Callback | Reason::QueueFull | Reason::StateFull) =>
            {
                run.workers.spawn(move || self.tell_the_spider(problem));
            }
            _ => self.give_up(&problem),
        }
    }

    /// Runs the failure callback. What it produces is saved with the failure.
    fn tell_the_spider(mut self, problem: Problem) {
        let told =
            Problem { message: self.run.spider.config.secrets.hide(&problem.message).into_owned(), ..problem.clone() };
        let effects = self.invoke(&self.task, Invocation::Failure(&told));
        match effects.and_then(|effects| Ok((effects.bytes, self.harvest(effects, None)?))) {
            Ok((bytes, harvest)) => {
                let end = self.record(&problem);
                self.end_call(end, harvest, bytes, |job| job.tell_the_spider(problem));
            }
            Err(own) if own.reason == Reason::NotNow => self.set_back(own),
            Err(own) => self.give_up(&Problem::new(own.reason, format!("{own} (it was told: {problem})"))),
        }
    }

    /// Puts back a page that found its session expired, and queues the login unless another page has.
    pub fn log_in_again(mut self, follows: Vec<Follow>, response: &Response) {
        let (run, epoch) = (self.run.clone(), response.epoch + 1);
        let hopeless =
            |why: &str| Problem::new(Reason::SessionExpired, format!("the spider found its session expired, {why}"));
        if self.task.login.is_some() {
            return self.set_back(hopeless(
                "in the login itself. If the login had worked, its last callback must call `logged_in`",
            ));
        }
        let mut harvest = Harvest::default();
        let parent = Parent { page: Some(&response.url), session: &self.task.session, depth: 0, login: Some(epoch) };
        let is_login = follows
            .into_iter()
            .all(|follow| run.frontier.admit(&run.spider.config.scope, follow, parent, &mut harvest));
        match harvest.entries.as_mut_slice() {
            // Hosts that find the same session expired queue the same fingerprint, and so one login between them.
            [login] if is_login => login.fingerprint = Some(fingerprint::of_login(&self.task.session, epoch)),
            _ => {
                let message =
                    "an expired session needs exactly one login request, in that session and within `scope.hosts`";
                return self.set_back(Problem::new(Reason::Callback, message));
            }
        }
        if self.task.attempts > run.spider.config.fetch.retries + LOGINS {
            return self.set_back(hopeless("after each login that this page started"));
        }
        match run.spider.fetcher.sessions.get(&self.task.session).expire(response.epoch) {
            Expiry::LogIn(note) => {
                log!(run.spider.logs, "info", url = self.task.subject(), "the session has expired; logging in");
                harvest.notes.push(note);
                self.requeue(End::Retry, self.task.attempts + 1, None, harvest);
            }
            Expiry::Overtaken => self.requeue(End::Retry, self.task.attempts, None, Harvest::default()),
            Expiry::Hopeless => {
                self.set_back(hopeless("and several logins in a row haven't helped. Check the credentials"))
            }
        }
    }

    fn requeue(&mut self, end: fn(Entry) -> End, attempts: u32, wait: Option<Duration>, harvest: Harvest) {
        let Some(lease) = &self.lease else { return };
        let (due, task) = (wait.map(|wait| Timestamp::now() + wait), Task { attempts, ..self.task.clone() }.encode());
        self.end(end(Entry { due, task, ..lease.entry.clone() }), harvest);
    }

    fn give_up(&mut self, problem: &Problem) {
        self.end(self.record(problem), Harvest::default());
    }

    /// Logs a problem that is final, and returns the end that it makes.
    fn record(&self, problem: &Problem) -> End {
        let (spider, reason) = (&self.run.spider, problem.reason);
        let (url, label) = (self.task.subject(), reason.label());
        let message = spider.config.secrets.hide(&problem.message).into_owned();
        let example = || {
            format!(
                "{}: {}",
                shortened(&spider.config.secrets.hide(url), 200),
                shortened(message.lines().next().unwrap_or_default(), 600)
            )
        };
        self.run.clues.lock().examples.entry(label.to_string()).or_insert_with(example);
        if reason.fate() == Fate::Skip {
            log!(spider.logs, "info", url, reason = &*label, "skipped: {message}");
            End::Skipped(reason)
        } else {
            let (attempts, from) =
                (self.task.attempts + 1, self.task.request().and_then(|request| request.referrer.as_deref()));
            log!(spider.logs, "errors", url, reason = &*label, attempts, from, "{message}");
            End::Failed(Failure { reason, message, task: Task { attempts: 0, ..self.task.clone() }.encode() })
        }
    }
}

/// A panic in the host must cost one page, and not leave the run waiting for its lease.
impl Drop for Job {
    fn drop(&mut self) {
        if self.lease.is_some() && !self.run.abandon.is_cancelled() {
            self.give_up(&Problem::new(Reason::Callback, "Silkpen itself crashed on this page. Please report that"));
        }
    }
}
