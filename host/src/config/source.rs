//! The `[source]` table.

use std::path::Path;
use std::time::Duration;

use super::reader::Reader;
use super::values::{Parsed, count, duration, time_limit, word};
use crate::database::DatabaseUrl;

#[derive(Debug, Clone)]
pub struct RowSource {
    pub sql: DatabaseUrl,
    pub table: String,
    pub key: Vec<String>,
    pub cursor: Option<String>,
    pub overlap: Overlap,
    pub retries: u32,
    pub timeout: Duration,
}

/// How far behind the watermark a run looks for late rows.
#[derive(Debug, Clone, Copy)]
pub enum Overlap {
    Time(Duration),
    /// In the units of a cursor that is a number.
    Count(u64),
}

pub fn read(reader: &Reader<'_>, root: &Path, crawls: bool) -> Option<RowSource> {
    let sql = reader.optional("source.sql", str::parse::<DatabaseUrl>);
    let (table, cursor) = (reader.optional("source.table", word), reader.optional("source.cursor", word));
    let key = reader.list("source.key", word);
    let overlap = reader.optional("source.overlap", overlap).unwrap_or(Overlap::Time(Duration::from_secs(300)));
    let retries = reader.optional("source.retries", count(0, 100)).unwrap_or(5);
    let timeout = reader.optional("source.timeout", time_limit).unwrap_or(Duration::from_secs(300));

    // What `[defaults.source]` shares, such as the database, gives no source to a spider that only crawls.
    let source = reader.table.get("source").filter(|source| !crawls || source.get("table").is_some())?;
    let lacks_key =
        source.get("key").is_none_or(|key| matches!(&key.value, super::tree::Value::Array(all) if all.is_empty()));
    for (name, is_missing, what) in [
        ("source.sql", source.get("sql").is_none(), "the database's URL"),
        ("source.table", source.get("table").is_none(), "the table to read"),
        ("source.key", lacks_key, "the column, or a list of the columns, that identifies a row"),
    ] {
        if is_missing {
            reader.problem(source, name, &format!("is missing; give {what}"));
        }
    }
    Some(RowSource { sql: sql?.within(root), table: table?, key, cursor, overlap, retries, timeout })
}

fn overlap(text: &str) -> Parsed<Overlap> {
    text.trim().parse().map(Overlap::Count).or_else(|_| duration(text).map(Overlap::Time))
}
