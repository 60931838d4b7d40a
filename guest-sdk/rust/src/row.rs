//! The rows of a `[source]`, as a spider's `row` method takes them.

use serde::de::DeserializeOwned;

use crate::bindings::crawl;
use crate::{Error, Result, anyhow};

/// What `row` can take: any type that serde can read from an object of the columns, or a [`RawRow`].
#[diagnostic::on_unimplemented(
    message = "a source's row can't be read as a `{Self}`",
    note = "the host calls `row` with each row of `[source]`: add #[derive(Deserialize)], or rename a helper"
)]
pub trait FromRow: Sized {
    fn from_row(json: String) -> Result<Self>;
}

impl<T: DeserializeOwned> FromRow for T {
    fn from_row(json: String) -> Result<Self> {
        serde_json::from_str(&json).map_err(|error| {
            // Tracking the path costs time, so only a row that has failed is read with it.
            let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(&json));
            let why = tracked.err().as_ref().map_or_else(|| error.to_string(), crate::settings::explain);
            anyhow!("the row doesn't fit the spider's type: {why}")
        })
    }
}

/// A row that is left unread.
pub struct RawRow(String);

impl FromRow for RawRow {
    fn from_row(json: String) -> Result<Self> {
        Ok(Self(json))
    }
}

impl RawRow {
    pub fn json(&self) -> &str {
        &self.0
    }

    /// Emits it as an item of a type that has the [source's columns](crate::Description::source_columns).
    pub fn emit(&self, item_type: &str) -> Result<()> {
        crawl::emit(item_type, &self.0).map_err(Error::msg)
    }
}
