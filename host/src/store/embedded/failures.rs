//! Tasks that failed for good, kept until they are retried, dropped, or done by a later run.

use anyhow::Result;
use jiff::Timestamp;

use super::ledger::Ledger;
use crate::store::{Entry, Failure, Fingerprint, Group, KeptFailure, Remedy};

/// How many failures are in memory at a time.
const PAGE: i64 = 1000;

impl Ledger<'_> {
    /// `run` is 0 for what was never one of a run's tasks.
    pub fn keep_failure(&mut self, run: i64, entry: &Entry, Failure { reason, message, task }: &Failure) -> Result<()> {
        let now = Timestamp::now().as_millisecond();
        let row = (run, now, reason.label(), message, &entry.lane, -i64::from(entry.priority), entry.fingerprint, task);
        self.execute("INSERT INTO failures VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).map(drop)
    }

    pub fn failures(&self, after: u64) -> Result<Vec<KeptFailure>> {
        let sql = "SELECT id, run, at, reason, message, task FROM failures WHERE id > ? ORDER BY id LIMIT ?";
        let rows: Vec<(i64, i64, i64, String, String, String)> = self.rows(sql, (after as i64, PAGE))?;
        let failure = |(id, run, at, reason, message, task)| {
            Ok(KeptFailure {
                id: id as u64,
                run: run as u64,
                at: Timestamp::from_millisecond(at)?,
                reason,
                message,
                task,
            })
        };
        rows.into_iter().map(failure).collect()
    }

    pub fn remedy(&mut self, ids: &[u64], remedy: Remedy) -> Result<()> {
        let sql = "DELETE FROM failures WHERE id = ? RETURNING run, reason, lane, rank, fingerprint, task";
        for id in ids {
            let row: Option<(i64, String, String, i64, Option<Fingerprint>, String)> =
                self.rows(sql, [*id as i64])?.pop();
            let Some((run, reason, lane, rank, fingerprint, task)) = row.filter(|_| remedy == Remedy::Retry) else {
                continue;
            };
            // With a time, it goes where a host in another process looks for new work.
            let entry = Entry { lane, priority: -rank as i32, fingerprint, due: Some(Timestamp::now()), task };
            if self.totals.run == 0 {
                self.push(&entry)?;
            } else if run == self.totals.run {
                self.counts.add(Group::of_failure(entry.is_request()), reason, -1);
                self.enqueue(&entry)?;
            } else {
                self.admit(&entry)?;
            }
        }
        if self.totals.tasks > 0 {
            self.execute(
                "UPDATE runs SET ended = NULL, cut = NULL, seeded = 0 WHERE id = ? AND ended IS NOT NULL",
                [self.totals.run],
            )?;
        }
        Ok(())
    }
}
