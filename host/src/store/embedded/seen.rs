//! The seen set.
//!
//! Fingerprints are random, so adding each to an index would dirty a page of its own, and a commit would write
//! thousands of them. They are appended to a log instead, which the host mirrors in memory, and a full log is merged
//! into the index in one sorted sweep. A Bloom filter then keeps most new fingerprints from being looked up there.

use anyhow::Result;
use foldhash::HashSet;

use super::ledger::Ledger;
use crate::store::Fingerprint;

/// The most that fit a table of 2^20 with a large transaction's worth to spare, which takes 17 MiB.
const LOG_CAPACITY: usize = if cfg!(test) { 16 } else { 850_000 };

/// 12 MiB, which lets 2% through at 10 million fingerprints.
const FILTER_WORDS: usize = if cfg!(test) { 4 } else { 3 << 19 };

struct Filter(Vec<u64>);

impl Filter {
    /// All of a fingerprint's bits are in one word, so that a look costs one cache miss.
    fn place(Fingerprint(hash): Fingerprint) -> (usize, u64) {
        ((hash >> 64) as usize % FILTER_WORDS, (0..4).fold(0, |bits, part| bits | 1 << (hash >> (6 * part) & 63)))
    }

    fn add(&mut self, fingerprint: Fingerprint) {
        let (word, bits) = Self::place(fingerprint);
        self.0[word] |= bits;
    }

    fn may_have(&self, fingerprint: Fingerprint) -> bool {
        let (word, bits) = Self::place(fingerprint);
        self.0[word] & bits == bits
    }
}

#[derive(Default)]
pub struct Mirror {
    logged: HashSet<Fingerprint>,
    /// The first and the last row of the log that it holds.
    rows: (i64, i64),
    has_index: bool,
    /// Of the whole index. It is first made in a merge, so that a resumed run doesn't wait for it.
    filter: Option<Filter>,
    /// What this transaction has added, once it has brought the mirror up to date.
    added: Option<Vec<u8>>,
}

impl Ledger<'_> {
    /// Adds to the seen set, and tells whether the fingerprint was new.
    pub fn see(&mut self, fingerprint: Fingerprint) -> Result<bool> {
        if self.mirror.added.is_none() {
            self.catch_up_with_log()?;
        }
        let Mirror { logged, has_index, filter, .. } = &*self.mirror;
        let may_be_indexed = *has_index && filter.as_ref().is_none_or(|filter| filter.may_have(fingerprint));
        if logged.contains(&fingerprint) || (may_be_indexed && self.is_indexed(fingerprint)?) {
            return Ok(false);
        }
        self.mirror.logged.insert(fingerprint);
        self.mirror.added.get_or_insert_default().extend(fingerprint.0.to_be_bytes());
        Ok(true)
    }

    fn is_indexed(&self, fingerprint: Fingerprint) -> Result<bool> {
        Ok(self.connection.prepare_cached("SELECT 1 FROM seen WHERE fingerprint = ?")?.exists([fingerprint])?)
    }

    /// Another process may have added to the log or emptied it. Its ids are never used twice.
    fn catch_up_with_log(&mut self) -> Result<()> {
        let sql = "SELECT coalesce(min(id), 0), EXISTS (SELECT 1 FROM seen) FROM seen_log";
        let (first, has_index) = self.row(sql, [])?;
        if first != self.mirror.rows.0 {
            *self.mirror = Mirror { rows: (first, 0), ..Mirror::default() };
        }
        let mut statement =
            self.connection.prepare_cached("SELECT id, fingerprints FROM seen_log WHERE id > ? ORDER BY id")?;
        let mut rows = statement.query([self.mirror.rows.1])?;
        while let Some(row) = rows.next()? {
            let (fingerprints, _) = row.get_ref(1)?.as_blob()?.as_chunks();
            self.mirror.logged.extend(fingerprints.iter().map(|bytes| Fingerprint(u128::from_be_bytes(*bytes))));
            self.mirror.rows.1 = row.get(0)?;
        }
        (self.mirror.has_index, self.mirror.added) = (has_index, Some(Vec::new()));
        Ok(())
    }

    /// Saves what this transaction has seen.
    pub fn save_seen(&mut self) -> Result<()> {
        let Some(added) = self.mirror.added.take().filter(|added| !added.is_empty()) else { return Ok(()) };
        if self.mirror.logged.len() < LOG_CAPACITY {
            let id = self.value("INSERT INTO seen_log VALUES (NULL, ?) RETURNING id", [added])?;
            self.mirror.rows = (if self.mirror.rows.0 == 0 { id } else { self.mirror.rows.0 }, id);
            return Ok(());
        }
        let mut sorted: Vec<_> = self.mirror.logged.drain().map(|fingerprint| fingerprint.0).collect();
        sorted.sort_unstable();
        let mut filter = self.mirror.filter.take().map_or_else(|| self.filter_index(), Ok)?;
        sorted.iter().for_each(|fingerprint| filter.add(Fingerprint(*fingerprint)));
        self.mirror.filter = Some(filter);
        let mut insert = self.connection.prepare_cached("INSERT INTO seen VALUES (?)")?;
        sorted.into_iter().try_for_each(|fingerprint| insert.execute([fingerprint.to_be_bytes()]).map(drop))?;
        self.mirror.rows = (0, 0);
        self.execute("DELETE FROM seen_log", []).map(drop)
    }

    fn filter_index(&self) -> Result<Filter> {
        let mut filter = Filter(vec![0; FILTER_WORDS]);
        for fingerprint in self.connection.prepare("SELECT fingerprint FROM seen")?.query_map([], |row| row.get(0))? {
            filter.add(fingerprint?);
        }
        Ok(filter)
    }

    pub fn clear_seen(&mut self) -> Result<()> {
        *self.mirror = Mirror::default();
        Ok(self.connection.execute_batch("DELETE FROM seen; DELETE FROM seen_log;")?)
    }
}
