//! The table's columns, and the parts of the queries on it.

use anyhow::{Context, Result, bail};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::column::{Column, Kind};
use super::link::{Cell, Link};
use super::{Key, Row};
use crate::config::RowSource;
use crate::database::Dialect;

pub struct Table {
    pub quoted: String,
    dialect: Dialect,
    columns: Vec<Column>,
    /// What stands before each column's value in a row's JSON.
    labels: Vec<String>,
    key: Vec<usize>,
    cursor: Option<usize>,
}

impl Table {
    pub async fn inspect(config: &RowSource, link: &Link) -> Result<Self> {
        let dialect = config.sql.dialect();
        let quoted = dialect.table(&config.table);
        let text = |text: &str| {
            let column = Column { name: String::new(), quoted: String::new(), kind: Kind::Text, dialect };
            column.literal(&Cell::Text(text.as_bytes()))
        };
        let catalogue = match dialect {
            Dialect::MySql => format!("SHOW COLUMNS FROM {quoted}"),
            Dialect::Postgres => format!(
                "SELECT attname, format_type(coalesce(nullif(typbasetype, 0), atttypid), NULL) \
                 FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid \
                 WHERE attrelid = to_regclass({}) AND attnum > 0 ORDER BY attnum",
                text(&quoted)
            ),
            Dialect::Sqlite => {
                let table = crate::database::split_table(&config.table).1;
                format!("SELECT name, type FROM pragma_table_xinfo({}) WHERE hidden <> 1", text(table))
            }
        };
        let column = |found: &Vec<String>| Column {
            name: found[0].clone(),
            quoted: dialect.quote(&found[0]),
            kind: Kind::of(dialect, &found[1]),
            dialect,
        };
        let mut columns: Vec<_> = link.texts(&catalogue).await?.iter().map(column).collect();
        if columns.is_empty() {
            bail!("{} has no such table. Check `source.table`, and its letter case", config.sql);
        }

        let key = config.key.iter().map(|name| find(&columns, "source.key", name)).collect::<Result<Vec<_>>>()?;
        let cursor = config.cursor.as_ref().map(|name| find(&columns, "source.cursor", name)).transpose()?;
        for at in &key {
            match &mut columns[*at] {
                Column { kind: kind @ Kind::Untyped, .. } => *kind = Kind::Text,
                Column { kind: Kind::Json | Kind::Array, name, .. } => {
                    bail!("`source.key` names `{name}`, which doesn't hold single values")
                }
                _ => {}
            }
        }
        if let Some(Column { name, kind, .. }) = cursor.map(|at| &columns[at])
            && !(kind.is_number() || kind.is_moment() || dialect == Dialect::Sqlite)
        {
            bail!("`source.cursor` names `{name}`, which is neither a date, a date and time, nor a number");
        }
        let label =
            |(at, column): (usize, &Column)| format!("{}{}:", if at == 0 { '{' } else { ',' }, json!(column.name));
        let table =
            Self { quoted, dialect, labels: columns.iter().enumerate().map(label).collect(), columns, key, cursor };
        // The catalogue also lists columns that this login may not read.
        link.texts(&table.select("0", "1 = 0")).await?;
        Ok(table)
    }

    pub fn cursor(&self) -> Option<&Column> {
        self.cursor.map(|at| &self.columns[at])
    }

    /// The columns as the fields of an item.
    pub fn fields(&self) -> Vec<Value> {
        let field = |(at, column): (usize, &Column)| {
            let is_key = self.key.contains(&at);
            json!({ "name": column.name, "type": column.kind.field_type(), "required": is_key, "key": is_key })
        };
        self.columns.iter().enumerate().map(field).collect()
    }

    /// A query for all columns, and then for `extra`.
    pub fn select(&self, extra: &str, condition: &str) -> String {
        let columns: Vec<_> = self.columns.iter().map(Column::selected).collect();
        format!("SELECT {}, {extra} FROM {} WHERE {condition}", columns.join(", "), self.quoted)
    }

    /// Reads a result of `select`.
    pub fn row(&self, cells: &[Cell]) -> Result<Row> {
        let mut json = Vec::with_capacity(32 * cells.len());
        for ((column, label), cell) in self.columns.iter().zip(&self.labels).zip(cells) {
            json.extend_from_slice(label.as_bytes());
            column.write(cell, &mut json)?;
        }
        json.push(b'}');
        let key = self.key.iter().map(|at| self.columns[*at].literal(&cells[*at])).collect();
        Ok(Row { key, json: RawValue::from_string(String::from_utf8(json)?)? })
    }

    /// The key of the `nth` row that meets a condition.
    pub async fn nth_key(&self, link: &Link, condition: &str, nth: usize) -> Result<Option<Key>> {
        // With the table's name, it can't be taken for a selected expression of the same name.
        let order = self.each_key(", ", |column| format!("{}.{}", self.quoted, column.quoted));
        let (key, table, skipped) = (self.each_key(", ", Column::selected), &self.quoted, nth - 1);
        let query = format!("SELECT {key} FROM {table} WHERE {condition} ORDER BY {order} LIMIT 1 OFFSET {skipped}");
        let mut found = None;
        let take = |cells: &[Cell]| {
            found = Some(self.key.iter().zip(cells).map(|(at, cell)| self.columns[*at].literal(cell)).collect());
            Ok(())
        };
        link.each(&query, take).await?;
        Ok(found)
    }

    /// The keys past `after`, up to and including `last`.
    pub fn between(&self, after: Option<&Key>, last: Option<&Key>) -> String {
        let mut conditions = vec![self.each_key(" AND ", |column| format!("{} IS NOT NULL", column.quoted))];
        conditions.extend(after.map(|key| self.compare(key, ">", ">")));
        conditions.extend(last.map(|key| self.compare(key, "<", "<=")));
        conditions.join(" AND ")
    }

    pub fn having(&self, key: &Key) -> String {
        let parts = self.key.iter().zip(key).map(|(at, literal)| format!("{} = {literal}", self.columns[*at].quoted));
        parts.collect::<Vec<_>>().join(" AND ")
    }

    /// The rows that are `between` no keys.
    pub fn keyless(&self) -> String {
        format!("({})", self.each_key(" OR ", |column| format!("{} IS NULL", column.quoted)))
    }

    fn compare(&self, key: &Key, strictly: &str, finally: &str) -> String {
        if self.dialect != Dialect::MySql {
            return format!("({}) {finally} ({})", self.each_key(", ", |column| column.quoted.clone()), key.join(", "));
        }
        // MySQL uses no index for a comparison of rows.
        self.key.iter().zip(key).rev().fold(String::new(), |rest, (at, literal)| {
            let name = &self.columns[*at].quoted;
            match &*rest {
                "" => format!("{name} {finally} {literal}"),
                rest => format!("({name} {strictly} {literal} OR {name} = {literal} AND {rest})"),
            }
        })
    }

    fn each_key(&self, separator: &str, part: impl Fn(&Column) -> String) -> String {
        self.key.iter().map(|at| part(&self.columns[*at])).collect::<Vec<_>>().join(separator)
    }
}

fn find(columns: &[Column], setting: &str, name: &str) -> Result<usize> {
    let exact = columns.iter().position(|column| column.name == name);
    exact.or_else(|| columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))).with_context(|| {
        let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        format!("it has no column `{name}`, which `{setting}` names (it has: {})", names.join(", "))
    })
}
