//! The connection to a source. Queries go as plain text, so that every type comes back as the server prints it.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Row, TypeInfo, ValueRef};

use crate::config::RowSource;
use crate::database::{Connection, DatabaseUrl, on_each, plain};

/// One value. Only SQLite tells numbers and blobs from text, as any of its columns can hold any of them.
pub enum Cell<'a> {
    Null,
    Text(&'a [u8]),
    Number(String),
    Blob(&'a [u8]),
}

impl Cell<'_> {
    pub fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Null => None,
            Self::Number(digits) => Some(digits.into()),
            Self::Text(bytes) | Self::Blob(bytes) => {
                Some(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed))
            }
        }
    }
}

pub struct Link {
    url: DatabaseUrl,
    timeout: Duration,
    /// A query takes it, and puts it back only if all went well.
    idle: Mutex<Option<Connection>>,
}

impl Link {
    pub fn new(config: &RowSource) -> Self {
        Self { url: config.sql.clone(), timeout: config.timeout, idle: Mutex::default() }
    }

    /// Lets go of the connection, which the server might drop before the next run.
    pub fn close(&self) {
        if let Some(connection) = self.idle.lock().take() {
            // A server logs a connection that ends without a goodbye as aborted.
            tokio::spawn(async move { on_each!(connection, to => sqlx::Connection::close(to).await) });
        }
    }

    /// Passes each row to `take`, whose error ends the query.
    pub async fn each(&self, query: &str, mut take: impl FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        let idle = self.idle.lock().take();
        let mut connection = match idle {
            Some(connection) => connection,
            None => self.url.connect().await?,
        };
        let query = sqlx::raw_sql(AssertSqlSafe(query));
        let read = async {
            match &mut connection {
                Connection::MySql(connection) => {
                    let mut rows = query.fetch(connection);
                    while let Some(row) = rows.try_next().await.map_err(plain)? {
                        take(&cells(&row, |at| Ok(text(row.try_get_unchecked(at)?)))?)?;
                    }
                }
                Connection::Postgres(connection) => {
                    let mut rows = query.fetch(connection);
                    while let Some(row) = rows.try_next().await.map_err(plain)? {
                        take(&cells(&row, |at| Ok(text(row.try_get_raw(at)?.as_bytes().ok())))?)?;
                    }
                }
                Connection::Sqlite(connection) => {
                    let mut rows = query.fetch(connection);
                    while let Some(row) = rows.try_next().await.map_err(plain)? {
                        take(&cells(&row, |at| sqlite_cell(&row, at))?)?;
                    }
                }
            }
            anyhow::Ok(())
        };
        let late = |_| anyhow!("no answer in {} (`source.timeout`)", humantime::format_duration(self.timeout));
        tokio::time::timeout(self.timeout, read).await.map_err(late)??;
        *self.idle.lock() = Some(connection);
        Ok(())
    }

    /// The rows of a small result, with empty text for NULL.
    pub async fn texts(&self, query: &str) -> Result<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        let take = |cells: &[Cell]| {
            rows.push(cells.iter().map(|cell| cell.text().unwrap_or_default().into_owned()).collect());
            Ok(())
        };
        self.each(query, take).await?;
        Ok(rows)
    }
}

fn cells<'a>(row: &impl Row, cell: impl Fn(usize) -> sqlx::Result<Cell<'a>>) -> sqlx::Result<Vec<Cell<'a>>> {
    let mut cells = Vec::with_capacity(row.len());
    for at in 0..row.len() {
        cells.push(cell(at)?);
    }
    Ok(cells)
}

fn text(bytes: Option<&[u8]>) -> Cell<'_> {
    bytes.map_or(Cell::Null, Cell::Text)
}

fn sqlite_cell(row: &SqliteRow, at: usize) -> sqlx::Result<Cell<'_>> {
    let value = row.try_get_raw(at)?;
    Ok(match value.type_info().name() {
        _ if value.is_null() => Cell::Null,
        "INTEGER" => Cell::Number(row.try_get_unchecked::<i64, _>(at)?.to_string()),
        "REAL" => Cell::Number(row.try_get_unchecked::<f64, _>(at)?.to_string()),
        "BLOB" => Cell::Blob(row.try_get_unchecked(at)?),
        _ => Cell::Text(row.try_get_unchecked(at)?),
    })
}
