//! A source's rows, from the table to a commit. Each page's commit queues the task that reads the next, so reading
//! never runs ahead of handling, and stops when the outbox is full.

use anyhow::{Result, anyhow};

use super::fingerprint;
use super::page::{Job, with_state};
use super::state::check_room;
use crate::problem::{Problem, Reason};
use crate::sandbox::Stint;
use crate::source::{Page, Row, Rows};
use crate::store::{End, Entry, Fingerprint, Group, Harvest};
use crate::task::{RowWork, Task, Work};

impl Job {
    /// Adds the reading of the source, if there is one, to what `start` gave.
    pub fn open_source(&self, harvest: &mut Harvest) -> Result<(), Problem> {
        let spider = &self.run.spider;
        if let Some(source) = &spider.source {
            let progress = self.wait(source.progress(&*spider.store))?;
            harvest.entries.push(reading(&progress.id()));
            // Until a pass ends, the run's watermark is the one that it found.
            if let Some(watermark) = progress.watermark {
                harvest.counts.add(Group::Watermark, watermark.to_string(), 1);
            }
        }
        Ok(())
    }

    /// Runs on one of the spider's own threads.
    pub fn handle_rows(mut self, work: RowWork) {
        match self.gather(&work) {
            Ok((harvest, bytes)) => {
                let end = End::Done { landing: None, errand: Some(crate::store::ROWS) };
                self.end_call(end, harvest, bytes, move |job| job.handle_rows(work));
            }
            Err(_) if self.run.abandon.is_cancelled() => {}
            Err(problem) => {
                if let Work::Rows(RowWork::One { is_stale, .. }) = &mut self.task.work {
                    *is_stale = true;
                }
                self.set_back(problem)
            }
        }
    }

    fn gather(&mut self, work: &RowWork) -> Result<(Harvest, usize), Problem> {
        let run = self.run.clone();
        let source = || self::source(run.spider.source.as_ref());
        let mut page = match work {
            RowWork::Read => self.wait(source()?.next_page(&*run.spider.store, run.opened.id))?,
            RowWork::One { row, is_stale: false } => Page::of(Some(row.clone())),
            RowWork::One { row, is_stale: true } => Page::of(self.wait(source()?.read_again(row))?),
        };

        let Stint { effects, tried, failed } = with_state(&run, "row", |setting| {
            let mut stint = run.spider.plugin.call_rows(setting, &self.task, &page.rows);
            match stint.failed.pop_if(|_| matches!(work, RowWork::One { .. })) {
                Some((_, message)) => Err(message),
                None => Ok(stint),
            }
        })?;
        let bytes = effects.bytes;
        let mut harvest = self.harvest(effects, None)?;
        // A row that failed in company gets a task and an instance of its own, and is kept if it fails there too.
        harvest.entries.extend(failed.iter().map(|(at, _)| alone(page.rows[*at].clone())));
        let next = page.settle(tried, run.opened.id, &mut harvest);
        harvest.entries.extend(next.as_deref().map(reading));
        check_room(&run, &harvest)?;

        if !matches!(work, RowWork::One { .. }) {
            harvest.counts.add(Group::Rows, "", tried as i64);
            harvest.counts.add(Group::RowsAgain, "", page.unchanged as i64);
        }
        for (watermark, amount) in page.moved.into_iter().flatten().zip([-1, 1]) {
            if let Some(watermark) = watermark {
                harvest.counts.add(Group::Watermark, watermark.to_string(), amount);
            }
        }
        Ok((harvest, bytes))
    }

    fn wait<T>(&self, reading: impl Future<Output = Result<T>>) -> Result<T, Problem> {
        let read = self.run.workers.block_on(self.run.abandon.run_until_cancelled(reading));
        let read = read.unwrap_or_else(|| Err(anyhow!("the run has stopped")));
        read.map_err(|error| Problem::new(Reason::Source, self.run.spider.config.secrets.hide(&format!("{error:#}"))))
    }
}

fn source(source: Option<&Rows>) -> Result<&Rows, Problem> {
    source.ok_or_else(|| Problem::new(Reason::Callback, "the spider's config no longer has a `[source]`"))
}

/// It gives way to what the earlier rows have queued. Its fingerprint lets a later run clear its failure.
fn reading(page: &str) -> Entry {
    entry(RowWork::Read, -1, Some(fingerprint::of_rows(page)))
}

fn alone(row: Row) -> Entry {
    let fingerprint = fingerprint::of_rows(row.json.get());
    entry(RowWork::One { row, is_stale: false }, 0, Some(fingerprint))
}

fn entry(work: RowWork, priority: i32, fingerprint: Option<Fingerprint>) -> Entry {
    let task = Task::new(Work::Rows(work), "row").encode();
    Entry { lane: Entry::STEPS.to_owned(), priority, fingerprint, due: None, task }
}
