//! An `[[output]]` that is a table in a SQL database.

use std::path::Path;

use super::reader::Reader;
use super::values::{Parsed, count, word};
use crate::database::{DatabaseUrl, Dialect};

const DEFAULT_BATCH: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SqlTable {
    pub url: DatabaseUrl,
    /// `table` or `schema.table`.
    pub table: String,
    /// The most rows in one transaction.
    pub batch: usize,
}

/// The table, and the name that the output has by default.
pub fn read(reader: &Reader<'_>, spider: &str, items: &[String], root: &Path) -> Option<(SqlTable, String)> {
    let table = reader.optional("table", table_name).or(items.first().cloned()).unwrap_or(spider.into());
    let batch = reader.optional("batch", count(1, 1_000_000)).unwrap_or(DEFAULT_BATCH);
    let url = reader.optional("sql", str::parse::<DatabaseUrl>)?.within(root);
    // The address is no part of the name, so that waiting items follow when it is corrected.
    let kind = match url.dialect() {
        Dialect::MySql => "mysql",
        Dialect::Postgres => "postgres",
        Dialect::Sqlite => "sqlite",
    };
    let name = format!("{kind}:{table}");
    Some((SqlTable { url, table, batch }, name))
}

fn table_name(text: &str) -> Parsed<String> {
    let name = word(text)?;
    if name.split('.').count() > 2 || name.split('.').any(str::is_empty) {
        return Err("must be a table's name, or schema.table".into());
    }
    Ok(name)
}
