//! The beginning and the end of runs, and the operator's say in them.

use anyhow::Result;
use jiff::Timestamp;

use super::ledger::Ledger;
use super::seen::Mirror;
use crate::problem::Reason;
use crate::store::{Command, Counts, Entry, Group, Opened, Opening, Run, Standing};

const KEPT_RUNS: i64 = 1000;

impl Ledger<'_> {
    pub fn standing(&self) -> Result<Standing> {
        let sql = "SELECT since, seeded_end, paused, start_asked OR EXISTS (SELECT 1 FROM inbox) FROM control";
        let (since, seeded_end, is_paused, is_called): (i64, Option<i64>, bool, bool) = self.row(sql, [])?;
        Ok(Standing {
            now: Timestamp::now(),
            since: Timestamp::from_millisecond(since)?,
            seeded_end: seeded_end.map(Timestamp::from_millisecond).transpose()?,
            has_work: is_called || self.active_run()?.is_some(),
            is_paused,
            is_superseded: false,
        })
    }

    /// When the unfinished run began, and whether it was seeded.
    pub fn active_run(&self) -> Result<Option<(i64, bool)>> {
        Ok(self.rows("SELECT started, seeded FROM runs WHERE id = ? AND ended IS NULL", [self.totals.run])?.pop())
    }

    pub fn open_run(&mut self, start: &Entry, opening: Opening) -> Result<Option<Opened>> {
        let (standing, active) = (self.standing()?, self.active_run()?);
        let is_due = opening == Opening::Always || opening == Opening::After(standing.seeded_end);
        if standing.is_paused || !(is_due || standing.has_work) {
            return Ok(None);
        }
        let (started, is_seeded) = match active {
            Some(active) => active,
            None => {
                let is_seeded =
                    self.execute("UPDATE control SET start_asked = 0 WHERE start_asked", [])? == 1 || is_due;
                let (now, run) = (standing.now.as_millisecond(), self.totals.run + 1);
                self.totals.run = run;
                self.execute("INSERT INTO runs VALUES (?, ?, ?, NULL, NULL)", (run, now, is_seeded))?;
                self.clear_seen()?;
                self.execute("DELETE FROM runs WHERE id <= ?", [run - KEPT_RUNS])?;
                self.execute("DELETE FROM counts WHERE run <= ?", [run - KEPT_RUNS])?;
                (now, is_seeded)
            }
        };
        if is_seeded {
            self.admit(start)?;
        }
        let started = Timestamp::from_millisecond(started)?;
        Ok(Some(Opened { id: self.totals.run as u64, started, resumed: active.is_some() }))
    }

    /// The seen set stays until the next run begins, so that retrying a failure doesn't crawl the site again.
    pub fn end_run(&mut self, run: u64, cut: Option<Reason>) -> Result<bool> {
        let Some((_, is_seeded)) = self.active_run()?.filter(|_| self.totals.run == run as i64) else {
            return Ok(true);
        };
        match cut {
            None if self.totals.tasks > 0 || self.value("SELECT EXISTS (SELECT 1 FROM inbox)", [])? => {
                return Ok(false);
            }
            None => {}
            Some(reason) => {
                self.counts.add(Group::Skipped, reason.label(), self.totals.requests);
                self.clear_queue()?;
            }
        }
        // An idle spider should hold no memory for this.
        *self.mirror = Mirror::default();
        let now = Timestamp::now().as_millisecond();
        self.execute(
            "UPDATE runs SET ended = ?, cut = ? WHERE id = ?",
            (now, cut.map(Reason::label), self.totals.run),
        )?;
        self.execute("UPDATE control SET seeded_end = ? WHERE ?", (now, is_seeded))?;
        Ok(true)
    }

    pub fn steer(&mut self, command: &Command) -> Result<bool> {
        let sql = match command {
            Command::Start if self.active_run()?.is_some_and(|(_, is_seeded)| is_seeded) => return Ok(false),
            Command::Start => "UPDATE control SET start_asked = 1",
            Command::Pause => "UPDATE control SET paused = 1 WHERE NOT paused",
            Command::Resume => "UPDATE control SET paused = 0 WHERE paused",
            Command::DropOutput(output) => return self.drop_output(output),
            Command::ForgetState => {
                self.totals.state_bytes = 0;
                self.execute("DELETE FROM contents", [])?;
                "DELETE FROM state"
            }
            Command::ForgetSessions => {
                self.execute("UPDATE control SET session_resets = session_resets + 1", [])?;
                "DELETE FROM notes"
            }
            Command::ForgetRun => {
                self.end_run(self.totals.run as u64, Some(Reason::Reset))?;
                self.clear_seen()?;
                self.connection.execute_batch("DELETE FROM inbox; DELETE FROM failures;")?;
                let sql = "UPDATE control SET since = ?, seeded_end = NULL, start_asked = 0";
                return Ok(self.execute(sql, [Timestamp::now().as_millisecond()])? > 0);
            }
        };
        Ok(self.execute(sql, [])? > 0)
    }

    pub fn runs(&self, most: usize) -> Result<Vec<Run>> {
        let run = |(id, started, ended, cut): (i64, i64, Option<i64>, Option<String>)| {
            let mut counts = Counts::default();
            let sql = "SELECT name, detail, amount FROM counts WHERE run = ?";
            for (name, detail, amount) in self.rows::<(String, String, i64)>(sql, [id])? {
                counts.add_named(&name, detail, amount);
            }
            let ended = ended.map(Timestamp::from_millisecond).transpose()?;
            Ok(Run { id: id as u64, started: Timestamp::from_millisecond(started)?, ended, cut, counts })
        };
        let rows = self.rows("SELECT id, started, ended, cut FROM runs ORDER BY id DESC LIMIT ?", [most as i64])?;
        rows.into_iter().map(run).collect()
    }
}
