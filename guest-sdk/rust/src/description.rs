//! What a spider tells the host about itself at load: its callbacks, item schemas and queries.

use serde::Serialize;

use crate::callback::Kind;
use crate::{Callback, Field, FieldType};

/// Handed to a spider's `describe` method, which adds what only the settings decide.
#[derive(Serialize)]
pub struct Description {
    callbacks: Vec<Listing>,
    items: Vec<Schema>,
    queries: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) prepares: bool,
}

impl Description {
    /// Starts with every `#[derive(Item)]` type, by name, because the linker's order is arbitrary.
    pub(crate) fn new() -> Self {
        let mut items: Vec<_> = inventory::iter::<DerivedItem>().map(|item| item.0()).collect();
        items.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Self { callbacks: Vec::new(), items, queries: Vec::new(), prepares: false }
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
}

impl Schema {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), fields: Vec::new() }
    }

    /// Adds the next column.
    #[must_use]
    pub fn column(mut self, column: Column) -> Self {
        self.fields.push(column);
        self
    }
}

/// One field of a [`Schema`].
#[derive(Serialize)]
pub struct Column {
    name: String,
    r#type: FieldType,
    required: bool,
    key: bool,
}

impl Column {
    /// A column for values of `T`. It is required unless `T` can be null, as an `Option` can.
    pub fn of<T: Field>(name: &str) -> Self {
        Self { name: name.into(), r#type: T::field_type(), required: T::REQUIRED, key: false }
    }

    /// Sets whether the column is part of the item's key.
    #[must_use]
    pub fn key(self, key: bool) -> Self {
        Self { key, ..self }
    }
}
