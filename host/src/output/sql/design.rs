//! The table that an item type needs, and the changes that bring one there.

use std::collections::HashSet;

use anyhow::{Result, bail};
use xxhash_rust::xxh3::xxh3_64;

use super::table::{Column, Table};
use crate::database::{Dialect, split_table};
use crate::schema::{Field, ItemType, Type};

/// PostgreSQL cuts a longer name without a word.
const LONGEST_NAME: usize = 63;

pub struct Design {
    pub dialect: Dialect,
    name: String,
    pub quoted: String,
    fields: Vec<Field>,
    pub key: Vec<String>,
    /// The name of the column that stands in for the key: it holds the item's id if there is no key, or else a form
    /// of the key that any index can take.
    stand_in: String,
}

/// The unique columns by which an item finds its row.
pub struct Identity<'a> {
    pub columns: Vec<&'a Column>,
    pub is_stand_in: bool,
}

impl Design {
    pub fn new(dialect: Dialect, name: &str, item: &ItemType) -> Result<Self, String> {
        let names = || item.fields.iter().map(|field| field.name.as_str());
        let mut folded = HashSet::new();
        if let Some(twin) = names().find(|name| !folded.insert(fold(dialect, name)) && dialect != Dialect::Postgres) {
            return Err(format!("the field `{twin}` differs from another only by case, as columns can't; rename it"));
        }
        let is_too_long = |name: &&str| dialect == Dialect::Postgres && name.len() > LONGEST_NAME;
        if let Some(long) = names().chain([split_table(name).1]).find(is_too_long) {
            return Err(format!("the name `{long}` is past PostgreSQL's {LONGEST_NAME} bytes; shorten it"));
        }
        let key: Vec<_> = item.fields.iter().filter(|field| field.key).map(|field| field.name.clone()).collect();
        // It is named for the key, so that rows under one key are never taken for rows under another.
        let mut stand_in = match key.join("_") {
            _ if key.is_empty() => "_id".into(),
            fields if fields.len() > LONGEST_NAME - 10 => format!("_key_{:x}", xxh3_64(fields.as_bytes())),
            fields => format!("_key_{fields}"),
        };
        while folded.contains(&fold(dialect, &stand_in)) {
            stand_in.insert(0, '_');
        }
        Ok(Self { dialect, name: name.into(), quoted: dialect.table(name), fields: item.fields.clone(), key, stand_in })
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// Case doesn't count, unless the column is another field's.
    pub fn column<'a>(&self, table: &'a Table, name: &str) -> Option<&'a Column> {
        let is_free = |column: &Column| self.field(name).is_none() || self.field(&column.name).is_none();
        let is_alike =
            |column: &&Column| fold(self.dialect, &column.name) == fold(self.dialect, name) && is_free(column);
        table.columns.iter().find(|column| column.name == name).or_else(|| table.columns.iter().find(is_alike))
    }

    pub fn identity<'a>(&self, table: &'a Table) -> Option<Identity<'a>> {
        let unique = |names: &[String], is_stand_in| {
            let columns: Vec<_> = names.iter().map(|name| self.column(table, name)).collect::<Option<_>>()?;
            table.is_unique(&columns).then_some(Identity { columns, is_stand_in })
        };
        unique(std::slice::from_ref(&self.stand_in), true).or_else(|| unique(&self.key, false))
    }

    /// The next statement that `table` needs before it can take the declared fields and those in `others`.
    pub fn next_change(&self, table: &Table, others: &[&str]) -> Result<Option<String>> {
        if !table.exists() {
            return Ok(Some(self.create()));
        }
        let (name, quoted, identity) = (&self.name, &self.quoted, self.identity(table));
        if identity.is_none() && !self.key.is_empty() {
            bail!(
                "the table `{name}` has no unique index on the item's key, so it would gather duplicates. Use another \
                 table, or add one: {}",
                self.index(&self.key)
            );
        }
        let declared = self.fields.iter().map(|field| field.name.as_str());
        let names = declared.chain(others.iter().copied());
        let filled: HashSet<_> =
            names.clone().chain([&*self.stand_in]).filter_map(|name| Some(&self.column(table, name)?.name)).collect();
        if let Some(column) = table.columns.iter().find(|column| column.needs_value && !filled.contains(&column.name)) {
            bail!(
                "the column `{}` of the table `{name}` needs a value, but the item has no such field. Use another \
                 table, or give the column a default",
                column.name
            );
        }
        let add = |column| Some(format!("ALTER TABLE {quoted} ADD COLUMN {column}"));
        Ok(match names.into_iter().find(|name| self.column(table, name).is_none()) {
            Some(missing) => add(self.define(missing)),
            None if identity.is_some() => None,
            None if self.column(table, &self.stand_in).is_none() => add(self.define_stand_in()),
            None => Some(self.index(std::slice::from_ref(&self.stand_in))),
        })
    }

    fn create(&self) -> String {
        let mut columns: Vec<_> = self.fields.iter().map(|field| self.define(&field.name)).collect();
        // The servers can't index long text, and MySQL's collations take `a` and `a ` for one.
        let is_text = |field: &Field| field.key && matches!(field.kind, Type::Text);
        let key = if self.key.is_empty() || (self.dialect != Dialect::Sqlite && self.fields.iter().any(is_text)) {
            columns.push(self.define_stand_in());
            self.dialect.quote(&self.stand_in)
        } else {
            self.list(&self.key)
        };
        let options = if self.dialect == Dialect::MySql { " ENGINE = InnoDB ROW_FORMAT = DYNAMIC" } else { "" };
        format!("CREATE TABLE {} ({}, PRIMARY KEY ({key})){options}", self.quoted, columns.join(", "))
    }

    fn index(&self, columns: &[String]) -> String {
        let mark = xxh3_64(format!("{} {columns:?}", self.name).as_bytes());
        format!("CREATE UNIQUE INDEX silkpen_{mark:x} ON {} ({})", self.quoted, self.list(columns))
    }

    fn list(&self, names: &[String]) -> String {
        names.iter().map(|name| self.dialect.quote(name)).collect::<Vec<_>>().join(", ")
    }

    /// Every column allows NULL, since a later schema may drop its field. One that is no longer declared is text.
    fn define(&self, name: &str) -> String {
        const LONG_TEXT: &str = "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
        let types = match self.field(name).map_or(&Type::Text, |field| &field.kind) {
            Type::Text => [LONG_TEXT, "TEXT", "TEXT"],
            Type::Integer => ["BIGINT"; 3],
            Type::Float => ["DOUBLE", "DOUBLE PRECISION", "REAL"],
            Type::Decimal => ["DECIMAL(65, 30)", "NUMERIC", "TEXT"],
            Type::Boolean => ["BOOLEAN"; 3],
            Type::Date => ["DATE", "DATE", "TEXT"],
            Type::Time => ["TIME(6)", "TIME", "TEXT"],
            Type::DateTime => ["DATETIME(6)", "TIMESTAMP", "TEXT"],
            Type::Timestamp => ["DATETIME(6)", "TIMESTAMPTZ", "TEXT"],
            // MySQL's JSON and PostgreSQL's JSONB would rewrite the value.
            Type::Json | Type::List(_) | Type::Optional(_) | Type::Record(_) => [LONG_TEXT, "JSON", "TEXT"],
        };
        self.typed(name, types)
    }

    fn define_stand_in(&self) -> String {
        self.typed(&self.stand_in, ["VARBINARY(255)", "TEXT COLLATE \"C\"", "TEXT"])
    }

    fn typed(&self, name: &str, [mysql, postgres, sqlite]: [&str; 3]) -> String {
        let kind = match self.dialect {
            Dialect::MySql => mysql,
            Dialect::Postgres => postgres,
            Dialect::Sqlite => sqlite,
        };
        format!("{} {kind}", self.dialect.quote(name))
    }
}

fn fold(dialect: Dialect, name: &str) -> String {
    if dialect == Dialect::MySql { name.to_lowercase() } else { name.to_ascii_lowercase() }
}
