//! An item on its way from a call to the outputs.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Fingerprint;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub kind: String,
    pub json: String,
    pub label: Label,
    /// With this, the store drops the item if its content is what was last seen under its key.
    #[serde(skip)]
    pub change: Option<Change>,
}

/// What an output knows of an item besides its content. It is the same however often the item is delivered.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// 32 hex digits that no other item has, and that rise with time.
    pub id: String,
    pub run: u64,
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::required")]
    pub run_started: Timestamp,
    /// The one output that it is for, when it is retried after that output set it aside.
    pub only: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Change {
    pub key: Fingerprint,
    pub content: u64,
}

impl Change {
    /// What one key counts towards the size of the saved state.
    pub(super) const WEIGHT: i64 = 24;
}

impl Item {
    /// All but the content, as the outbox keeps it.
    pub(super) fn head(&self) -> String {
        let Label { id, run, run_started, only } = &self.label;
        serde_json::to_string(&(&self.kind, id, run, run_started.as_millisecond(), only))
            .expect("these are plain values")
    }

    pub(super) fn from_head(head: &str, json: String) -> Result<Self> {
        let (kind, id, run, run_started, only) = serde_json::from_str(head)?;
        Ok(Self {
            kind,
            json,
            label: Label { id, run, run_started: Timestamp::from_millisecond(run_started)?, only },
            change: None,
        })
    }
}
