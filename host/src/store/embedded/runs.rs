//! The beginning and the end of runs.

use anyhow::Result;
use jiff::Timestamp;

use super::ledger::Ledger;
use crate::problem::Reason;
use crate::store::{Counts, Entry, Group, Opened, Opening, Run};

impl Ledger<'_> {
    pub fn open_run(&mut self, start: &Entry, opening: Opening) -> Result<Option<Opened>> {
        let opened = match self.last_run()? {
            Some(Run { id, started, ended: None, .. }) => Opened { id, started, resumed: true },
            Some(_) if opening == Opening::First => return Ok(None),
            _ => {
                let now = Timestamp::now().as_millisecond();
                self.totals.run += 1;
                self.execute("INSERT INTO runs VALUES (?, ?, NULL)", (self.totals.run, now))?;
                self.execute("DELETE FROM seen", [])?;
                Opened { id: self.totals.run as u64, started: Timestamp::from_millisecond(now)?, resumed: false }
            }
        };
        self.admit(start)?;
        Ok(Some(opened))
    }

    /// The seen set stays until the next run begins, so that retrying a failure doesn't crawl the site again.
    pub fn end_run(&mut self, cut: Option<Reason>) -> Result<bool> {
        match cut {
            None if self.totals.tasks > 0 => return Ok(false),
            None => {}
            Some(reason) => {
                self.counts.add(Group::Skipped, reason.label(), self.totals.requests);
                self.clear_queue()?;
            }
        }
        let now = Timestamp::now().as_millisecond();
        Ok(self.execute("UPDATE runs SET ended = ? WHERE id = ? AND ended IS NULL", (now, self.totals.run))? == 1)
    }

    pub fn last_run(&self) -> Result<Option<Run>> {
        Ok(self.runs(1)?.pop())
    }

    pub fn runs(&self, most: usize) -> Result<Vec<Run>> {
        let run = |(id, started, ended): (i64, i64, Option<i64>)| {
            let mut counts = Counts::default();
            for (name, detail, amount) in
                self.rows::<(String, String, i64)>("SELECT name, detail, amount FROM counts WHERE run = ?", [id])?
            {
                if let Some(group) = Group::named(&name) {
                    counts.add(group, detail, amount);
                }
            }
            let ended = ended.map(Timestamp::from_millisecond).transpose()?;
            Ok(Run { id: id as u64, started: Timestamp::from_millisecond(started)?, ended, counts })
        };
        self.rows("SELECT id, started, ended FROM runs ORDER BY id DESC LIMIT ?", [most as i64])?
            .into_iter()
            .map(run)
            .collect()
    }
}
