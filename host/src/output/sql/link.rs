//! One connection to any of the databases, and what its errors mean for an item.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sqlx::mysql::MySqlDatabaseError;
use sqlx::{AssertSqlSafe, Executor, Row, SqlSafeStr};

use super::cell::Cell;
use crate::database::{Connection, DatabaseUrl, Dialect, on_each, plain};

/// Longer than the waits for locks, so that the server can tell of those itself.
const TIMEOUT: Duration = Duration::from_secs(12);
/// A large statement gets a second more for each this many bytes.
const SLOWEST: usize = 256 << 10;
/// Below the gigabyte at which PostgreSQL and SQLite stop.
const MOST_BYTES: usize = 900 << 20;

/// Without strict mode MySQL cuts what doesn't fit.
const MYSQL_SESSION: &str = "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', \
    autocommit = 1, innodb_lock_wait_timeout = 8, lock_wait_timeout = 8";

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The database will never take one of these rows.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Outage(String),
}

pub struct Link {
    connection: Connection,
    pub dialect: Dialect,
    /// How large one statement's values can be.
    pub most_bytes: usize,
}

impl Link {
    pub async fn open(url: &DatabaseUrl) -> Result<Self> {
        let mut link = Self { connection: url.connect().await?, dialect: url.dialect(), most_bytes: MOST_BYTES };
        match link.dialect {
            Dialect::MySql => {
                link.run(MYSQL_SESSION).await?;
                let packet = link.rows("SELECT CAST(@@max_allowed_packet AS CHAR)", &[]).await?.concat().concat();
                link.most_bytes = packet.parse::<usize>()?.saturating_sub(64);
            }
            Dialect::Postgres => link.run("SET lock_timeout = '8s'").await?,
            Dialect::Sqlite => {}
        }
        Ok(link)
    }

    pub async fn run(&mut self, sql: &str) -> Result<(), Fault> {
        let sql = || sqlx::raw_sql(AssertSqlSafe(sql));
        within(self.dialect, 0, async { on_each!(&mut self.connection, to => sql().execute(to).await.map(drop)) }).await
    }

    /// Runs a prepared statement whose values take about `bytes`.
    pub async fn execute<'a>(
        &mut self,
        sql: Arc<str>,
        cells: impl Iterator<Item = &'a Cell<'a>>,
        bytes: usize,
    ) -> Result<(), Fault> {
        let dialect = self.dialect;
        let execute = async {
            on_each!(&mut self.connection, to => {
                let query = cells.fold(sqlx::query(AssertSqlSafe(sql)), |query, cell| match cell {
                    Cell::Null => query.bind(None::<&str>),
                    Cell::Text(text) => query.bind(&**text),
                    Cell::Integer(number) => query.bind(*number),
                    Cell::Float(number) => query.bind(*number),
                });
                query.execute(to).await.map(drop)
            })
        };
        within(dialect, bytes, execute).await
    }

    /// The rows of a query whose columns are all text.
    pub async fn rows(&mut self, sql: &'static str, values: &[Option<&str>]) -> Result<Vec<Vec<String>>, Fault> {
        let dialect = self.dialect;
        let fetch = async {
            on_each!(&mut self.connection, to => {
                let rows = values.iter().fold(sqlx::query(sql), |query, value| query.bind(*value)).fetch_all(to).await?;
                rows.iter().map(|row| (0..row.len()).map(|at| row.try_get_unchecked::<String, _>(at)).collect()).collect()
            })
        };
        within(dialect, 0, fetch).await
    }

    pub async fn begin(&mut self) -> Result<(), Fault> {
        self.run(if self.dialect == Dialect::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" }).await
    }

    pub async fn roll_back(&mut self) {
        // SQLite may have rolled back by itself, and a lost connection shows in the next statement.
        let _ = self.run("ROLLBACK").await;
    }

    /// Finds whether a statement is allowed, and undoes it.
    pub async fn rehearse(&mut self, sql: &str) -> Result<(), Fault> {
        self.begin().await?;
        let outcome = self.run(sql).await;
        self.roll_back().await;
        outcome
    }

    /// MySQL can't undo a change to a table, but it looks at the user's rights when it prepares one.
    pub async fn rehearse_change(&mut self, sql: &str) -> Result<(), Fault> {
        let Connection::MySql(to) = &mut self.connection else { return self.rehearse(sql).await };
        within(self.dialect, 0, to.prepare(AssertSqlSafe(sql).into_sql_str())).await.map(drop)
    }
}

async fn within<T>(dialect: Dialect, bytes: usize, work: impl Future<Output = sqlx::Result<T>>) -> Result<T, Fault> {
    let limit = TIMEOUT + Duration::from_secs((bytes / SLOWEST) as u64);
    let late = |_| Fault::Outage(format!("the database gave no answer in {} s", limit.as_secs()));
    tokio::time::timeout(limit, work).await.map_err(late)?.map_err(|error| fault(dialect, error))
}

/// Only what is known to be a row's fault is a refusal, since waiting loses nothing.
fn fault(dialect: Dialect, error: sqlx::Error) -> Fault {
    let Some(answer) = error.as_database_error() else {
        return Fault::Outage(format!("the connection failed: {}", plain(error)));
    };
    let (code, message) = (answer.code().unwrap_or_default(), answer.message().to_owned());
    let is_refusal = match (dialect, answer.try_downcast_ref::<MySqlDatabaseError>().map(MySqlDatabaseError::number)) {
        // TOOBIG, CONSTRAINT and MISMATCH, in the low byte.
        (Dialect::Sqlite, _) => code.parse().is_ok_and(|code: u32| matches!(code & 0xff, 18..=20)),
        // The overflow that the upsert causes on purpose.
        (_, Some(1690)) if message.contains('~') => {
            return Fault::Refused(
                "a row with another key has the same value in one of the table's unique indexes, which may ignore \
                 case, trailing spaces or all but a prefix"
                    .into(),
            );
        }
        // A row too large, a value cut, a wrong value, no partition, a trigger's signal, a failed check.
        (_, Some(1118 | 1265 | 1366 | 1526 | 1644 | 3819)) => true,
        // One row twice, bad data, a constraint, a view's check, a size limit, a trigger's exception.
        _ => ["21000", "22", "23", "44", "54000", "P0001"].iter().any(|class| code.starts_with(class)),
    };
    if is_refusal { Fault::Refused(message) } else { Fault::Outage(message) }
}
