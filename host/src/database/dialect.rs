//! Where the databases' SQL differs: names, parameters, and what SQLite makes of a type.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// MariaDB too.
    MySql,
    Postgres,
    Sqlite,
}

impl Dialect {
    /// A name as it stands in a statement, whatever it holds.
    pub fn quote(self, name: &str) -> String {
        // SQLite takes a name in double quotes for a string when no such column exists.
        let mark = if self == Self::Postgres { "\"" } else { "`" };
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    /// `table` or `schema.table`, quoted.
    pub fn table(self, name: &str) -> String {
        match split_table(name) {
            (Some(schema), table) => format!("{}.{}", self.quote(schema), self.quote(table)),
            (None, table) => self.quote(table),
        }
    }

    /// What stands for a statement's `number`th parameter, from 1.
    pub fn placeholder(self, number: usize) -> String {
        if self == Self::Postgres { format!("${number}") } else { "?".into() }
    }

    /// How many parameters one statement can have.
    pub fn most_placeholders(self) -> usize {
        if self == Self::Sqlite { 32_766 } else { 65_535 }
    }
}

/// The schema, if `name` has one, and the table.
pub fn split_table(name: &str) -> (Option<&str>, &str) {
    name.split_once('.').map_or((None, name), |(schema, table)| (Some(schema), table))
}

/// What a SQLite column converts its values to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Affinity {
    Integer,
    Text,
    /// No conversion. A column with no type has it too.
    Blob,
    Real,
    Numeric,
}

impl Affinity {
    /// SQLite's own rules, in their order. `declared` is in lower case.
    pub fn of(declared: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
        match declared {
            _ if has(&["int"]) => Self::Integer,
            _ if has(&["char", "clob", "text"]) => Self::Text,
            _ if has(&["blob"]) || declared.is_empty() => Self::Blob,
            _ if has(&["real", "floa", "doub"]) => Self::Real,
            _ => Self::Numeric,
        }
    }
}

/// A declared type's first word, without its sizes.
pub fn base_type(declared: &str) -> &str {
    declared.split(['(', ' ']).next().unwrap_or_default()
}
