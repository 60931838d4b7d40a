//! A column's type: how it is selected, and how its values are written as JSON and as SQL.

use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::civil::Date;

use super::link::Cell;
use crate::database::{Affinity, Dialect, base_type};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Integer,
    Float,
    Decimal,
    Boolean,
    Date,
    Time,
    DateTime,
    Timestamp,
    Json,
    Binary,
    /// MySQL's `BIT`, and its `ZEROFILL` numbers.
    Bits,
    Padded,
    /// PostgreSQL's.
    Array,
    /// SQLite's column with no type.
    Untyped,
}

impl Kind {
    /// `declared` is the type as the database's catalogue spells it.
    pub fn of(dialect: Dialect, declared: &str) -> Self {
        let declared = declared.to_lowercase();
        match dialect {
            Dialect::MySql => match base_type(&declared) {
                _ if declared.ends_with(" zerofill") => Self::Padded,
                "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "year" => Self::Integer,
                "float" | "double" => Self::Float,
                "decimal" => Self::Decimal,
                "bit" => Self::Bits,
                "date" => Self::Date,
                "datetime" => Self::DateTime,
                "timestamp" => Self::Timestamp,
                "json" => Self::Json,
                // A TIME is a span of up to 838 hours, so it stays text.
                "char" | "varchar" | "enum" | "set" | "time" | "uuid" | "inet4" | "inet6" => Self::Text,
                name if name.ends_with("text") => Self::Text,
                _ => Self::Binary,
            },
            Dialect::Postgres => match &*declared {
                "smallint" | "integer" | "bigint" => Self::Integer,
                "real" | "double precision" => Self::Float,
                "numeric" => Self::Decimal,
                "boolean" => Self::Boolean,
                "date" => Self::Date,
                "time without time zone" => Self::Time,
                "timestamp without time zone" => Self::DateTime,
                "timestamp with time zone" => Self::Timestamp,
                "json" | "jsonb" => Self::Json,
                "bytea" => Self::Binary,
                name if name.ends_with("[]") => Self::Array,
                _ => Self::Text,
            },
            Dialect::Sqlite => match (Affinity::of(&declared), &*declared) {
                (_, "" | "any") => Self::Untyped,
                (Affinity::Integer, _) => Self::Integer,
                (Affinity::Blob, _) => Self::Binary,
                (Affinity::Real, _) => Self::Float,
                (Affinity::Numeric, name) if name.contains("decimal") || name.contains("numeric") => Self::Decimal,
                (Affinity::Numeric, name) if name.contains("bool") => Self::Boolean,
                (Affinity::Text | Affinity::Numeric, _) => Self::Text,
            },
        }
    }

    /// The name of its type in an item's schema.
    pub fn field_type(self) -> &'static str {
        match self {
            Self::Text | Self::Binary | Self::Padded => "text",
            Self::Integer | Self::Bits => "integer",
            Self::Float => "float",
            Self::Decimal => "decimal",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Time => "time",
            Self::DateTime => "datetime",
            Self::Timestamp => "timestamp",
            Self::Json | Self::Array | Self::Untyped => "json",
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Float | Self::Decimal | Self::Bits | Self::Padded)
    }

    pub fn is_moment(self) -> bool {
        matches!(self, Self::Date | Self::DateTime | Self::Timestamp)
    }
}

pub struct Column {
    pub name: String,
    pub quoted: String,
    pub kind: Kind,
    pub dialect: Dialect,
}

impl Column {
    pub fn selected(&self) -> String {
        match (self.kind, self.dialect) {
            (Kind::Bits, _) => format!("{} + 0", self.quoted),
            (Kind::Array, _) => format!("to_json({})", self.quoted),
            (Kind::Binary, Dialect::Postgres) => format!(r"translate(encode({}, 'base64'), E'\n', '')", self.quoted),
            _ => self.quoted.clone(),
        }
    }

    /// A value that doesn't fit the type, such as `NaN`, is written as text. The spider may know what to make of it.
    pub fn write(&self, cell: &Cell, json: &mut Vec<u8>) -> serde_json::Result<()> {
        let mut raw = |parts: &[&str]| {
            parts.iter().for_each(|part| json.extend_from_slice(part.as_bytes()));
            Ok(())
        };
        if let Some(bytes) = self.binary(cell) {
            return raw(&["\"", &BASE64_STANDARD.encode(bytes), "\""]);
        }
        let Some(text) = cell.text() else { return raw(&["null"]) };
        let is_number = || match cell {
            Cell::Text(_) if self.dialect == Dialect::Sqlite => false,
            _ => text.ends_with(|last: char| last.is_ascii_digit()),
        };
        let is_day = || text.get(..10).is_some_and(|day| day.parse::<Date>().is_ok());
        match (self.kind, &*text) {
            // MySQL prints the year 0 as 0000.
            (Kind::Integer, "0000") if is_number() => raw(&["0"]),
            (Kind::Integer | Kind::Bits | Kind::Float | Kind::Untyped, _) if is_number() => raw(&[&text]),
            (Kind::Boolean, "t" | "1") => raw(&["true"]),
            (Kind::Boolean, "f" | "0") => raw(&["false"]),
            (Kind::Json | Kind::Array, _) => raw(&[&text]),
            (Kind::Date, _) if is_day() => raw(&["\"", &text, "\""]),
            (Kind::DateTime, _) if is_day() => raw(&["\"", &text[..10], "T", &text[11..], "\""]),
            (Kind::Timestamp, _) if is_day() => {
                raw(&["\"", &text[..10], "T", &text[11..].replacen("+00", "", 1), "Z\""])
            }
            // MySQL's stand-ins for no date, such as 0000-00-00.
            (kind, _) if kind.is_moment() && self.dialect == Dialect::MySql => raw(&["null"]),
            _ => serde_json::to_writer(json, &text),
        }
    }

    fn binary<'a>(&self, cell: &Cell<'a>) -> Option<&'a [u8]> {
        match cell {
            Cell::Blob(bytes) => Some(bytes),
            Cell::Text(bytes) if self.kind == Kind::Binary && self.dialect == Dialect::MySql => Some(bytes),
            _ => None,
        }
    }

    /// The value as a literal that means the same under every server setting, and that nothing in it can end.
    pub fn literal(&self, cell: &Cell) -> String {
        if let Some(bytes) = self.binary(cell) {
            return hex("", bytes);
        }
        let Some(text) = cell.text() else { return "NULL".into() };
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -+.:_/".contains(&byte));
        match (self.dialect, cell) {
            (_, Cell::Number(digits)) => digits.clone(),
            (Dialect::MySql, _) if self.kind.is_number() && is_plain => text.into(),
            (Dialect::Postgres, _) if self.kind == Kind::Binary => format!("decode('{text}', 'base64')"),
            _ if is_plain => format!("'{text}'"),
            (Dialect::MySql, _) => hex("_utf8mb4 ", text.as_bytes()),
            (Dialect::Postgres, _) => format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''")),
            (Dialect::Sqlite, Cell::Text(bytes)) => format!("('' || {})", hex("", bytes)),
            (Dialect::Sqlite, _) => "NULL".into(),
        }
    }
}

fn hex(prefix: &str, bytes: &[u8]) -> String {
    let mut literal = format!("{prefix}X'");
    for byte in bytes {
        let _ = write!(literal, "{byte:02x}");
    }
    literal + "'"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded::seeded())]

        #[test]
        fn any_text_is_itself_in_json_and_as_a_sqlite_literal(text in r#"[a1 '"\\;\x00\n丝🌅-]{0,8}"#) {
            let column = Column { name: String::new(), quoted: String::new(), kind: Kind::Integer, dialect: Dialect::Sqlite };
            let (cell, mut json) = (Cell::Text(text.as_bytes()), Vec::new());
            column.write(&cell, &mut json).unwrap();
            prop_assert_eq!(&serde_json::from_slice::<String>(&json).unwrap(), &text);
            let (database, query) = (rusqlite::Connection::open_in_memory().unwrap(), format!("SELECT {}", column.literal(&cell)));
            prop_assert_eq!(database.query_row(&query, [], |row| row.get::<_, String>(0)).unwrap(), text);
        }
    }
}
