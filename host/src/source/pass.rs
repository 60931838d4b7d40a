//! One pass through the table, a page at a time, and what the saved state keeps of it.
//!
//! The next watermark is settled when a pass begins, so the pass knows which of its rows the next one will read
//! again. It saves their hashes, in a memo for each page. The next pass ends a page wherever a memo ends, and so
//! needs only one memo at a time.

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::cursor::Watermark;
use super::link::Cell;
use super::{Key, Row, Rows, failing};
use crate::store::{Harvest, Store};

const PROGRESS: &str = "\0rows";

const PAGE_ROWS: usize = 2000;
/// What a page aims for, and the size at which it is read again with fewer rows.
const PAGE_BYTES: usize = 2 << 20;
const MOST_BYTES: usize = 8 * PAGE_BYTES;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    /// The database, table, key and cursor that all this is about.
    subject: String,
    pub watermark: Option<Watermark>,
    /// The last pass that ended, and how many memos it left.
    passes: u64,
    memos: u64,
    /// The run that began that pass.
    run: u64,
    pass: Option<Pass>,
    /// Rows that have been read, and that the spider's last call had no time or room for.
    rest: Vec<Row>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Pass {
    run: u64,
    /// Tells it from a pass that a reset has cut short.
    nonce: u64,
    watermark: Option<Watermark>,
    after: Option<Key>,
    page_rows: usize,
    memos_read: u64,
    memos_written: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Memo {
    /// `None` reaches to the end of the table.
    last: Option<Key>,
    /// Eight bytes for each row, in base64.
    hashes: String,
}

/// The rows to hand over, and the change to the saved state that must be committed with them.
#[derive(Default)]
pub struct Page {
    pub rows: Vec<Row>,
    /// Rows that were read again, and are as they were.
    pub unchanged: usize,
    /// The watermark before and after, if the page ends a pass.
    pub moved: Option<[Option<Watermark>; 2]>,
    /// The progress as it was saved, and as it is after this page.
    progress: Option<(Option<String>, Progress)>,
    memos: Vec<(String, Option<String>)>,
}

impl Page {
    /// A row that is no part of a pass.
    pub fn of(row: Option<Row>) -> Self {
        Self { rows: row.into_iter().collect(), ..Self::default() }
    }

    /// Adds to a harvest that the first `handled` rows are done. Gives the id of the run's next page, if it has one.
    pub fn settle(&mut self, handled: usize, run: u64, harvest: &mut Harvest) -> Option<String> {
        let (saved, mut progress) = self.progress.take()?;
        progress.rest = self.rows.split_off(handled);
        let id = progress.id();
        harvest.reads.push((PROGRESS.into(), saved));
        harvest.writes.append(&mut self.memos);
        harvest.writes.push((PROGRESS.into(), Some(id.clone())));
        (progress.pass.is_some() || progress.run != run || !progress.rest.is_empty()).then_some(id)
    }
}

/// A page's rows, each with whether the next pass will read it again.
type Read = Vec<(Row, bool)>;

#[derive(Debug, thiserror::Error)]
#[error("too many rows share one key, or have none. Name unique columns in `source.key`")]
struct Overflow;

impl Progress {
    /// Differs for each page.
    pub fn id(&self) -> String {
        serde_json::to_string(self).expect("it holds only what JSON can express")
    }

    /// Passes take turns with two sets of keys.
    fn memo_key(pass: u64, number: u64) -> String {
        format!("{PROGRESS} {} {number}", pass % 2)
    }
}

impl Rows {
    pub async fn progress(&self, store: &dyn Store) -> Result<Progress> {
        self.progress_in(store.recall(PROGRESS).await?.as_deref())
    }

    fn progress_in(&self, saved: Option<&str>) -> Result<Progress> {
        let (config, url) = (&self.config, self.config.sql.to_string());
        // Hosts may reach one database by different addresses.
        let subject = serde_json::json!([url.rsplit('/').next(), config.table, config.key, config.cursor]).to_string();
        let saved: Option<Progress> = saved.map(serde_json::from_str).transpose()?;
        Ok(saved.filter(|saved| saved.subject == subject).unwrap_or(Progress { subject, ..Progress::default() }))
    }

    /// A run first ends the pass that an earlier one left, and then makes its own.
    pub async fn next_page(&self, store: &dyn Store, run: u64) -> Result<Page> {
        self.turn_page(store, run).await.with_context(|| failing(&self.config))
    }

    async fn turn_page(&self, store: &dyn Store, run: u64) -> Result<Page> {
        let saved = store.recall(PROGRESS).await?;
        let mut progress = self.progress_in(saved.as_deref())?;
        let mut page = Page { rows: std::mem::take(&mut progress.rest), ..Page::default() };
        if !page.rows.is_empty() {
            return Ok(Page { progress: Some((saved, progress)), ..page });
        }
        let mut pass = match progress.pass.take() {
            Some(pass) if pass.run == run || self.table.cursor().is_some() => pass,
            None if progress.run == run => return Ok(page),
            _ => self.begin(&progress, run).await?,
        };

        let memo_key = (pass.memos_read < progress.memos).then(|| Progress::memo_key(progress.passes, pass.memos_read));
        let memo = match &memo_key {
            Some(key) => store.recall(key).await?.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default(),
            None => Memo::default(),
        };
        let (read, last) = self.read(&progress, &mut pass, memo.last.as_ref()).await?;

        let known = BASE64_STANDARD.decode(&memo.hashes)?;
        let known: HashSet<_> = known.as_chunks::<8>().0.iter().collect();
        let mut hashes = Vec::new();
        for (row, recurs) in read {
            let hash = xxh3_64(row.json.get().as_bytes()).to_le_bytes();
            hashes.extend(recurs.then_some(hash).into_iter().flatten());
            if known.contains(&hash) { page.unchanged += 1 } else { page.rows.push(row) }
        }
        if let Some(key) = memo_key.filter(|_| last == memo.last) {
            page.memos.push((key, None));
            pass.memos_read += 1;
        }
        if !hashes.is_empty() {
            let memo = serde_json::to_string(&Memo { last: last.clone(), hashes: BASE64_STANDARD.encode(hashes) })?;
            page.memos.push((Progress::memo_key(progress.passes + 1, pass.memos_written), Some(memo)));
            pass.memos_written += 1;
        }

        if last.is_some() {
            progress.pass = Some(Pass { after: last, ..pass });
        } else {
            page.moved = Some([std::mem::replace(&mut progress.watermark, pass.watermark.clone()), pass.watermark]);
            (progress.passes, progress.memos, progress.run) = (progress.passes + 1, pass.memos_written, pass.run);
            self.link.close();
        }
        Ok(Page { progress: Some((saved, progress)), ..page })
    }

    async fn begin(&self, progress: &Progress, run: u64) -> Result<Pass> {
        let found = match self.table.cursor() {
            Some(cursor) => Watermark::find(&self.link, &self.table.quoted, cursor, self.config.overlap).await?,
            None => None,
        };
        let watermark = progress.watermark.iter().cloned().chain(found).reduce(Watermark::raised_to);
        let nonce = fastrand::u64(..);
        Ok(Pass { run, nonce, watermark, after: None, page_rows: PAGE_ROWS, memos_read: 0, memos_written: 0 })
    }

    /// Reads a page that ends at `limit` or before, and tells where it ends.
    async fn read(&self, progress: &Progress, pass: &mut Pass, limit: Option<&Key>) -> Result<(Read, Option<Key>)> {
        let (table, after) = (&self.table, pass.after.as_ref());
        let onward = |watermark: &Option<Watermark>| match (watermark, table.cursor()) {
            (Some(watermark), Some(cursor)) => watermark.onward(cursor, self.config.overlap),
            _ => "1 = 1".to_owned(),
        };
        let wanted = onward(&progress.watermark);
        let recurs =
            table.cursor().map_or("0".into(), |_| format!("CASE WHEN {} THEN 1 ELSE 0 END", onward(&pass.watermark)));
        loop {
            // Its end is found first, so that rows whose keys the database takes for equal stay on one page.
            let ahead = format!("{} AND {wanted}", table.between(after, limit));
            let last = table.nth_key(&self.link, &ahead, pass.page_rows).await?.or_else(|| limit.cloned());
            if last.is_some() && last.as_ref() == after {
                bail!("its keys don't sort as they compare. Name other columns in `source.key`");
            }
            let mut parts = vec![table.between(after, last.as_ref())];
            parts.extend(last.is_none().then(|| table.keyless()));

            let (mut read, mut bytes) = (Read::new(), 0);
            let mut take = |cells: &[Cell]| {
                if bytes > MOST_BYTES {
                    bail!(Overflow);
                }
                let row = table.row(cells)?;
                bytes += row.json.get().len();
                read.push((row, cells.last().and_then(Cell::text).is_some_and(|flag| flag == "1")));
                Ok(())
            };
            let all = async {
                for part in parts {
                    self.link.each(&table.select(&recurs, &format!("{part} AND {wanted}")), &mut take).await?;
                }
                anyhow::Ok(())
            };
            let done = all.await;
            let fitting = (PAGE_BYTES * read.len()).checked_div(bytes).unwrap_or(PAGE_ROWS).clamp(1, PAGE_ROWS);
            match done {
                Err(error) if error.is::<Overflow>() && pass.page_rows > 1 => {
                    pass.page_rows = fitting.min(pass.page_rows / 2)
                }
                Err(error) => return Err(error),
                Ok(()) => {
                    pass.page_rows = fitting;
                    return Ok((read, last));
                }
            }
        }
    }
}
