//! Emitting items, of derived types and of types that the settings decide.

use crate::bindings::crawl;
use crate::{Context, Field, Result, Schema};

/// A struct that can be emitted. Derive it, which also declares the type to the host.
#[diagnostic::on_unimplemented(note = "add #[derive(Item)] to `{Self}`")]
pub trait Item {
    const NAME: &'static str;

    fn schema() -> Schema;
    /// Adds its fields to a record, which may be that of an item that includes this one.
    fn fill<'a>(&self, record: Record<'a>) -> Result<Record<'a>>;

    fn record(&self) -> Result<Record<'static>> {
        self.fill(Record::new(Self::NAME))
    }
}

/// Sends an item to the spider's outputs, provided that the call succeeds.
pub fn emit(item: impl Item) -> Result<()> {
    item.record()?.emit()
}

/// One item, built field by field, of a type that was declared with [`Description::item`](crate::Description::item).
#[must_use = "a record does nothing until it is emitted"]
pub struct Record<'a> {
    item_type: &'a str,
    /// An object that still lacks its closing brace.
    json: Vec<u8>,
}

impl<'a> Record<'a> {
    pub fn new(item_type: &'a str) -> Self {
        Self { item_type, json: vec![b'{'] }
    }

    pub fn set(mut self, name: &str, value: impl Field) -> Result<Self> {
        if self.json.len() > 1 {
            self.json.push(b',');
        }
        name.write(&mut self.json)?;
        self.json.push(b':');
        value.write(&mut self.json).with_context(|| format!("field `{name}` of item {}", self.item_type))?;
        Ok(self)
    }

    pub fn emit(self) -> Result<()> {
        crawl::emit(self.item_type, &self.into_json()?).map_err(crate::Error::msg)
    }

    /// The item as the host gets it, which lets a unit test look at it.
    pub fn into_json(mut self) -> Result<String> {
        self.json.push(b'}');
        Ok(String::from_utf8(self.json)?)
    }
}
