//! The item types that a spider declares, and the check that each of its items passes.

use std::collections::HashSet;
use std::fmt;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::observe::shortened;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemType {
    pub name: String,
    pub fields: Vec<Field>,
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
    Boolean,
    Json,
    List(Box<Type>),
}

impl ItemType {
    /// Checks the declaration itself.
    pub fn check(&self) -> Result<(), String> {
        let mut names = HashSet::new();
        match self.fields.iter().find(|field| !names.insert(&field.name)) {
            Some(field) => Err(format!("item `{}` declares the field `{}` twice", self.name, field.name)),
            None if self.fields.is_empty() => Err(format!("item `{}` declares no fields", self.name)),
            None => Ok(()),
        }
    }

    /// Checks an item, and returns it as one line of JSON with every field, in the declared order.
    pub fn conform(&self, json: &str) -> Result<String, String> {
        let name = &self.name;
        let mut given: Map<String, Value> =
            serde_json::from_str(json).map_err(|error| format!("item `{name}` is not a JSON object: {error}"))?;
        let mut ordered = Map::with_capacity(self.fields.len());
        for field in &self.fields {
            let (key, value) =
                given.swap_remove_entry(&field.name).unwrap_or_else(|| (field.name.clone(), Value::Null));
            match &value {
                Value::Null if field.required => return Err(format!("item `{name}` lacks its required field `{key}`")),
                Value::Null => {}
                value if field.kind.admits(value) => {}
                value => {
                    let value = value.to_string();
                    return Err(format!(
                        "field `{key}` of item `{name}` must be {}, not {}",
                        field.kind,
                        shortened(&value, 80)
                    ));
                }
            }
            ordered.insert(key, value);
        }
        match given.keys().next() {
            Some(extra) => Err(format!("item `{name}` doesn't declare a field `{}`", shortened(extra, 80))),
            None => serde_json::to_string(&ordered).map_err(|error| error.to_string()),
        }
    }
}

impl Type {
    fn admits(&self, value: &Value) -> bool {
        match self {
            Self::Text => value.is_string(),
            Self::Integer => value.is_i64() || value.is_u64(),
            Self::Float => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Json => true,
            Self::List(inner) => value.as_array().is_some_and(|list| list.iter().all(|value| inner.admits(value))),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Boolean => "boolean",
            Self::Json => "json",
            Self::List(inner) => return write!(f, "list of {inner}"),
        })
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}, {}", self.name, self.kind, if self.required { "required" } else { "optional" })?;
        if self.key {
            f.write_str(", key")?;
        }
        self.meta.iter().try_for_each(|(name, value)| write!(f, ", {name} = {value}"))
    }
}
