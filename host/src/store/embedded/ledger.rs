//! One transaction, with the totals and counters that it changes saved once at its end.

use anyhow::Result;
use rusqlite::types::{FromSql, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, Params, ToSql};

use super::lanes::Lanes;
use super::seen::Mirror;
use crate::store::{Counts, Fingerprint};

pub struct Ledger<'a> {
    pub connection: &'a Connection,
    pub lanes: &'a mut Lanes,
    pub mirror: &'a mut Mirror,
    pub totals: Totals,
    /// What to add to the counters of `totals.run`.
    pub counts: Counts,
}

/// The row of the `totals` table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Totals {
    pub run: i64,
    pub last_task: i64,
    pub tasks: i64,
    pub requests: i64,
    pub task_bytes: i64,
    pub items: i64,
    pub item_bytes: i64,
    pub state_bytes: i64,
    pub clearings: i64,
}

impl Ledger<'_> {
    pub fn keep<T>(
        connection: &Connection,
        lanes: &mut Lanes,
        mirror: &mut Mirror,
        work: impl FnOnce(&mut Ledger) -> Result<T>,
    ) -> Result<T> {
        let (run, last_task, tasks, requests, task_bytes, items, item_bytes, state_bytes, clearings) =
            connection.prepare_cached("SELECT * FROM totals")?.query_one([], |row| row.try_into())?;
        let before = Totals { run, last_task, tasks, requests, task_bytes, items, item_bytes, state_bytes, clearings };
        lanes.catch_up(clearings);
        let mut ledger = Ledger { connection, lanes, mirror, totals: before, counts: Counts::default() };
        let value = work(&mut ledger)?;
        ledger.save_seen()?;

        let Totals { run, last_task, tasks, requests, task_bytes, items, item_bytes, state_bytes, clearings } =
            ledger.totals;
        if ledger.totals != before {
            ledger.execute(
                "UPDATE totals SET run = ?, last_task = ?, tasks = ?, requests = ?, task_bytes = ?, items = ?, item_bytes = ?, \
                 state_bytes = ?, clearings = ?",
                (run, last_task, tasks, requests, task_bytes, items, item_bytes, state_bytes, clearings),
            )?;
        }
        for (group, detail, amount) in ledger.counts.iter() {
            ledger.execute(
                "INSERT INTO counts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET amount = amount + excluded.amount",
                (run, group.name(), detail, amount),
            )?;
        }
        Ok(value)
    }

    /// Runs a statement, and returns how many rows it changed.
    pub fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    /// The one value that a query gives.
    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_one(params, |row| row.get(0))?)
    }

    /// The one row that a query gives, as a tuple.
    pub fn row<T>(&self, sql: &str, params: impl Params) -> Result<T>
    where
        T: for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error>,
    {
        Ok(self.connection.prepare_cached(sql)?.query_one(params, |row| T::try_from(row))?)
    }

    /// All the rows that a query gives, as tuples.
    pub fn rows<T>(&self, sql: &str, params: impl Params) -> Result<Vec<T>>
    where
        T: for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error>,
    {
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_map(params, |row| T::try_from(row))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }
}

impl ToSql for Fingerprint {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.0.to_be_bytes().to_vec().into())
    }
}

impl FromSql for Fingerprint {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        <[u8; 16]>::column_result(value).map(|bytes| Self(u128::from_be_bytes(bytes)))
    }
}
