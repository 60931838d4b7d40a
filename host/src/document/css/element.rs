//! Shows the tree to the `selectors` crate's matcher, and counts the matcher's steps. Once time is up every
//! element seems to stand alone, which ends any search.

use std::ops::Range;

use html5ever::{LocalName, local_name};
use selectors::attr::{AttrSelectorOperation, AttrSelectorOperator, CaseSensitivity, NamespaceConstraint};
use selectors::bloom::BloomFilter;
use selectors::context::{
    MatchingContext, MatchingForInvalidation, MatchingMode, NeedsSelectorFlags, QuirksMode, SelectorCaches,
};
use selectors::matching::{ElementSelectorFlags, matches_selector};
use selectors::{Element, OpaqueElement};

use super::dialect::{Dialect, Name, NoPseudoElement, Pattern, PseudoClass, Text};
use crate::document::Allowance;
use crate::document::tree::{NodeId, Role, Tree};

/// The tree as one query sees it.
#[derive(Debug)]
pub struct View<'a> {
    pub tree: &'a Tree,
    /// The node that the query runs under.
    pub root: NodeId,
    /// Otherwise the rows of an implied `<tbody>` are children of the table.
    pub shows_tbody: bool,
    pub allowance: &'a Allowance,
}

impl View<'_> {
    /// `anchor` is the element whose `:has()` the pattern is in.
    #[inline]
    pub fn matches(&self, pattern: &Pattern, id: NodeId, anchor: Option<NodeId>, caches: &mut SelectorCaches) -> bool {
        pattern.name.as_ref().is_none_or(|name| self.tree[id].name == *name.within(self.tree))
            && self.is_element(id)
            && self.matches_from(pattern, 0, id, anchor, caches)
    }

    /// The first id past those that can match. As in parsel, `dt + dd` under a `<dt>` reaches outside it.
    pub fn end_of_search(&self, pattern: &Pattern, caches: &mut SelectorCaches) -> NodeId {
        let leaves_root = pattern.siblings > 0
            && self.is_element(self.root)
            && self.matches_from(pattern, pattern.leftmost, self.root, None, caches);
        self.end_after(self.root, if leaves_root { pattern.siblings } else { 0 })
    }

    pub fn parent(&self, id: NodeId) -> NodeId {
        let parent = self.tree[id].parent;
        if self.is_hidden(parent) { self.tree[parent].parent } else { parent }
    }

    fn matches_from(
        &self,
        pattern: &Pattern,
        offset: usize,
        id: NodeId,
        anchor: Option<NodeId>,
        caches: &mut SelectorCaches,
    ) -> bool {
        let mut context = MatchingContext::new(
            MatchingMode::Normal,
            None,
            caches,
            QuirksMode::NoQuirks,
            NeedsSelectorFlags::No,
            MatchingForInvalidation::No,
        );
        context.scope_element = (self.root != Tree::ROOT).then(|| self.at(self.root).opaque());
        self.allowance.count(pattern.selector.len());
        let run = |context: &mut MatchingContext<Dialect>| {
            matches_selector(&pattern.selector, offset, None, self.at(id), context)
        };
        match anchor {
            Some(anchor) => context.nest_for_relative_selector(self.at(anchor).opaque(), run),
            None => run(&mut context),
        }
    }

    fn has(&self, pattern: &Pattern, anchor: NodeId, caches: &mut SelectorCaches) -> bool {
        let start = if pattern.siblings > 0 { self.tree[anchor].end } else { anchor + 1 };
        (start..self.end_after(anchor, pattern.siblings))
            .take_while(|_| self.allowance.step(1).is_ok())
            .any(|id| self.matches(pattern, id, Some(anchor), caches))
    }

    /// The first id past an element and as many of its later siblings.
    fn end_after(&self, id: NodeId, siblings: usize) -> NodeId {
        if siblings == usize::MAX {
            return self.tree[self.parent(id)].end;
        }
        let last = (0..siblings).fold(self.at(id), |element, _| element.next_sibling_element().unwrap_or(element));
        self.tree[last.id].end
    }

    fn is_hidden(&self, id: NodeId) -> bool {
        self.tree[id].role == Role::ImpliedTbody && !self.shows_tbody && id != self.root
    }

    fn is_element(&self, id: NodeId) -> bool {
        self.tree[id].is_element() && !self.is_hidden(id)
    }

    fn first_element(&self, mut ids: Range<NodeId>) -> Option<Cursor<'_>> {
        // Whatever is passed over is a leaf or a hidden element, so what follows it is at the same level.
        ids.find(|id| !self.may_move() || self.is_element(*id)).filter(|_| self.may_move()).map(|id| self.at(id))
    }

    /// Doesn't look at the clock: the matcher asserts that an element's position among its siblings stays the same.
    fn may_move(&self) -> bool {
        self.allowance.count(1);
        !self.allowance.expired()
    }

    fn at(&self, id: NodeId) -> Cursor<'_> {
        Cursor { view: self, id }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    view: &'a View<'a>,
    id: NodeId,
}

impl std::fmt::Debug for Cursor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.view.tree[self.id].fmt(f)
    }
}

impl Cursor<'_> {
    fn name(&self) -> &LocalName {
        &self.view.tree[self.id].name
    }

    fn attribute(&self, name: &LocalName) -> Option<&str> {
        let View { tree, allowance, .. } = self.view;
        allowance.step(1 + tree.attributes(self.id).len()).ok()?;
        tree.attribute(self.id, name).filter(|value| allowance.scan(value.len()).is_ok())
    }
}

impl Element for Cursor<'_> {
    type Impl = Dialect;

    fn opaque(&self) -> OpaqueElement {
        OpaqueElement::new(&self.view.tree[self.id])
    }

    fn parent_element(&self) -> Option<Self> {
        let parent = self.view.parent(self.id);
        (parent != Tree::ROOT && self.view.may_move()).then(|| self.view.at(parent))
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        let view = self.view;
        let parent = view.parent(self.id);
        let mut id = self.id - 1;
        while id != parent && view.may_move() {
            if view.parent(id) != parent {
                id = view.parent(id);
            } else if view.is_element(id) {
                return Some(view.at(id));
            } else {
                id -= 1;
            }
        }
        None
    }

    fn next_sibling_element(&self) -> Option<Self> {
        let view = self.view;
        view.first_element(view.tree[self.id].end..view.tree[view.parent(self.id)].end)
    }

    fn first_element_child(&self) -> Option<Self> {
        self.view.first_element(self.id + 1..self.view.tree[self.id].end)
    }

    /// The matcher asks this at every turn of its loop over combinators, so here we look at the clock. The
    /// answer matters only to `:visited`.
    fn is_link(&self) -> bool {
        let _ = self.view.allowance.step(1);
        false
    }

    fn ignores_nth_child_selectors(&self) -> bool {
        self.view.allowance.step(1).is_err()
    }

    fn has_local_name(&self, name: &Name) -> bool {
        self.view.allowance.count(1);
        *self.name() == name.0
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.name() == other.name()
    }

    fn attr_matches(
        &self,
        _: &NamespaceConstraint<&Name>,
        name: &Name,
        operation: &AttrSelectorOperation<&Text>,
    ) -> bool {
        self.attribute(&name.0).is_some_and(|actual| match operation {
            // The crate's search takes the product of the two lengths.
            AttrSelectorOperation::WithValue {
                operator: operator @ AttrSelectorOperator::Substring,
                case_sensitivity: CaseSensitivity::AsciiCaseInsensitive,
                value,
            } => operator.eval_str(
                &actual.to_ascii_lowercase(),
                &value.as_ref().to_ascii_lowercase(),
                CaseSensitivity::CaseSensitive,
            ),
            operation => operation.eval_str(actual),
        })
    }

    fn has_id(&self, id: &Text, _: CaseSensitivity) -> bool {
        self.attribute(&local_name!("id")) == Some(id.as_ref())
    }

    fn has_class(&self, class: &Text, _: CaseSensitivity) -> bool {
        let classes = self.attribute(&local_name!("class")).unwrap_or_default();
        classes.split_ascii_whitespace().any(|name| name == class.as_ref())
    }

    fn match_non_ts_pseudo_class(&self, class: &PseudoClass, context: &mut MatchingContext<Dialect>) -> bool {
        let Self { view, id } = *self;
        match class {
            PseudoClass::State(state) => state.holds(view.tree, id, view.allowance),
            PseudoClass::Language(language) => {
                let name = if view.tree.is_xml() { "xml:lang" } else { "lang" };
                view.tree.is_in_language(id, name, language, view.allowance) == Ok(true)
            }
            PseudoClass::Contains(wanted) => {
                let text = view.tree.text(id);
                view.allowance.scan(text.len()).is_ok() && text.contains(&**wanted)
            }
            PseudoClass::Has(patterns) => patterns.iter().any(|pattern| view.has(pattern, id, context.selector_caches)),
            PseudoClass::UnderRoot => (view.root..view.tree[view.root].end).contains(&id),
        }
    }

    fn is_empty(&self) -> bool {
        self.view.allowance.step(1).is_ok()
            && self.view.tree.text(self.id).is_empty()
            && self.first_element_child().is_none()
    }

    fn is_root(&self) -> bool {
        self.view.parent(self.id) == Tree::ROOT
    }

    /// All names in HTML are in lower case, so those in a selector should be lowered too.
    fn is_html_element_in_html_document(&self) -> bool {
        !self.view.tree.is_xml()
    }

    fn has_namespace(&self, _: &Name) -> bool {
        true
    }

    fn match_pseudo_element(&self, element: &NoPseudoElement, _: &mut MatchingContext<Dialect>) -> bool {
        match *element {}
    }

    fn parent_node_is_shadow_root(&self) -> bool {
        false
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn is_pseudo_element(&self) -> bool {
        false
    }

    fn is_html_slot_element(&self) -> bool {
        false
    }

    fn has_custom_state(&self, _: &Text) -> bool {
        false
    }

    fn imported_part(&self, _: &Text) -> Option<Text> {
        None
    }

    fn is_part(&self, _: &Text) -> bool {
        false
    }

    fn apply_selector_flags(&self, _: ElementSelectorFlags) {}

    fn add_element_unique_hashes(&self, _: &mut BloomFilter) -> bool {
        false
    }
}
