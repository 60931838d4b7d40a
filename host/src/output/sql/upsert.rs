//! Items that have the same fields, as rows and as the statements that write them.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use aws_lc_rs::digest::{SHA256, digest};
use foldhash::{HashMap, HashSet};

use super::cell::Cell;
use super::design::{Design, Identity};
use super::link::{Fault, Link};
use super::table::{Column, Table};
use crate::database::Dialect;
use crate::json_string;
use crate::observe::shortened;
use crate::schema::Type;

/// Larger statements are no faster. They come in powers of two, so that few need preparing.
const MOST_ROWS: usize = 256;
/// What a value takes in a packet besides its text: its type, its length and a bit for NULL.
const VALUE_OVERHEAD: usize = 12;
/// A key of up to this many bytes stands for itself.
const LONGEST_PLAIN_KEY: usize = 190;

pub struct Upsert<'a> {
    design: &'a Design,
    identity: Identity<'a>,
    /// A column for each field, and then the stand-in if there is one.
    columns: Vec<&'a Column>,
    is_json: Vec<bool>,
    /// Where the key's fields are, or the name of one that these items lack.
    key: Result<Vec<usize>, &'a str>,
    most_bytes: usize,
    statements: HashMap<usize, Arc<str>>,
}

pub struct Row<'a> {
    cells: Vec<Cell<'a>>,
    key: Cow<'a, str>,
    bytes: usize,
}

impl<'a> Upsert<'a> {
    pub fn new(design: &'a Design, table: &'a Table, names: &[&str], most_bytes: usize) -> Result<Self> {
        let identity = design.identity(table).context("the table has no unique index")?;
        let columns = names.iter().map(|name| design.column(table, name).context("the table lacks a column"));
        let mut columns: Vec<_> = columns.collect::<Result<_>>()?;
        columns.extend(identity.columns.iter().filter(|_| identity.is_stand_in));
        let is_json = |name: &&str| design.field(name).is_some_and(|field| matches!(field.kind, Type::Json));
        let key = design.key.iter().map(|key| names.iter().position(|name| name == key).ok_or(&**key)).collect();
        let is_json = names.iter().map(is_json).collect();
        Ok(Self { design, identity, columns, is_json, key, most_bytes, statements: HashMap::default() })
    }

    /// An error says why the item can never be taken.
    pub fn row<'i>(&self, members: &[(Cow<str>, &'i str)], id: &'i str) -> Result<Row<'i>, String> {
        let no_key = |name: &str| format!("it has no `{name}`, which has since become part of the key");
        let places = self.key.as_deref().map_err(|name| no_key(name))?;
        if let Some(at) = places.iter().find(|at| members[**at].1 == "null") {
            return Err(no_key(&members[*at].0));
        }
        let key = match places {
            [] => id.into(),
            [at] => bounded(json_string::text(members[*at].1)),
            _ => bounded(format!("[{}]", places.iter().map(|at| members[*at].1).collect::<Vec<_>>().join(",")).into()),
        };
        let mut cells = Vec::with_capacity(self.columns.len());
        for (((name, json), column), is_json) in members.iter().zip(&self.columns).zip(&self.is_json) {
            cells.push(column.holds.cell(self.design.dialect, json, *is_json).map_err(|why| {
                format!("`{name}` {why}, which its column ({}) can't keep: {}", column.declared, shortened(json, 80))
            })?);
        }
        if self.identity.is_stand_in {
            cells.push(Cell::Text(key.clone()));
        }
        let size = |cell: &Cell| VALUE_OVERHEAD + if let Cell::Text(text) = cell { text.len() } else { 0 };
        let bytes = cells.iter().map(size).sum();
        if bytes > self.most_bytes {
            let setting = if self.design.dialect == Dialect::MySql { " (max_allowed_packet)" } else { "" };
            return Err(format!("it is too large: {bytes} bytes, and the database takes {}{setting}", self.most_bytes));
        }
        Ok(Row { cells, key, bytes })
    }

    /// Writes all the rows or none.
    pub async fn commit(&mut self, link: &mut Link, mut rows: Vec<&Row<'_>>) -> Result<(), Fault> {
        if rows.is_empty() {
            return Ok(());
        }
        // PostgreSQL lets a statement touch a row only once.
        if self.design.dialect == Dialect::Postgres {
            let mut keys = HashSet::default();
            rows = rows.into_iter().rev().filter(|row| keys.insert(&*row.key)).collect();
            rows.reverse();
        }
        link.begin().await?;
        let outcome = self.send(link, &rows).await;
        // After an outage the connection is dropped, which rolls back too.
        if let Err(Fault::Refused(_)) = outcome {
            link.roll_back().await;
        }
        outcome
    }

    async fn send(&mut self, link: &mut Link, mut rows: &[&Row<'_>]) -> Result<(), Fault> {
        let most_rows = (self.design.dialect.most_placeholders() / self.columns.len()).clamp(1, MOST_ROWS);
        let size = |rows: &[&Row]| rows.iter().map(|row| row.bytes).sum::<usize>();
        while !rows.is_empty() {
            let mut count = 1 << rows.len().min(most_rows).ilog2();
            while size(&rows[..count]) > self.most_bytes {
                count /= 2;
            }
            let (now, later) = rows.split_at(count);
            if !self.statements.contains_key(&count) {
                self.statements.insert(count, self.statement(count).into());
            }
            link.execute(self.statements[&count].clone(), now.iter().flat_map(|row| &row.cells), size(now)).await?;
            rows = later;
        }
        link.run("COMMIT").await
    }

    fn statement(&self, rows: usize) -> String {
        let dialect = self.design.dialect;
        let each = |columns: &[&Column], between, form: &dyn Fn(String) -> String| {
            columns.iter().map(|column| form(dialect.quote(&column.name))).collect::<Vec<_>>().join(between)
        };
        let mut sql =
            format!("INSERT INTO {} ({}) VALUES ", self.design.quoted, each(&self.columns, ",", &|name| name));
        for row in 0..rows {
            for (at, column) in self.columns.iter().enumerate() {
                sql += if at > 0 {
                    ","
                } else if row > 0 {
                    "),("
                } else {
                    "("
                };
                sql += &dialect.placeholder(row * self.columns.len() + at + 1);
                if !column.cast.is_empty() {
                    sql.extend(["::", &column.cast]);
                }
            }
        }
        let key = &self.identity.columns;
        if dialect != Dialect::MySql {
            let (key, all) = (each(key, ",", &|name| name), &self.columns);
            return format!(
                "{sql}) ON CONFLICT ({key}) DO UPDATE SET {}",
                each(all, ",", &|name| format!("{name} = excluded.{name}"))
            );
        }
        // MySQL updates the row that clashes in any unique index, under any collation. If that row has another key,
        // the sum overflows and so fails the statement.
        let same = each(key, " AND ", &|name| format!("CAST({name} AS BINARY) <=> CAST(VALUES({name}) AS BINARY)"));
        let first = dialect.quote(&key[0].name);
        let _ = write!(sql, ") ON DUPLICATE KEY UPDATE {first} = IF(~0 + (NOT ({same})), {first}, NULL)");
        let others = self.columns.iter().filter(|column| key.iter().all(|key| key.name != column.name));
        sql + &each(&others.copied().collect::<Vec<_>>(), "", &|name| format!(",{name} = VALUES({name})"))
    }
}

/// A long key becomes its beginning and its hash, which is longer than any plain one. Keeping the beginning keeps the
/// keys' order, and an index fills far faster in order than at random.
fn bounded(key: Cow<'_, str>) -> Cow<'_, str> {
    if key.len() <= LONGEST_PLAIN_KEY {
        return key;
    }
    let mut short = key[..key.floor_char_boundary(LONGEST_PLAIN_KEY)].to_owned();
    short.extend(digest(&SHA256, key.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")));
    short.into()
}
