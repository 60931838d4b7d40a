//! Follows a path, a whole set of nodes at a time. Every set is in document order, with each item once.

use foldhash::HashSet;

use super::axis::{Flow, Item};
use super::evaluate::{Context, Evaluator};
use super::expression::{Axis, Path, Predicate, Start, Step};
use super::value::Value;
use crate::document::Error;
use crate::document::tree::Tree;

const ALL: usize = usize::MAX;

impl Evaluator<'_> {
    /// The first `limit` items that the path leads to.
    pub fn path(&self, path: &Path, context: Context, limit: usize) -> Result<Vec<Item>, Error> {
        let shows_tbody = context.shows_tbody || path.names_tbody;
        let filtered;
        let from = match &path.start {
            Start::Document => &[Item::node(Tree::ROOT)],
            Start::Context => &[context.item][..],
            Start::Filtered(inner, predicates) => {
                let needed = predicates.first().map_or(ALL, |first| first.last_position.max(1));
                filtered = self.filter(self.nodes(inner, context, needed)?, predicates, shows_tbody)?;
                &filtered
            }
        };
        let mut found = match (from, &path.steps[..]) {
            ([from], [first, rest @ ..])
                if limit != ALL
                    && !rest.is_empty()
                    && !first.is_positional()
                    && path.steps.iter().all(|step| step.axis.is_forward()) =>
            {
                self.earliest(*from, first, rest, shows_tbody, limit)?
            }
            (_, steps) => self.steps(from, steps, shows_tbody, limit)?,
        };
        found.truncate(limit);
        Ok(found)
    }

    /// Takes the first step in growing batches. No step leads backwards, so once `limit` items are known, what lies
    /// past the last of them can't add an earlier one.
    fn earliest(
        &self,
        from: Item,
        first: &Step,
        rest: &[Step],
        shows_tbody: bool,
        limit: usize,
    ) -> Result<Vec<Item>, Error> {
        let (mut found, mut batch, mut batch_size) = (Vec::new(), Vec::new(), 1);
        let flush = |found: &mut Vec<Item>, batch: &mut Vec<Item>| {
            found.extend(self.steps(batch, rest, shows_tbody, limit)?);
            batch.clear();
            self.order(found)
        };
        self.walk(from, first, shows_tbody, |item| {
            if found.get(limit - 1).is_some_and(|last| *last < item) {
                return Ok(Flow::Stop);
            }
            if self.passes_all(&first.predicates, item, shows_tbody)? {
                self.keep(&mut batch, item)?;
                if batch.len() == batch_size {
                    batch_size *= 2;
                    flush(&mut found, &mut batch)?;
                }
            }
            Ok(Flow::Continue)
        })?;
        flush(&mut found, &mut batch)?;
        Ok(found)
    }

    /// At least the first `limit` items.
    fn steps(&self, from: &[Item], steps: &[Step], shows_tbody: bool, limit: usize) -> Result<Vec<Item>, Error> {
        let mut found = if steps.is_empty() { from.to_vec() } else { Vec::new() };
        for (at, step) in steps.iter().enumerate() {
            let from = if at == 0 { from } else { &found };
            let limit = if at + 1 == steps.len() && step.axis.is_forward() { limit } else { ALL };
            found = self.allowance.briefly(|| {
                self.allowance.charge(size_of_val(from))?;
                if step.is_positional() {
                    self.counted_step(from, step, shows_tbody)
                } else {
                    self.plain_step(from, step, shows_tbody, limit)
                }
            })?;
        }
        self.allowance.charge(size_of_val(&found[..]))?;
        Ok(found)
    }

    /// Where positions don't matter, nothing need be walked twice.
    fn plain_step(&self, from: &[Item], step: &Step, shows_tbody: bool, limit: usize) -> Result<Vec<Item>, Error> {
        let tree = self.tree;
        let from = match step.axis {
            Axis::Following => from.iter().min_by_key(|item| item.end(tree)).map_or(from, std::slice::from_ref),
            Axis::Preceding => &from[from.len().saturating_sub(1)..],
            _ => from,
        };
        let overlaps = from.len() > 1
            && matches!(
                step.axis,
                Axis::Ancestor | Axis::AncestorOrSelf | Axis::FollowingSibling | Axis::PrecedingSibling
            );
        let (mut found, mut seen, mut covered) = (Vec::new(), overlaps.then(HashSet::default), 0);
        for &start in from {
            if matches!(step.axis, Axis::Descendant | Axis::DescendantOrSelf) && start.position().is_none() {
                if start.id() < covered {
                    continue;
                }
                covered = start.end(tree);
            }
            let before = found.len();
            self.walk(start, step, shows_tbody, |item| {
                if let Some(seen) = &mut seen {
                    self.allowance.charge(size_of::<Item>())?;
                    // An earlier walk came by here, and went on the same way.
                    if !seen.insert(item) {
                        return Ok(Flow::Stop);
                    }
                }
                if self.passes_all(&step.predicates, item, shows_tbody)? {
                    self.keep(&mut found, item)?;
                }
                Ok(Flow::stop_if(found.len() - before >= limit))
            })?;
        }
        self.order(&mut found)?;
        Ok(found)
    }

    fn counted_step(&self, from: &[Item], step: &Step, shows_tbody: bool) -> Result<Vec<Item>, Error> {
        // The predicates ahead of any `last()` are tried during the walk, which `[1]` then cuts short.
        let (early, late) =
            step.predicates.split_at(step.predicates.iter().take_while(|predicate| !predicate.needs_size).count());
        let (mut found, mut distinct, mut positions) = (Vec::new(), 0, vec![0; early.len()]);
        let mut passed = Vec::new();
        for &start in from {
            positions.fill(0);
            self.allowance.briefly(|| {
                self.walk(start, step, shows_tbody, |item| {
                    let mut is_last = false;
                    for (predicate, position) in early.iter().zip(&mut positions) {
                        *position += 1;
                        is_last |= *position >= predicate.last_position;
                        if !self.passes(predicate, Context { item, position: *position, size: 0, shows_tbody })? {
                            return Ok(Flow::stop_if(is_last));
                        }
                    }
                    self.keep(&mut passed, item)?;
                    Ok(Flow::stop_if(is_last))
                })
            })?;
            passed = self.filter(std::mem::take(&mut passed), late, shows_tbody)?;
            found.append(&mut passed);
            // Walks can overlap, and their repeats must not pile up.
            if found.len() > 2 * distinct + 1024 {
                self.order(&mut found)?;
                self.allowance.charge(2 * size_of_val(&found[distinct..]))?;
                distinct = found.len();
            }
        }
        self.order(&mut found)?;
        Ok(found)
    }

    fn filter(&self, mut items: Vec<Item>, predicates: &[Predicate], shows_tbody: bool) -> Result<Vec<Item>, Error> {
        for predicate in predicates {
            let (size, mut kept) = (items.len(), 0);
            for at in 0..size {
                if self.passes(predicate, Context { item: items[at], position: at + 1, size, shows_tbody })? {
                    items[kept] = items[at];
                    kept += 1;
                }
            }
            items.truncate(kept);
        }
        Ok(items)
    }

    #[inline]
    fn passes_all(&self, predicates: &[Predicate], item: Item, shows_tbody: bool) -> Result<bool, Error> {
        for predicate in predicates {
            if !self.passes(predicate, Context { item, position: 0, size: 0, shows_tbody })? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn passes(&self, predicate: &Predicate, context: Context) -> Result<bool, Error> {
        self.allowance.briefly(|| match predicate.is_positional {
            false => self.boolean(&predicate.condition, context),
            true => Ok(match self.value(&predicate.condition, context)? {
                Value::Number(position) => position == context.position as f64,
                other => other.boolean(),
            }),
        })
    }

    #[inline]
    pub fn keep(&self, items: &mut Vec<Item>, item: Item) -> Result<(), Error> {
        self.allowance.charge(size_of::<Item>())?;
        items.push(item);
        Ok(())
    }

    pub fn order(&self, items: &mut Vec<Item>) -> Result<(), Error> {
        // This sort merges the runs that are already in order, and there is mostly just one.
        items.sort();
        items.dedup();
        self.allowance.step(items.len())
    }
}
