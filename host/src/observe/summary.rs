//! A run's counters in words: the progress line, the closing account, and the likely cause of an empty run.

use std::collections::BTreeMap;
use std::fmt;

use indicatif::HumanCount;

use super::counted;
use crate::problem::Reason;
use crate::store::{Counts, Group, OutputStatus};

/// What this process saw that explains the counters.
#[derive(Debug, Clone, Default)]
pub struct Clues {
    /// The first message for each reason, by its label.
    pub examples: BTreeMap<String, String>,
    /// A query that matched nothing on a page that gave no item, with that page's URL.
    pub unmatched: Option<(String, String)>,
    /// A query that found no link on a start page, with that page's URL.
    pub linkless: Option<(String, String)>,
    /// Why a request was last put back for another attempt.
    pub retry: Option<String>,
}

pub fn progress(counts: &Counts) -> String {
    let rows = counts.has_source().then(|| counted(counts.total(Group::Rows), "row"));
    let pages = has_requests(counts).then(|| counted(counts.total(Group::Done), "page"));
    let parts: Vec<_> = rows.into_iter().chain(pages).chain([counted(counts.total(Group::Items), "item")]).collect();
    let mut line = parts.join(", ");
    let failed = counts.total(Group::Failed) + counts.total(Group::FailedSteps);
    for (amount, what) in [(failed, "failed"), (counts.total(Group::Skipped), "skipped"), (counts.pending(), "queued")]
    {
        if amount > 0 {
            line += &format!(", {} {what}", number(amount));
        }
    }
    line
}

/// A run that only reads rows says nothing of requests.
fn has_requests(counts: &Counts) -> bool {
    !counts.has_source() || counts.total(Group::Queued) > 0
}

fn rows(counts: &Counts) -> String {
    let mut line = format!("{} from the source", counted(counts.total(Group::Rows), "row"));
    if counts.total(Group::RowsAgain) > 0 {
        line += &format!(", and {} read again but unchanged", number(counts.total(Group::RowsAgain)));
    }
    line + &counts.watermark().map(|watermark| format!("; the watermark is {watermark}")).unwrap_or_default()
}

/// Lines that account for every request and row.
pub fn account(counts: &Counts, clues: &Clues) -> Vec<String> {
    let total = |group| number(counts.total(group));
    let mut requests = format!(
        "{}: {} done, {} failed, {} skipped",
        counted(counts.total(Group::Queued), "request"),
        total(Group::Done),
        total(Group::Failed),
        total(Group::Skipped)
    );
    if counts.pending() > 0 {
        requests += &format!(", {} still queued", number(counts.pending()));
    }
    if counts.total(Group::Retried) > 0 {
        requests += &format!(" ({} repeated)", counted(counts.total(Group::Retried), "attempt"));
    }

    let mut lines = Vec::from_iter(counts.has_source().then(|| rows(counts)));
    lines.extend(has_requests(counts).then_some(requests));
    lines.extend(clues.retry.iter().filter(|_| counts.pending() > 0).map(|retry| format!("  last retry: {retry}")));
    for (group, what) in
        [(Group::Failed, "failed"), (Group::Skipped, "skipped"), (Group::FailedSteps, "failed besides")]
    {
        for (reason, amount) in counts.details(group) {
            let example = clues.examples.get(reason).map(|example| format!(" ({example})")).unwrap_or_default();
            lines.push(format!("  {} {what}: {reason}{example}", number(amount)));
        }
    }
    if counts.total(Group::UnchangedPages) > 0 {
        lines.push(format!("{} unchanged", counted(counts.total(Group::UnchangedPages), "page")));
    }
    if counts.total(Group::Unchanged) > 0 {
        lines.push(format!("{} left out as unchanged", counted(counts.total(Group::Unchanged), "item")));
    }
    let links: Vec<_> =
        counts.details(Group::Links).map(|(reason, amount)| format!("{} {reason}", number(amount))).collect();
    if !links.is_empty() {
        lines.push(format!("links not followed: {}", links.join(", ")));
    } else if let Some((query, url)) = clues.linkless.as_ref().filter(|_| counts.total(Group::Queued) == 1) {
        lines.push(format!("no links were followed: `{query}` found none on {url}"));
    }
    lines
}

/// Why a run gave no items, if it gave none.
pub fn likely_cause(counts: &Counts, clues: &Clues) -> Option<String> {
    if [Group::Items, Group::Unchanged, Group::UnchangedPages].iter().any(|group| counts.total(*group) > 0) {
        return None;
    }
    // The account tells of a source that failed or had no new rows.
    if !has_requests(counts) {
        return None;
    }
    let done = counts.total(Group::Done);
    let cuts = [Reason::MaxPages, Reason::RunTime, Reason::Duplicate].map(Reason::label);
    let commonest = |group| {
        counts
            .details(group)
            .filter(|(reason, _)| cuts.iter().all(|cut| cut != reason))
            .max_by_key(|(_, amount)| *amount)
    };
    let explained = |reason: &str| clues.examples.get(reason).map_or(reason, String::as_str).to_owned();
    let worst = [Group::Failed, Group::Skipped].into_iter().filter_map(commonest).max_by_key(|(_, amount)| *amount);
    let filters = [
        (Reason::OffSite, "scope.hosts"),
        (Reason::NotAllowed, "scope.allow"),
        (Reason::Denied, "scope.deny"),
        (Reason::TooDeep, "scope.max_depth"),
    ];
    let filter =
        filters.into_iter().map(|(reason, key)| (counts.of(Group::Links, reason), key)).max().filter(|(n, _)| *n > 0);

    Some(if counts.of(Group::Failed, Reason::Callback) + counts.total(Group::FailedSteps) > 0 {
        format!("the spider failed: {}", explained(&Reason::Callback.label()))
    } else if let Some((reason, _)) = worst.filter(|(_, amount)| *amount >= done) {
        format!("{} pages couldn't be had: {}", if done == 0 { "the" } else { "many" }, explained(reason))
    } else if let Some((query, url)) = &clues.unmatched {
        format!(
            "`{query}` matched nothing on {url}. The query may be wrong for that page, or JavaScript may fill it in"
        )
    } else if let Some((amount, key)) = filter {
        format!("`{key}` ruled out {}", counted(amount, "link"))
    } else if counts.total(Group::Queued) == 0 {
        "nothing was requested. Give the spider `start_urls`".to_owned()
    } else {
        format!("the spider handled {} and emitted nothing", counted(done, "page"))
    })
}

fn number(amount: i64) -> HumanCount {
    HumanCount(amount.unsigned_abs())
}

impl fmt::Display for OutputStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, waiting) = (&self.name, counted(self.backlog as i64, "item"));
        match &self.error {
            _ if self.removed => write!(
                f,
                "{waiting} kept for the removed output {name}. Put it back, or drop them with `silkpen reset NAME --output {name}`"
            ),
            Some(error) => write!(f, "{waiting} waiting: {error}"),
            None if self.backlog > 0 => write!(f, "{waiting} waiting for output {name}"),
            None => write!(f, "output {name} is up to date"),
        }
    }
}
