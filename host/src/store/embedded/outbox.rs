//! Items on their way out, and each output's cursor into them.

use anyhow::Result;

use super::ledger::Ledger;
use crate::store::{Change, Cursor, Entry, Failure, Group, Item, OutputStatus, Pending, Position};

impl Ledger<'_> {
    pub fn post(&mut self, item: &Item) -> Result<()> {
        if let Some(Change { key, content }) = item.change {
            let is_new = self.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", (key, content as i64))? == 1;
            self.totals.state_bytes += i64::from(is_new) * Change::WEIGHT;
            if !is_new
                && self.execute("UPDATE contents SET hash = ?2 WHERE key = ?1 AND hash != ?2", (key, content as i64))?
                    == 0
            {
                self.counts.add(Group::Items, "", -1);
                self.counts.add(Group::Unchanged, "", 1);
                return Ok(());
            }
        }
        self.totals.items += 1;
        self.totals.item_bytes += item.json.len() as i64;
        let row = (self.totals.items, self.totals.item_bytes, item.head(), &item.json);
        self.execute("INSERT INTO outbox VALUES (?, ?, ?, ?)", row).map(drop)
    }

    pub fn set_outputs(&mut self, names: &[String]) -> Result<()> {
        let (items, bytes) = (self.totals.items, self.totals.item_bytes);
        self.execute("UPDATE outputs SET removed_at = ? WHERE removed_at IS NULL", [items])?;
        for name in names {
            self.execute(
                "INSERT INTO outputs (name, item, bytes) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET removed_at = NULL",
                (name, items, bytes),
            )?;
        }
        self.execute("DELETE FROM outputs WHERE removed_at <= item", []).map(drop)
    }

    pub fn pending(&self, output: &str, bytes: usize) -> Result<Pending> {
        let mut statement = self.connection.prepare_cached("SELECT item, bytes, mark FROM outputs WHERE name = ?")?;
        let (item, at, mark): (i64, i64, Option<String>) = statement.query_one([output], |row| row.try_into())?;
        let cursor = Cursor { position: position(item, at), mark };

        let sql = "SELECT item, bytes, head, json FROM outbox WHERE item > ? ORDER BY item";
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query([item])?;
        let (mut items, mut taken) = (Vec::new(), 0);
        while (items.is_empty() || taken < bytes)
            && let Some(row) = rows.next()?
        {
            let item = Item::from_head(row.get_ref(2)?.as_str()?, row.get(3)?)?;
            taken += item.json.len();
            items.push((position(row.get(0)?, row.get(1)?), item));
        }
        Ok(Pending { cursor, items, is_abandoned: false })
    }

    pub fn acknowledge(
        &mut self,
        output: &str,
        Cursor { mut position, mark }: Cursor,
        rejected: &[Failure],
    ) -> Result<()> {
        for failure in rejected {
            self.keep_failure(self.totals.run, &Entry::step(), failure)?;
            self.counts.add(Group::FailedSteps, failure.reason.label(), 1);
        }
        // An output that is back in the config has a gap after its backlog, where it was away.
        if !self.value::<bool>("SELECT EXISTS (SELECT 1 FROM outbox WHERE item > ?)", [position.items as i64])? {
            position = self::position(self.totals.items, self.totals.item_bytes);
        }
        self.execute(
            "UPDATE outputs SET item = ?, bytes = ?, mark = ?, error = NULL WHERE name = ?",
            (position.items as i64, position.bytes as i64, mark, output),
        )?;
        self.trim()
    }

    pub fn report_output(&mut self, output: &str, error: &str) -> Result<()> {
        self.execute("UPDATE outputs SET error = ? WHERE name = ?", (error, output)).map(drop)
    }

    pub fn drop_output(&mut self, output: &str) -> Result<bool> {
        let dropped = self.execute("DELETE FROM outputs WHERE name = ? AND removed_at IS NOT NULL", [output])? == 1;
        self.trim()?;
        Ok(dropped)
    }

    /// Deletes the items in the gaps between the outputs' backlogs.
    fn trim(&self) -> Result<()> {
        let sql = "SELECT item, coalesce(removed_at, ?) FROM outputs ORDER BY item";
        let mut backlogs: Vec<(i64, i64)> = self.rows(sql, [self.totals.items])?;
        backlogs.push((self.totals.items, self.totals.items));
        let mut kept = 0;
        for (after, until) in backlogs {
            self.execute("DELETE FROM outbox WHERE item > ? AND item <= ?", (kept, after))?;
            kept = kept.max(until);
        }
        Ok(())
    }

    pub fn backlog_bytes(&self) -> Result<u64> {
        let behind: Option<i64> = self.value("SELECT min(bytes) FROM outputs WHERE removed_at IS NULL", [])?;
        Ok(behind.map_or(0, |bytes| self.totals.item_bytes - bytes) as u64)
    }

    pub fn outputs(&self) -> Result<Vec<OutputStatus>> {
        let sql =
            "SELECT name, coalesce(removed_at, ?) - item, removed_at IS NOT NULL, error FROM outputs ORDER BY name";
        let rows: Vec<(String, i64, bool, Option<String>)> = self.rows(sql, [self.totals.items])?;
        let status = |(name, backlog, removed, error)| OutputStatus { name, backlog: backlog as u64, removed, error };
        Ok(rows.into_iter().map(status).collect())
    }
}

fn position(items: i64, bytes: i64) -> Position {
    Position { items: items as u64, bytes: bytes as u64 }
}
