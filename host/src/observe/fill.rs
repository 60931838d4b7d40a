//! How often each field was filled. A rate that falls from one run to the next is how a site's redesign shows.

use crate::schema::ItemType;
use crate::store::{Counts, Group};

/// A fall is sharp if it is this many percentage points, or half of a rate that was at least [`NOTABLE`].
const SHARP: f64 = 25.0;
const NOTABLE: f64 = 10.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Fill {
    pub item: String,
    pub items: i64,
    /// Each field with the percentage of items that had a value for it.
    pub fields: Vec<(String, f64)>,
}

/// Counts `items` of a type, of which `filled` had a value for each field.
pub fn count_fill(counts: &mut Counts, item: &ItemType, items: u32, filled: &[u32]) {
    counts.add(Group::Filled, item.name.clone(), items.into());
    for (field, filled) in item.fields.iter().zip(filled) {
        counts.add(Group::Filled, format!("{}.{}", item.name, field.name), (*filled).into());
    }
}

impl Fill {
    /// The fill of each type of which the run had items.
    pub fn of(counts: &Counts, types: &[ItemType]) -> Vec<Self> {
        let fill = |item: &ItemType| {
            let items = Some(counts.get(Group::Filled, &item.name)).filter(|items| *items > 0)?;
            let rate = |field: &str| {
                100.0 * counts.get(Group::Filled, &format!("{}.{field}", item.name)) as f64 / items as f64
            };
            let fields = item.fields.iter().map(|field| (field.name.clone(), rate(&field.name))).collect();
            Some(Self { item: item.name.clone(), items, fields })
        };
        types.iter().filter_map(fill).collect()
    }

    pub fn line(&self) -> String {
        let fields: Vec<_> = self.fields.iter().map(|(name, rate)| format!("{name} {}", percent(*rate))).collect();
        format!(
            "fields filled in {}: {}",
            super::counted(self.items, &format!("{} item", self.item)),
            fields.join(", ")
        )
    }
}

/// Warnings of what has fallen sharply since the run `before`.
pub fn falls(now: &[Fill], before: &[Fill], run: u64) -> Vec<String> {
    let mut warnings = Vec::new();
    for old in before {
        let Some(new) = now.iter().find(|new| new.item == old.item) else {
            warnings.push(format!("warning: there were no {} items, and run {run} had {}", old.item, old.items));
            continue;
        };
        for ((field, is), (_, was)) in new.fields.iter().zip(&old.fields) {
            if was - is >= SHARP || (*was >= NOTABLE && *is <= was / 2.0) {
                let (is, was) = (percent(*is), percent(*was));
                warnings.push(format!(
                    "warning: {}.{field} fell to {is} filled from {was} in run {run}. The site may have changed",
                    old.item
                ));
            }
        }
    }
    warnings
}

/// Only all is 100%, and only none is 0%.
fn percent(rate: f64) -> String {
    format!("{:.0}%", if rate > 0.0 && rate < 100.0 { rate.clamp(1.0, 99.0) } else { rate })
}
