//! What a spider says of itself when it is loaded.

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::config::Usage;
use crate::document::Query;
use crate::schema::ItemType;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    pub callbacks: Vec<Callback>,
    pub items: Vec<ItemType>,
    /// Whether `prepare` is to be called before each attempt.
    pub prepares: bool,
    /// Whether it handles the rows of a source.
    pub rows: bool,
    /// Whether an instance may take several calls in turn.
    pub reusable: bool,
    queries: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Callback {
    pub name: String,
    pub kind: CallbackKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallbackKind {
    Page,
    Step,
    Failure,
}

impl Description {
    pub(super) fn parse(json: &str) -> Result<Self> {
        let description: Self =
            serde_json::from_str(json).context("its description needs a newer Silkpen, or is malformed")?;
        for (at, item) in description.items.iter().enumerate() {
            item.check().map_err(anyhow::Error::msg)?;
            if description.items[..at].iter().any(|other| other.name == item.name) {
                bail!("it declares two item types named `{}`", item.name);
            }
        }
        let mistakes: Vec<_> =
            description.queries.iter().filter_map(|query| Some(Query::parse(query).err()?.to_string())).collect();
        if !mistakes.is_empty() {
            bail!(Usage(mistakes.join("\n")));
        }
        Ok(description)
    }

    pub fn require(&self, name: &str, kind: CallbackKind) -> Result<(), String> {
        let of_kind =
            || self.callbacks.iter().filter(|callback| callback.kind == kind).map(|callback| callback.name.as_str());
        if of_kind().any(|known| known == name) {
            return Ok(());
        }
        let (kind, known) = (format!("{kind:?}").to_lowercase(), of_kind().collect::<Vec<_>>().join(", "));
        Err(format!("the spider has no {kind} callback `{name}` (it has: {known})"))
    }
}
