//! The tree while it is being built. Nodes are written in the order in which they are made, which on most pages is
//! document order. From the first one that goes elsewhere, the edits are listed for `repair` to carry out.

use std::collections::BTreeMap;

use foldhash::HashSet;
use html5ever::{LocalName, local_name};

use super::repair::{self, Edit};
use crate::document::tree::{Attribute, NodeId, Role, Span, Strings, Tree, TreeWriter};
use crate::document::{Allowance, Error};

pub struct Draft {
    writer: TreeWriter,
    /// The nodes before this one have been put in their place, and each was the last in document order then.
    placed: NodeId,
    edits: Vec<Edit>,
    /// What repeated `<html>` and `<body>` tags add to the first.
    late_attributes: BTreeMap<NodeId, Vec<Span>>,
    /// The last element or comment that was made.
    pub newest: NodeId,
}

impl Draft {
    pub fn new(writer: TreeWriter) -> Self {
        Self { writer, placed: 1, edits: Vec::new(), late_attributes: BTreeMap::new(), newest: Tree::ROOT }
    }

    #[inline]
    pub fn nodes(&self) -> usize {
        self.writer.size()
    }

    #[inline]
    pub fn create(&mut self, role: Role, name: LocalName, span: Span) -> NodeId {
        self.newest = self.writer.push(role, name, span);
        self.newest
    }

    pub fn create_comment(&mut self, text: Span) -> NodeId {
        self.create(Role::Comment, local_name!(""), text)
    }

    pub fn create_text(&mut self, text: &str) -> NodeId {
        self.writer.push_text(text)
    }

    pub fn rename(&mut self, element: NodeId, name: LocalName) {
        self.writer.node_mut(element).name = name;
    }

    pub fn add_attributes(&mut self, element: NodeId, attributes: Span) {
        self.late_attributes.entry(element).or_default().push(attributes);
    }

    #[inline]
    pub fn append(&mut self, parent: NodeId, child: NodeId) {
        if self.is_next(child, parent) {
            self.writer.adopt(child);
            self.placed += 1;
        } else {
            self.edit(Edit::Append { parent, child });
        }
    }

    #[inline]
    pub fn append_text(&mut self, parent: NodeId, text: &str) {
        if self.is_next(self.nodes() as NodeId, parent) {
            self.writer.text(text);
            self.placed = self.nodes() as NodeId;
        } else {
            let child = self.create_text(text);
            self.edit(Edit::Append { parent, child });
        }
    }

    #[inline(never)]
    pub fn edit(&mut self, edit: Edit) {
        self.edits.push(edit);
    }

    #[inline]
    fn is_next(&mut self, child: NodeId, parent: NodeId) -> bool {
        self.edits.is_empty() && child == self.placed && self.writer.close_up_to(parent, child)
    }

    /// The nodes' spans are parts of `attributes` and `strings`.
    pub fn finish(
        mut self,
        mut attributes: Vec<Attribute>,
        strings: Strings,
        allowance: &Allowance,
    ) -> Result<Tree, Error> {
        for (element, late) in self.late_attributes {
            let own = &mut self.writer.node_mut(element).span;
            let (start, mut seen) = (attributes.len() as u32, HashSet::default());
            for at in own.clone().chain(late.into_iter().flatten()) {
                allowance.step(1)?;
                let attribute = attributes[at as usize].clone();
                if seen.insert(attribute.name.clone()) {
                    attributes.push(attribute);
                }
            }
            *own = start..attributes.len() as u32;
        }
        let mut tree = self.writer.finish();
        if !self.edits.is_empty() {
            tree = repair::apply(&tree, self.placed, self.edits, allowance)?;
        }
        Ok(tree.with(attributes, strings))
    }
}
