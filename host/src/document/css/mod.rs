//! CSS queries with parsel's meaning: one pass over the nodes under the root, in document order.

mod dialect;
mod element;
mod parse;
mod state;

use selectors::context::SelectorCaches;

use super::tree::{NodeId, Role, Tree};
use super::{Allowance, Error, Match, Place};
use dialect::{CasedName, Pattern};
use element::View;

/// How many nodes may be passed over between two looks at the clock.
const LONGEST_SKIP: NodeId = 4096;

#[derive(Clone, Debug)]
pub struct Css {
    parts: Vec<Part>,
}

/// One of a query's comma-separated parts.
#[derive(Clone, Debug)]
struct Part {
    pattern: Pattern,
    target: Target,
    /// Whether the target is sought at any depth in a matching element, as in `a ::text`.
    deep: bool,
    names_tbody: bool,
}

#[derive(Clone, Debug)]
enum Target {
    Element,
    Text,
    Attribute(CasedName),
}

impl Css {
    pub(super) fn select(
        &self,
        tree: &Tree,
        root: NodeId,
        limit: usize,
        allowance: &Allowance,
    ) -> Result<Vec<Match>, Error> {
        let views = [false, true].map(|shows_tbody| View { tree, root, shows_tbody, allowance });
        // Positions among siblings differ between the views, so they can't share a cache.
        let mut caches = [SelectorCaches::default(), SelectorCaches::default()];
        let mut scans: Vec<Scan> = (self.parts.iter())
            .map(|part| {
                let side = usize::from(part.names_tbody);
                let end = views[side].end_of_search(&part.pattern, &mut caches[side]);
                Scan { part, view: &views[side], end, open: Vec::new() }
            })
            .collect();
        let end = scans.iter().map(|scan| scan.end).max().unwrap_or(root);
        let (mut found, mut hits) = (Vec::new(), Vec::new());
        // If every part names its element, the nodes between such elements can be passed over.
        let names: Option<Vec<_>> =
            self.parts.iter().map(|part| Some(part.pattern.name.as_ref()?.within(tree))).collect();
        let mut next = root;
        while found.len() < limit {
            let id = match &names {
                Some(names) if scans.iter().all(|scan| scan.open.is_empty()) => {
                    tree.next_named(next..end.min(next + LONGEST_SKIP), names, allowance)?
                }
                _ => next,
            };
            if id >= end {
                break;
            }
            next = id + 1;
            allowance.step(scans.len())?;
            for scan in &mut scans {
                hits.extend(scan.visit(id, &mut caches[usize::from(scan.part.names_tbody)]));
            }
            if !hits.is_empty() {
                hits.sort_unstable();
                hits.dedup();
                allowance.charge(hits.len() * size_of::<Match>())?;
                found.extend(hits.drain(..).map(|hit| match hit {
                    Hit::Node => Match(Place::Node(id)),
                    Hit::Attribute(at) => Match(Place::Attribute(id, at)),
                }));
            }
        }
        // The matcher can't fail; when time is up it only gives wrong answers quickly.
        allowance.step(1)?;
        found.truncate(limit);
        Ok(found)
    }
}

/// What a part found at a node, in document order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Hit {
    Node,
    Attribute(u32),
}

/// One part's progress through the tree.
struct Scan<'a> {
    part: &'a Part,
    view: &'a View<'a>,
    end: NodeId,
    /// The matching elements around the current node, outermost first.
    open: Vec<NodeId>,
}

impl Scan<'_> {
    #[inline]
    fn visit(&mut self, id: NodeId, caches: &mut SelectorCaches) -> Option<Hit> {
        let Self { part, view, end, open } = self;
        let tree = view.tree;
        while open.pop_if(|element| tree[*element].end <= id).is_some() {}
        let is_covered = part.deep && !open.is_empty();
        let matches = !is_covered && id < *end && view.matches(&part.pattern, id, None, caches);
        match &part.target {
            Target::Element => matches.then_some(Hit::Node),
            Target::Text => {
                if matches {
                    open.push(id);
                }
                let is_wanted = tree[id].role == Role::Text && (is_covered || open.last() == Some(&view.parent(id)));
                is_wanted.then_some(Hit::Node)
            }
            Target::Attribute(name) if matches || is_covered => {
                if matches && part.deep {
                    open.push(id);
                }
                view.allowance.count(tree.attributes(id).len());
                let at = tree.attributes(id).iter().position(|attribute| attribute.name == *name.within(tree))?;
                Some(Hit::Attribute(at as u32))
            }
            Target::Attribute(_) => None,
        }
    }
}
