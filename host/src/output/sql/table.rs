//! A table as the database describes it.

use anyhow::Result;

use super::cell::Holds;
use super::link::Link;
use crate::database::{Dialect, split_table};

/// Each takes the schema and the table. The first gives each column's name, its type, the type to cast a parameter
/// to, and whether a row must have a value for it. The second gives each unique index's name with each of its columns.
const MYSQL: [&str; 2] = [
    "SELECT column_name, column_type, '', IF(is_nullable = 'NO' AND column_default IS NULL AND extra = '' \
     AND data_type <> 'enum', 'y', '') FROM information_schema.columns \
     WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?",
    "SELECT index_name, COALESCE(column_name, '') FROM information_schema.statistics \
     WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ? AND non_unique = 0 ORDER BY 1",
];
/// A cast to a type with a length would cut the value, so it is to the bare type, and to a domain's base.
const POSTGRES: [&str; 2] = [
    "SELECT attname::text, format_type(base, greatest(atttypmod, typtypmod)), format_type(base, -1), \
     CASE WHEN attnotnull AND NOT atthasdef AND attidentity = '' AND typdefault IS NULL THEN 'y' ELSE '' END \
     FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid, coalesce(nullif(typbasetype, 0), atttypid) AS base \
     WHERE attrelid = to_regclass(concat(quote_ident($1) || '.', quote_ident($2))) AND attnum > 0",
    "SELECT indexrelid::text, attname::text FROM pg_index \
     JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1]) \
     WHERE indrelid = to_regclass(concat(quote_ident($1) || '.', quote_ident($2))) \
     AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL ORDER BY 1",
];
/// An `INTEGER PRIMARY KEY` has no index.
const SQLITE: [&str; 2] = [
    "SELECT name, type, '', iif(\"notnull\" AND dflt_value IS NULL AND NOT (pk AND upper(type) = 'INTEGER'), 'y', '') \
     FROM pragma_table_info(?2, coalesce(?1, 'main'))",
    "SELECT list.name, coalesce(info.name, '') FROM pragma_index_list(?2, coalesce(?1, 'main')) AS list, \
     pragma_index_info(list.name) AS info WHERE list.\"unique\" AND NOT list.partial \
     UNION ALL SELECT '', name FROM pragma_table_info(?2, coalesce(?1, 'main')) WHERE pk ORDER BY 1",
];

pub struct Table {
    pub columns: Vec<Column>,
    /// The names of the columns in each unique index.
    uniques: Vec<Vec<String>>,
}

pub struct Column {
    pub name: String,
    /// Its type, in the database's words.
    pub declared: String,
    pub holds: Holds,
    /// What PostgreSQL needs a text parameter to be cast to.
    pub cast: String,
    pub needs_value: bool,
}

impl Table {
    pub async fn describe(link: &mut Link, name: &str) -> Result<Self> {
        let ((schema, name), dialect) = (split_table(name), link.dialect);
        let [columns, uniques] = match dialect {
            Dialect::MySql => MYSQL,
            Dialect::Postgres => POSTGRES,
            Dialect::Sqlite => SQLITE,
        };
        let columns = link.rows(columns, &[schema, Some(name)]).await?.into_iter().flat_map(<[String; 4]>::try_from);
        let column = |[name, declared, cast, needs_value]: [String; 4]| Column {
            name,
            holds: Holds::of(dialect, &declared),
            declared,
            cast,
            needs_value: !needs_value.is_empty(),
        };
        let columns = columns.map(column).collect();
        let uniques = link.rows(uniques, &[schema, Some(name)]).await?;
        let uniques =
            uniques.chunk_by(|a, b| a[0] == b[0]).map(|index| index.iter().map(|row| row[1].clone()).collect());
        Ok(Self { columns, uniques: uniques.collect() })
    }

    pub fn exists(&self) -> bool {
        !self.columns.is_empty()
    }

    /// Whether an index has just these columns.
    pub fn is_unique(&self, columns: &[&Column]) -> bool {
        let has_all = |index: &Vec<String>| columns.iter().all(|column| index.contains(&column.name));
        self.uniques.iter().any(|index| index.len() == columns.len() && has_all(index))
    }
}
