//! A SQL table as the source of a spider's work.
//!
//! A pass goes through the table in the order of its key, a page at a time, and takes the rows whose cursor is at or
//! past the watermark's overlap. It needs no index on the cursor, and a row that changes meanwhile keeps its place.

mod column;
mod cursor;
mod link;
mod pass;
mod table;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use self::link::Link;
pub use self::pass::Page;
use self::table::Table;
use crate::config::RowSource;

/// How often a source is tried again at load, where someone may be waiting for the answer.
const LOAD_RETRIES: u32 = 3;

/// A row's key, as literals of the database's dialect.
pub type Key = Vec<String>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Row {
    pub key: Key,
    pub json: Box<RawValue>,
}

pub struct Rows {
    config: RowSource,
    table: Table,
    link: Link,
}

impl Rows {
    /// Looks up the table's columns.
    pub async fn open(config: &RowSource) -> Result<Self> {
        let link = Link::new(config);
        let open = async {
            let mut waits = (0..config.retries.min(LOAD_RETRIES)).map(|attempt| 500 << attempt);
            while let Err(error) = link.texts("SELECT 1").await {
                let wait = waits.next().filter(|_| config.sql.file().is_none()).ok_or(error)?;
                tokio::time::sleep(std::time::Duration::from_millis(wait)).await;
            }
            Table::inspect(config, &link).await
        };
        let table = open.await.with_context(|| failing(config))?;
        link.close();
        Ok(Self { config: config.clone(), table, link })
    }

    /// What `describe` is told of the source.
    pub fn context(&self) -> serde_json::Value {
        serde_json::json!({ "table": self.config.table, "columns": self.table.fields() })
    }

    /// The row as it is now, or `None` if it is gone. A row that its key doesn't single out stays as it was.
    pub async fn read_again(&self, row: &Row) -> Result<Option<Row>> {
        if row.key.iter().any(|literal| literal == "NULL") {
            return Ok(Some(row.clone()));
        }
        let query = format!("{} LIMIT 2", self.table.select("0", &self.table.having(&row.key)));
        let mut found = Vec::new();
        let read = self.link.each(&query, |cells| self.table.row(cells).map(|row| found.push(row)));
        read.await.with_context(|| failing(&self.config))?;
        self.link.close();
        Ok(if found.len() > 1 { Some(row.clone()) } else { found.pop() })
    }
}

fn failing(config: &RowSource) -> String {
    format!("the source table `{}` can't be read", config.table)
}
