//! What a spider tells the host about itself at load: its callbacks, item schemas and queries.

use std::cell::Cell;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::callback::Kind;
use crate::{Callback, Field, FieldType, Item, Result};

/// Items that nest deeper than this hold themselves.
const MAX_NESTING: u32 = 16;

/// Handed to a spider's `describe` method, which adds what only the settings decide.
#[derive(Serialize)]
pub struct Description {
    callbacks: Vec<Listing>,
    items: Vec<Schema>,
    queries: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) prepares: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) rows: bool,
    #[serde(skip)]
    source: Option<Source>,
}

/// What the host tells `describe`.
#[derive(Deserialize)]
struct Context {
    source: Option<Source>,
}

#[derive(Deserialize)]
struct Source {
    columns: Vec<SourceColumn>,
}

#[derive(Deserialize)]
struct SourceColumn {
    name: String,
    r#type: String,
    required: bool,
    key: bool,
}

impl Description {
    /// Starts with every `#[derive(Item)]` type, by name, because the linker's order is arbitrary.
    pub(crate) fn new(context: &str) -> Result<Self> {
        let Context { source } = serde_json::from_str(context)?;
        let mut items: Vec<_> = inventory::iter::<DerivedItem>().map(|item| item.0()).collect();
        items.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { callbacks: Vec::new(), items, queries: Vec::new(), prepares: false, rows: false, source })
    }

    /// The columns of the spider's `[source]`, if it has one, with `source.key` as their key.
    pub fn source_columns(&self) -> Option<Vec<Column>> {
        let column = |SourceColumn { name, r#type, required, key }: &SourceColumn| Column {
            name: name.clone(),
            r#type: FieldType::named(r#type),
            required: *required,
            key: *key,
            meta: Vec::new(),
        };
        Some(self.source.as_ref()?.columns.iter().map(column).collect())
    }

    /// Marks the types that others include or nest.
    pub(crate) fn mark_parts(&mut self) {
        let parts: Vec<String> = self.items.iter().flat_map(Schema::parts).cloned().collect();
        self.items.iter_mut().for_each(|item| item.part = parts.contains(&item.name));
    }

    /// Declares an item type, to be emitted as a [`Record`](crate::Record).
    pub fn item(&mut self, schema: Schema) {
        self.items.push(schema);
    }

    /// Has the host check a query at load, so that a bad one stops the spider before it fetches.
    pub fn query(&mut self, query: &str) {
        self.queries.push(query.into());
    }
}

#[derive(Serialize)]
struct Listing {
    name: &'static str,
    kind: &'static str,
}

pub fn list<K: Kind, S>(description: &mut Description, callback: Callback<K, S>) {
    description.callbacks.push(Listing { name: callback.name, kind: K::NAME });
}

pub struct DerivedItem(pub fn() -> Schema);

inventory::collect!(DerivedItem);

/// An item type's name and columns.
#[derive(Serialize)]
pub struct Schema {
    name: String,
    fields: Vec<Column>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    part: bool,
    #[serde(skip)]
    included: Vec<String>,
}

impl Schema {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), fields: Vec::new(), part: false, included: Vec::new() }
    }

    /// Adds the next column.
    #[must_use]
    pub fn column(mut self, column: Column) -> Self {
        self.fields.push(column);
        self
    }

    /// Adds all the columns of a derived item, with its key.
    #[must_use]
    pub fn include<T: Item>(mut self) -> Self {
        let other = T::schema();
        self.fields.extend(other.fields);
        self.included.push(other.name);
        self
    }

    /// The columns of a derived item as a field of another, where its own key means nothing.
    #[doc(hidden)]
    pub fn nested<T: Item>() -> Self {
        thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
        let depth = DEPTH.replace(DEPTH.get() + 1);
        assert!(depth < MAX_NESTING, "item `{}` holds itself: make that field a `json::Value`", T::NAME);
        let mut schema = T::schema();
        DEPTH.set(depth);
        schema.fields.iter_mut().for_each(|column| column.key = false);
        schema
    }

    pub(crate) fn serialize_columns<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.fields.serialize(serializer)
    }

    fn parts(&self) -> impl Iterator<Item = &String> {
        self.included.iter().chain(self.fields.iter().filter_map(|column| Some(&column.r#type.nested()?.name)))
    }
}

/// One field of a [`Schema`].
#[derive(Serialize)]
pub struct Column {
    name: String,
    r#type: FieldType,
    required: bool,
    key: bool,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "serialize_meta")]
    meta: Vec<(String, Value)>,
}

fn serialize_meta<S: Serializer>(meta: &[(String, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(meta.iter().map(|(name, value)| (name, value)))
}

impl Column {
    /// A column for values of `T`. It is required unless `T` can be null, as an `Option` can.
    pub fn of<T: Field>(name: &str) -> Self {
        Self { name: name.into(), r#type: T::field_type(), required: T::REQUIRED, key: false, meta: Vec::new() }
    }

    /// Sets whether the column is part of the item's key.
    #[must_use]
    pub fn key(self, key: bool) -> Self {
        Self { key, ..self }
    }

    /// Adds a note of your own, such as a label or a unit.
    #[must_use]
    pub fn meta(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.meta.push((name.into(), value.into()));
        self
    }
}
