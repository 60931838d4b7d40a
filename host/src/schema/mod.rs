//! The item types that a spider declares. `wit/README.md` gives each type's form in JSON.

mod conform;
mod members;
mod scalar;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fmt;

use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::conform::Conformed;
pub use self::members::Members;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemType {
    pub name: String,
    pub fields: Vec<Field>,
    /// Whether other types include or nest it, so that it may never be emitted by itself.
    #[serde(default)]
    pub part: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Type,
    #[serde(default)]
    pub required: bool,
    #[serde(default)]
    pub key: bool,
    #[serde(default)]
    pub meta: Map<String, Value>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Text,
    Integer,
    Float,
    Decimal,
    Boolean,
    Date,
    Time,
    /// A date and time as on a wall clock, in no zone.
    DateTime,
    /// An instant.
    Timestamp,
    Json,
    List(Box<Type>),
    /// Only as what a list holds. A field says `required` instead.
    Optional(Box<Type>),
    Record(Vec<Field>),
}

impl ItemType {
    /// Checks the declaration itself.
    pub fn check(&self) -> Result<(), String> {
        check(&self.fields, "").map_err(|problem| format!("item `{}` {problem}", self.name))
    }

    /// The type and all its fields, a line each, indented by depth.
    pub fn outline(&self) -> Vec<String> {
        let mut lines = vec![format!("item {}{}", self.name, if self.part { " (a part of another)" } else { "" })];
        outline(&self.fields, 1, &mut lines);
        lines
    }
}

fn check(fields: &[Field], prefix: &str) -> Result<(), String> {
    if fields.is_empty() {
        let place = prefix.strip_suffix('.').map(|path| format!(" in `{path}`"));
        return Err(format!("declares no fields{}", place.unwrap_or_default()));
    }
    let mut names = HashSet::new();
    for Field { name, kind, key, .. } in fields {
        let path = format!("{prefix}{name}");
        match kind {
            _ if !names.insert(name) => return Err(format!("declares the field `{path}` twice")),
            Type::Optional(_) => {
                return Err(format!("gives `{path}` an `optional` type, which is for a list's values"));
            }
            _ if *key && !prefix.is_empty() => return Err(format!("has the nested field `{path}` in its key")),
            Type::Json | Type::List(_) | Type::Record(_) if *key => {
                return Err(format!("has `{path}` ({kind}) in its key, which takes only single values"));
            }
            _ => kind.nested().map_or(Ok(()), |nested| check(nested, &format!("{path}.")))?,
        }
    }
    Ok(())
}

fn outline(fields: &[Field], depth: usize, lines: &mut Vec<String>) {
    for field in fields {
        lines.push(format!("{}{field}", "  ".repeat(depth)));
        outline(field.kind.nested().unwrap_or_default(), depth + 1, lines);
    }
}

impl Type {
    /// The fields of the record that this is, or is a list of.
    fn nested(&self) -> Option<&[Field]> {
        match self {
            Self::Record(fields) => Some(fields),
            Self::List(inner) | Self::Optional(inner) => inner.nested(),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Decimal => "decimal",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Time => "time",
            Self::DateTime => "datetime",
            Self::Timestamp => "timestamp",
            Self::Json => "json",
            Self::Record(_) => "record",
            Self::List(inner) => return write!(f, "list of {inner}"),
            Self::Optional(inner) => return write!(f, "optional {inner}"),
        })
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let need = match (self.key, self.required) {
            (true, _) => "required, key",
            (_, true) => "required",
            _ => "optional",
        };
        write!(f, "{}: {}, {need}", self.name, self.kind)?;
        self.meta.iter().try_for_each(|(name, value)| write!(f, ", {name} = {value}"))
    }
}
