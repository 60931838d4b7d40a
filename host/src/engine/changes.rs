//! `incremental.changed_only`: marks items so that the store can drop those whose content it has seen.

use anyhow::{Result, bail};
use foldhash::HashMap;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::Xxh3;

use crate::config::{Incremental, Usage};
use crate::schema::ItemType;
use crate::store::{Change, Fingerprint, Item};

pub fn check(config: &Incremental, declared: &[ItemType]) -> Result<()> {
    let is_keyless = |item: &&ItemType| config.changed_only && !item.part && item.fields.iter().all(|field| !field.key);
    if let Some(item) = declared.iter().find(is_keyless) {
        bail!(Usage(format!(
            "`incremental.changed_only` needs a key to know an item by, and `{}` has none. Mark a field as its key; \
             for the rules spider, set `settings.key = \"url\"`",
            item.name
        )));
    }
    let is_declared = |name: &String| declared.iter().flat_map(|item| &item.fields).any(|field| field.name == *name);
    match config.ignore.iter().find(|name| !is_declared(name)) {
        Some(name) => bail!(Usage(format!("`incremental.ignore` names `{name}`, which is no item's field"))),
        None => Ok(()),
    }
}

/// These hashes are stored, so what goes into them must not change. Nulls are left out, so that declaring one more
/// optional field doesn't make every item new.
pub fn mark(config: &Incremental, declared: &[ItemType], item: &Item) -> Option<Change> {
    let kind = declared.iter().find(|kind| kind.name == item.kind && kind.fields.iter().any(|field| field.key))?;
    let values: HashMap<String, &RawValue> = serde_json::from_str(&item.json).ok()?;
    let (mut key, mut content) = (Xxh3::new(), Xxh3::new());
    key.update(kind.name.as_bytes());
    for field in &kind.fields {
        let Some(value) = values.get(&field.name).map(|value| value.get()).filter(|value| *value != "null") else {
            continue;
        };
        if field.key || !config.ignore.contains(&field.name) {
            let hash = if field.key { &mut key } else { &mut content };
            [b"\xff", field.name.as_bytes(), b"\xff", value.as_bytes()].into_iter().for_each(|part| hash.update(part));
        }
    }
    Some(Change { key: Fingerprint(key.digest128()), content: content.digest() })
}
