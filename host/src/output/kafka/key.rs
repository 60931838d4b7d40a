//! The key of an item's message.

use anyhow::{Result, bail};
use foldhash::HashMap;

use crate::config::Usage;
use crate::json_string;
use crate::schema::{ItemType, Members};
use crate::store::Item;

/// The key's fields, by item type.
pub struct Keys(HashMap<String, Vec<String>>);

impl Keys {
    pub fn new(output: &str, chosen: Option<&[String]>, types: &[&ItemType]) -> Result<Self> {
        let mut keys = HashMap::default();
        for item in types {
            let names: Vec<_> = item.fields.iter().map(|field| field.name.as_str()).collect();
            let missing = chosen.into_iter().flatten().find(|name| !names.contains(&name.as_str()));
            if let Some(missing) = missing.filter(|_| !item.part) {
                bail!(Usage(format!(
                    "output {output} has `{missing}` in its key, but the fields of {} are: {}. Change `key`, or choose types with `items`",
                    item.name,
                    names.join(", ")
                )));
            }
            let declared = || item.fields.iter().filter(|field| field.key).map(|field| field.name.clone()).collect();
            keys.insert(item.name.clone(), chosen.map_or_else(declared, <[_]>::to_vec));
        }
        Ok(Self(keys))
    }

    /// One field gives its text, and several give a JSON array.
    pub fn of(&self, item: &Item) -> Result<Option<String>> {
        let Some(fields) = self.0.get(&item.kind).filter(|fields| !fields.is_empty()) else { return Ok(None) };
        let Members(members) = serde_json::from_str(&item.json)?;
        let value = |field: &String| members.iter().find(|(name, _)| name == field).map_or("null", |(_, json)| *json);
        Ok(match fields.iter().map(value).collect::<Vec<_>>()[..] {
            ["null"] => None,
            [one] => Some(json_string::text(one).into_owned()),
            ref several => Some(format!("[{}]", several.join(","))),
        })
    }
}
