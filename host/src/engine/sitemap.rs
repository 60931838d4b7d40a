//! Sitemaps. The host follows them itself, unless the spider has a callback for them.

use std::time::Instant;

use super::page::Job;
use crate::document::Allowance;
use crate::problem::{Problem, Reason};
use crate::sandbox::{CallbackKind, Effects, Follow, Invocation, Link, Options, Page};
use crate::task::Task;

const CALLBACK: &str = "sitemap";

pub fn handle(job: &Job, page: Box<Page>) -> Result<Effects, Problem> {
    let (spider, task) = (&job.run.spider, &job.task);
    if spider.plugin.description().require(CALLBACK, CallbackKind::Page).is_ok() {
        let state = task.state.clone().filter(|_| task.callback == CALLBACK);
        return job.invoke(
            &Task { callback: CALLBACK.to_owned(), state, ..task.clone() },
            Invocation::Callback { page: Some(page) },
        );
    }

    let limits = &spider.config.limits;
    let entries = page.document.sitemap(&Allowance::new(Instant::now() + limits.time, limits.memory));
    let entries =
        entries.map_err(|error| Problem::new(Reason::TooLarge, format!("the sitemap can't be read: {error}")))?;
    let bytes = entries.iter().map(|entry| entry.url.as_str().len() * 3).sum();
    let (sitemaps, pages): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.is_sitemap);
    let own_priority = job.lease.as_ref().map_or(0, |lease| lease.entry.priority);
    // Pages go ahead of further sitemaps, so that a large index doesn't fill the queue first.
    let follows = [(sitemaps, true), (pages, false)].map(|(entries, is_sideways)| Follow {
        links: Some(entries.into_iter().map(|entry| Link { url: entry.url, lastmod: entry.lastmod }).collect()),
        callback: task.callback.clone(),
        options: Options {
            state: task.state.clone(),
            on_failure: task.on_failure.clone(),
            priority: own_priority.saturating_add((!is_sideways).into()),
            ..Options::default()
        },
        is_sideways,
    });
    Ok(Effects { follows: follows.into(), bytes, ..Effects::default() })
}
