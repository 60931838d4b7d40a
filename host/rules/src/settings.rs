//! The shapes that the settings take in TOML.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Unexpected, Visitor};

/// One string or a list of them. `false` and empty strings stand for none.
#[derive(Default)]
pub struct Strings(pub Vec<String>);

/// How a field gets its value: `"query"` or `["query"]`.
pub enum Extract {
    First(String),
    All(String),
}

/// The `fields` table, in the config's order.
#[derive(Default)]
pub struct Fields(pub Vec<(String, Extract)>);

impl Fields {
    pub fn get(&self, name: &str) -> Option<&Extract> {
        self.0.iter().find(|(found, _)| found == name).map(|(_, extract)| extract)
    }

    pub fn queries(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(_, Extract::First(query) | Extract::All(query))| query)
    }
}

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut strings = deserializer.deserialize_any(StringsVisitor)?;
        strings.retain(|string| !string.trim().is_empty());
        Ok(Self(strings))
    }
}

struct StringsVisitor;

impl<'de> Visitor<'de> for StringsVisitor {
    type Value = Vec<String>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string, a list of strings, or false")
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self::Value, E> {
        if value { Err(E::invalid_value(Unexpected::Bool(value), &self)) } else { Ok(Vec::new()) }
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Self::Value, E> {
        Ok(vec![value.into()])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect()
    }
}

impl<'de> Deserialize<'de> for Extract {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ExtractVisitor)
    }
}

struct ExtractVisitor;

impl<'de> Visitor<'de> for ExtractVisitor {
    type Value = Extract;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(r#""query" for the first match, or ["query"] with one query for all matches"#)
    }

    fn visit_str<E: Error>(self, query: &str) -> Result<Extract, E> {
        Ok(Extract::First(query.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Extract, A::Error> {
        match <[String; 1]>::try_from(StringsVisitor.visit_seq(list)?) {
            Ok([query]) => Ok(Extract::All(query)),
            Err(queries) => Err(Error::invalid_length(queries.len(), &self)),
        }
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldsVisitor)
    }
}

struct FieldsVisitor;

impl<'de> Visitor<'de> for FieldsVisitor {
    type Value = Fields;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a table of names and queries")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Fields, A::Error> {
        std::iter::from_fn(|| table.next_entry().transpose()).collect::<Result<_, _>>().map(Fields)
    }
}
