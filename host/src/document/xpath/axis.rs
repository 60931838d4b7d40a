//! The tree as XPath sees it: its items, and the walk along each axis.

use std::collections::BTreeMap;
use std::iter::successors;

use super::evaluate::Evaluator;
use super::expression::{Axis, Step, Test};
use crate::document::Error;
use crate::document::tree::{Attribute, NodeId, Role, Tree};

/// A node or an attribute. Items sort in document order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Item(u64);

/// Whether a walk goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continue,
    Stop,
}

impl Flow {
    pub fn stop_if(is_done: bool) -> Flow {
        if is_done { Flow::Stop } else { Flow::Continue }
    }
}

impl Item {
    pub fn node(id: NodeId) -> Item {
        Item(u64::from(id) << 32)
    }

    pub fn attribute(id: NodeId, position: u32) -> Item {
        Item(Item::node(id).0 + 1 + u64::from(position))
    }

    /// The node, or the attribute's element.
    pub fn id(self) -> NodeId {
        (self.0 >> 32) as NodeId
    }

    /// An attribute's position among its element's.
    pub fn position(self) -> Option<u32> {
        (self.0 as u32).checked_sub(1)
    }

    /// XPath's string value.
    pub fn text(self, tree: &Tree) -> &str {
        self.as_attribute(tree).map_or_else(|| tree.text(self.id()), |attribute| tree.value(attribute))
    }

    pub fn name(self, tree: &Tree) -> &str {
        match self.as_attribute(tree) {
            Some(attribute) => declared_prefix(tree, attribute).unwrap_or(&attribute.name),
            None => &tree[self.id()].name,
        }
    }

    /// The first node past the item and all that is in it.
    pub fn end(self, tree: &Tree) -> NodeId {
        if self.position().is_some() { self.id() + 1 } else { tree[self.id()].end }
    }

    fn as_attribute(self, tree: &Tree) -> Option<&Attribute> {
        Some(&tree.attributes(self.id())[self.position()? as usize])
    }
}

/// The prefix that an `xmlns` attribute binds. Such an attribute stands for XPath's namespace node.
fn declared_prefix<'a>(tree: &Tree, attribute: &'a Attribute) -> Option<&'a str> {
    let rest = tree.is_xml().then(|| attribute.name.strip_prefix("xmlns"))??;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(':') }
}

impl Evaluator<'_> {
    /// Visits the items on the step's axis that pass its test, nearest first.
    pub fn walk(
        &self,
        from: Item,
        step: &Step,
        shows_tbody: bool,
        mut visit: impl FnMut(Item) -> Result<Flow, Error>,
    ) -> Result<(), Error> {
        let (tree, id, is_node) = (self.tree, from.id(), from.position().is_none());
        let is_hidden = |id| self.is_hidden(id, shows_tbody);
        if !is_node
            && matches!(step.axis, Axis::Itself | Axis::AncestorOrSelf | Axis::DescendantOrSelf)
            && step.test == Test::Node
            && visit(from)? == Flow::Stop
        {
            return Ok(());
        }
        let parent = |id| (id != Tree::ROOT).then(|| self.parent(id, shows_tbody));
        let owner = || if is_node { parent(id) } else { Some(id) };
        // A hidden element is entered, where any other is jumped over.
        let siblings = |start: NodeId, end: NodeId| {
            let within = move |id: NodeId| (id < end).then_some(id);
            successors(within(start), move |id| within(if is_hidden(*id) { id + 1 } else { tree[*id].end }))
        };
        let scan = Scan { evaluator: self, test: &step.test, shows_tbody, visit };
        match step.axis {
            Axis::Parent => scan.nodes(owner().into_iter()),
            Axis::Ancestor => scan.nodes(successors(owner(), |id| parent(*id))),
            Axis::AncestorOrSelf => scan.nodes(successors(Some(id), |id| parent(*id))),
            Axis::Following => scan.nodes(from.end(tree)..tree[Tree::ROOT].end),
            Axis::Preceding => {
                scan.nodes((0..id).rev().inspect(|_| self.allowance.count(1)).filter(|other| tree[*other].end <= id))
            }
            _ if !is_node => Ok(()),
            Axis::Itself => scan.nodes(id..id + 1),
            Axis::Child => scan.nodes(siblings(id + 1, tree[id].end)),
            Axis::Descendant => scan.nodes(id + 1..tree[id].end),
            Axis::DescendantOrSelf => scan.nodes(id..tree[id].end),
            Axis::FollowingSibling => scan.nodes(siblings(tree[id].end, tree[self.parent(id, shows_tbody)].end)),
            Axis::PrecedingSibling => {
                let previous = |id: &NodeId| self.previous_sibling(*id, shows_tbody);
                scan.nodes(successors(previous(&id), previous))
            }
            Axis::Attribute => scan.attributes(id),
            Axis::Namespace => scan.namespaces(id),
        }
    }

    pub fn parent(&self, id: NodeId, shows_tbody: bool) -> NodeId {
        let parent = self.tree[id].parent;
        if self.is_hidden(parent, shows_tbody) { self.tree[parent].parent } else { parent }
    }

    #[inline]
    fn is_hidden(&self, id: NodeId, shows_tbody: bool) -> bool {
        self.tree[id].role == Role::ImpliedTbody && !shows_tbody && id != self.root
    }

    fn previous_sibling(&self, id: NodeId, shows_tbody: bool) -> Option<NodeId> {
        let parent = self.parent(id, shows_tbody);
        let mut other = id.checked_sub(1)?;
        while other != parent {
            self.allowance.count(1);
            match self.parent(other, shows_tbody) {
                above if above == parent => return Some(other),
                above => other = above,
            }
        }
        None
    }
}

struct Scan<'a, V> {
    evaluator: &'a Evaluator<'a>,
    test: &'a Test,
    shows_tbody: bool,
    visit: V,
}

impl<V: FnMut(Item) -> Result<Flow, Error>> Scan<'_, V> {
    fn nodes(self, ids: impl Iterator<Item = NodeId>) -> Result<(), Error> {
        let (tree, test) = (self.evaluator.tree, self.test);
        match test {
            Test::Name(name) => self.matching(ids, |id| tree[id].name == *name && tree[id].is_element()),
            _ => self.matching(ids, |id| match (test, tree[id].role) {
                (Test::Node, _) | (Test::Text, Role::Text) | (Test::Comment, Role::Comment) => true,
                (Test::Prefix(prefix), Role::Element | Role::ImpliedTbody) => {
                    prefix.is_empty() || tree[id].name.starts_with(&**prefix)
                }
                (Test::Instruction(target), Role::Instruction) => {
                    target.as_ref().is_none_or(|target| **target == *tree[id].name)
                }
                _ => false,
            }),
        }
    }

    #[inline]
    fn matching(mut self, ids: impl Iterator<Item = NodeId>, passes: impl Fn(NodeId) -> bool) -> Result<(), Error> {
        // One pass over a page is quick, so the nodes that fail are counted in a lump.
        let mut steps = 1;
        for id in ids {
            steps += 1;
            if passes(id) && !self.evaluator.is_hidden(id, self.shows_tbody) {
                self.evaluator.allowance.step(std::mem::take(&mut steps))?;
                if (self.visit)(Item::node(id))? == Flow::Stop {
                    break;
                }
            }
        }
        self.evaluator.allowance.step(steps)
    }

    fn attributes(mut self, id: NodeId) -> Result<(), Error> {
        let Evaluator { tree, allowance, .. } = self.evaluator;
        allowance.step(1 + tree.attributes(id).len())?;
        for (position, attribute) in (0..).zip(tree.attributes(id)) {
            let passes = match self.test {
                Test::Name(name) => attribute.name == *name,
                _ => self.accepts(&attribute.name),
            };
            if passes
                && declared_prefix(tree, attribute).is_none()
                && (self.visit)(Item::attribute(id, position))? == Flow::Stop
            {
                break;
            }
        }
        Ok(())
    }

    fn namespaces(mut self, id: NodeId) -> Result<(), Error> {
        for (prefix, item) in self.evaluator.namespaces(id)? {
            if self.accepts(prefix) && (self.visit)(item)? == Flow::Stop {
                break;
            }
        }
        Ok(())
    }

    fn accepts(&self, name: &str) -> bool {
        match self.test {
            Test::Name(wanted) => **wanted == *name,
            Test::Prefix(prefix) => name.starts_with(&**prefix),
            test => *test == Test::Node,
        }
    }
}

impl<'a> Evaluator<'a> {
    /// The declarations in force at an element, by prefix.
    pub fn namespaces(&self, id: NodeId) -> Result<BTreeMap<&'a str, Item>, Error> {
        let (tree, mut found) = (self.tree, BTreeMap::new());
        for element in tree.lineage(id).take_while(|element| tree[*element].is_element()) {
            for (position, attribute) in (0..).zip(tree.attributes(element)) {
                self.allowance.step(1)?;
                if let Some(prefix) = declared_prefix(tree, attribute) {
                    self.allowance.charge(size_of::<(&str, Item)>())?;
                    found.entry(prefix).or_insert(Item::attribute(element, position));
                }
            }
            self.allowance.step(1)?;
        }
        found.retain(|_, item| !item.text(tree).is_empty());
        Ok(found)
    }
}
