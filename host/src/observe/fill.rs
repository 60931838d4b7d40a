//! How often each field was filled. A rate that falls from one run to the next is how a site's redesign shows.

use serde::{Deserialize, Serialize};

use crate::schema::ItemType;
use crate::store::{Counts, Group, Run};

/// A fall is sharp if it is this many percentage points, or half of a rate that was at least [`NOTABLE`].
const SHARP: f64 = 25.0;
const NOTABLE: f64 = 10.0;

/// How far back a run looks for one with items to compare its own with.
pub const RUNS_COMPARED: usize = 10;

/// An item type's name and its fields' names.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shape {
    name: String,
    fields: Vec<String>,
}

impl Shape {
    pub fn of(item: &ItemType) -> Self {
        Self { name: item.name.clone(), fields: item.fields.iter().map(|field| field.name.clone()).collect() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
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
    pub fn of(counts: &Counts, types: &[Shape]) -> Vec<Self> {
        let fill = |item: &Shape| {
            let items = Some(counts.get(Group::Filled, &item.name)).filter(|items| *items > 0)?;
            let rate = |field: &str| {
                100.0 * counts.get(Group::Filled, &format!("{}.{field}", item.name)) as f64 / items as f64
            };
            let fields = item.fields.iter().map(|field| (field.clone(), rate(field))).collect();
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

/// What has fallen sharply in the run `id`, since the last one before it that had items. `runs` are newest first.
pub fn falls(id: u64, runs: &[Run], types: &[Shape]) -> Vec<String> {
    // The few pages or rows that have changed are no fair sample.
    let is_fair = |run: &&Run| run.counts.total(Group::UnchangedPages) == 0 && !run.counts.has_source();
    let Some(own) = runs.iter().find(|run| run.id == id).filter(is_fair) else { return Vec::new() };
    let mut earlier = runs.iter().filter(|run| run.id < id).map(|run| (run.id, Fill::of(&run.counts, types)));
    let Some((run, before)) = earlier.find(|(_, fill)| !fill.is_empty()) else { return Vec::new() };

    let now = Fill::of(&own.counts, types);
    let mut warnings = Vec::new();
    for old in before {
        let Some(new) = now.iter().find(|new| new.item == old.item) else {
            warnings.push(format!("there were no {} items, and run {run} had {}", old.item, old.items));
            continue;
        };
        for ((field, is), (_, was)) in new.fields.iter().zip(&old.fields) {
            if was - is >= SHARP || (*was >= NOTABLE && *is <= was / 2.0) {
                let (is, was) = (percent(*is), percent(*was));
                warnings.push(format!(
                    "{}.{field} fell to {is} filled from {was} in run {run}. The site may have changed",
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
