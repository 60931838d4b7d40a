//! A run's counters. They change in the same transaction as what they count, so they always add up.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{Commit, End, Verdict};
use crate::problem::Reason;

/// The detail under which the steps that handle a source's rows are counted.
pub const ROWS: &str = "rows";

/// What is counted. Some groups are split by a detail, such as a reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// Requests that entered the queue. Each is pending, or counts as done, failed or skipped.
    Queued,
    Done,
    Failed,
    Skipped,
    Retried,
    /// Calls without a page: `start` and steps.
    Steps,
    FailedSteps,
    Items,
    /// Links that never became requests.
    Links,
    /// Items by their type, and by `Type.field` those that had a value for that field.
    Filled,
    /// A source's rows that went to the spider, and those that were read again and hadn't changed.
    Rows,
    RowsAgain,
    /// The source's watermark is the detail that counts 1.
    Watermark,
    /// Items that were dropped because their content hadn't changed.
    Unchanged,
    /// Pages that the server said hadn't changed.
    UnchangedPages,
}

impl Group {
    const NAMES: [(Self, &str); 15] = [
        (Self::Queued, "queued"),
        (Self::Done, "done"),
        (Self::Failed, "failed"),
        (Self::Skipped, "skipped"),
        (Self::Retried, "retried"),
        (Self::Steps, "steps"),
        (Self::FailedSteps, "failed-steps"),
        (Self::Items, "items"),
        (Self::Links, "links"),
        (Self::Filled, "filled"),
        (Self::Rows, "rows"),
        (Self::RowsAgain, "rows-again"),
        (Self::Watermark, "watermark"),
        (Self::Unchanged, "unchanged"),
        (Self::UnchangedPages, "unchanged-pages"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// Where a failed task is counted.
    pub fn of_failure(is_request: bool) -> Self {
        if is_request { Self::Failed } else { Self::FailedSteps }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counts(BTreeMap<(Group, Cow<'static, str>), i64>);

impl Counts {
    pub fn add(&mut self, group: Group, detail: impl Into<Cow<'static, str>>, amount: i64) {
        if amount != 0 {
            *self.0.entry((group, detail.into())).or_default() += amount;
        }
    }

    /// Adds a stored counter. One that a newer Silkpen keeps is passed over.
    pub(super) fn add_named(&mut self, name: &str, detail: String, amount: i64) {
        if let Some((group, _)) = Group::NAMES.iter().find(|(_, known)| *known == name) {
            self.add(*group, detail, amount);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Group, &str, i64)> {
        self.0.iter().filter(|(_, amount)| **amount != 0).map(|((group, detail), amount)| (*group, &**detail, *amount))
    }

    pub fn details(&self, group: Group) -> impl Iterator<Item = (&str, i64)> {
        self.iter().filter(move |(of, ..)| *of == group).map(|(_, detail, amount)| (detail, amount))
    }

    pub fn total(&self, group: Group) -> i64 {
        self.details(group).map(|(_, amount)| amount).sum()
    }

    pub fn of(&self, group: Group, reason: Reason) -> i64 {
        self.get(group, &reason.label())
    }

    pub fn get(&self, group: Group, detail: &str) -> i64 {
        self.0.get(&(group, detail.to_owned().into())).copied().unwrap_or_default()
    }

    /// Whether the run has read a source, or has tried to.
    pub fn has_source(&self) -> bool {
        self.get(Group::Steps, ROWS) + self.of(Group::FailedSteps, Reason::Source) > 0
    }

    pub fn watermark(&self) -> Option<&str> {
        self.details(Group::Watermark).filter(|(_, amount)| *amount > 0).map(|(watermark, _)| watermark).last()
    }

    /// Requests that haven't ended yet.
    pub fn pending(&self) -> i64 {
        self.total(Group::Queued) - self.total(Group::Done) - self.total(Group::Failed) - self.total(Group::Skipped)
    }

    /// Counts how a commit ended. The entries that it queued are counted as the seen set judges them.
    pub(super) fn tally(&mut self, commit: &Commit, verdict: &Verdict) {
        let is_request = commit.lease.entry.is_request();
        match (verdict, &commit.end) {
            (Verdict::Stale | Verdict::Conflict(_), _) | (_, End::Postponed(_)) => {}
            (Verdict::Duplicate, _) => self.add(Group::Skipped, Reason::Duplicate.label(), 1),
            (_, End::Skipped(reason)) => self.add(Group::Skipped, reason.label(), 1),
            (_, End::Retry(_)) => self.add(Group::Retried, "", 1),
            (_, End::Failed(failure)) => self.add(Group::of_failure(is_request), failure.reason.label(), 1),
            (_, End::Done { errand, .. }) => {
                self.add(if is_request { Group::Done } else { Group::Steps }, errand.unwrap_or_default(), 1)
            }
        }
        if *verdict == Verdict::Accepted {
            self.add(
                Group::Items,
                "",
                commit.harvest.items.iter().filter(|item| item.label.only.is_none()).count() as i64,
            );
            for ((group, detail), amount) in &commit.harvest.counts.0 {
                self.add(*group, detail.clone(), *amount);
            }
        }
    }
}
