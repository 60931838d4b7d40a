//! The tree while it is being built: linked nodes, because error recovery moves them about.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use html5ever::tendril::StrTendril;
use html5ever::{LocalName, Namespace, QualName, ns};

use crate::document::tree::{Attribute, Role, Tree, TreeWriter};
use crate::document::{Allowance, Error};

pub type Handle = u32;

pub const DOCUMENT: Handle = 0;
/// The document is nobody's child or sibling, so in those links its handle can mean "none".
const NONE: Handle = DOCUMENT;

pub enum Content {
    Document,
    Element(Element),
    Text(StrTendril),
    Comment(StrTendril),
}

pub struct Element {
    pub namespace: Namespace,
    pub name: LocalName,
    pub role: Role,
    /// Whether this is a MathML `annotation-xml` that holds HTML.
    pub holds_html: bool,
    attributes: Range<u32>,
}

struct Node {
    content: Content,
    parent: Option<Handle>,
    first: Handle,
    last: Handle,
    previous: Handle,
    next: Handle,
}

pub struct Draft {
    nodes: Vec<Node>,
    attributes: Vec<Attribute>,
    /// What repeated `<html>` and `<body>` tags add to the first.
    late_attributes: BTreeMap<Handle, Vec<Attribute>>,
    text_length: usize,
}

impl Draft {
    pub fn new(expected_nodes: usize) -> Self {
        let mut draft = Self {
            nodes: Vec::with_capacity(expected_nodes),
            attributes: Vec::with_capacity(expected_nodes / 2),
            late_attributes: BTreeMap::new(),
            text_length: 0,
        };
        draft.create(Content::Document);
        draft
    }

    /// Nodes and attributes.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.attributes.len()
    }

    pub fn create(&mut self, content: Content) -> Handle {
        self.nodes.push(Node { content, parent: None, first: NONE, last: NONE, previous: NONE, next: NONE });
        self.nodes.len() as Handle - 1
    }

    pub fn create_element(&mut self, name: QualName, attributes: Vec<html5ever::Attribute>) -> Handle {
        let start = self.attributes.len() as u32;
        let is_foreign = name.ns != ns!(html);
        self.attributes.extend(attributes.into_iter().map(|attribute| flatten(attribute, is_foreign)));
        let attributes = start..self.attributes.len() as u32;
        let element =
            Element { namespace: name.ns, name: name.local, role: Role::Element, holds_html: false, attributes };
        self.create(Content::Element(element))
    }

    #[inline]
    pub fn element(&self, handle: Handle) -> &Element {
        let Content::Element(element) = &self.node(handle).content else { panic!("{handle} is not an element") };
        element
    }

    pub fn element_mut(&mut self, handle: Handle) -> &mut Element {
        let Content::Element(element) = &mut self.node_mut(handle).content else {
            panic!("{handle} is not an element")
        };
        element
    }

    pub fn add_attributes(&mut self, element: Handle, attributes: Vec<html5ever::Attribute>) {
        let added = attributes.into_iter().map(|attribute| flatten(attribute, false));
        self.late_attributes.entry(element).or_default().extend(added);
    }

    pub fn parent(&self, handle: Handle) -> Option<Handle> {
        self.node(handle).parent
    }

    pub fn is_last_child(&self, handle: Handle) -> bool {
        self.node(handle).next == NONE
    }

    /// Puts `child` in `parent`, ahead of `before` or else at the end.
    pub fn insert(&mut self, parent: Handle, before: Option<Handle>, child: Handle) {
        self.detach(child);
        let (previous, next) = (self.preceding(parent, before), before.unwrap_or(NONE));
        self.link(parent, previous, child);
        self.link(parent, child, next);
        self.node_mut(child).parent = Some(parent);
    }

    pub fn insert_text(&mut self, parent: Handle, before: Option<Handle>, text: StrTendril) {
        self.text_length += text.len();
        let previous = self.preceding(parent, before);
        if let Content::Text(earlier) = &mut self.node_mut(previous).content {
            earlier.push_tendril(&text);
        } else {
            let child = self.create(Content::Text(text));
            self.insert(parent, before, child);
        }
    }

    pub fn detach(&mut self, handle: Handle) {
        if let Some(parent) = self.node_mut(handle).parent.take() {
            self.link(parent, self.node(handle).previous, self.node(handle).next);
        }
    }

    pub fn move_children(&mut self, from: Handle, to: Handle) {
        while self.node(from).first != NONE {
            self.insert(to, None, self.node(from).first);
        }
    }

    pub fn finish(mut self, allowance: &Allowance) -> Result<Tree, Error> {
        self.merge_late_attributes(allowance)?;
        let mut writer = TreeWriter::new(std::mem::take(&mut self.attributes), self.nodes.len(), self.text_length);
        let mut handle = self.node(DOCUMENT).first;
        while handle != DOCUMENT {
            allowance.step(1)?;
            let mut node = self.node(handle);
            match &node.content {
                Content::Element(element) => {
                    let name = if element.namespace == ns!(html) {
                        element.name.clone()
                    } else {
                        element.name.to_ascii_lowercase()
                    };
                    writer.open(element.role, name, element.attributes.clone());
                    if node.first != NONE {
                        handle = node.first;
                        continue;
                    }
                    writer.close();
                }
                Content::Text(text) => writer.text(text),
                Content::Comment(text) => writer.comment(text),
                Content::Document => {}
            }
            while let (NONE, Some(parent @ 1..)) = (node.next, node.parent) {
                writer.close();
                node = self.node(parent);
            }
            handle = node.next;
        }
        Ok(writer.finish())
    }

    fn merge_late_attributes(&mut self, allowance: &Allowance) -> Result<(), Error> {
        for (handle, late) in std::mem::take(&mut self.late_attributes) {
            let Range { start, end } = self.element(handle).attributes;
            let own = self.attributes[start as usize..end as usize].to_vec();
            let start = self.attributes.len() as u32;
            let mut seen = HashSet::new();
            for attribute in own.into_iter().chain(late) {
                allowance.step(1)?;
                if seen.insert(attribute.name.clone()) {
                    self.attributes.push(attribute);
                }
            }
            self.element_mut(handle).attributes = start..self.attributes.len() as u32;
        }
        Ok(())
    }

    fn preceding(&self, parent: Handle, before: Option<Handle>) -> Handle {
        before.map_or(self.node(parent).last, |before| self.node(before).previous)
    }

    /// Makes `left` and `right` neighbours among the children of `parent`. Either may be `NONE`.
    fn link(&mut self, parent: Handle, left: Handle, right: Handle) {
        match left {
            NONE => self.node_mut(parent).first = right,
            left => self.node_mut(left).next = right,
        }
        match right {
            NONE => self.node_mut(parent).last = left,
            right => self.node_mut(right).previous = left,
        }
    }

    fn node(&self, handle: Handle) -> &Node {
        &self.nodes[handle as usize]
    }

    fn node_mut(&mut self, handle: Handle) -> &mut Node {
        &mut self.nodes[handle as usize]
    }
}

/// Undoes what the tree builder does to names in SVG and MathML, so that as in parsel all are plain and lower-case.
fn flatten(html5ever::Attribute { name, value }: html5ever::Attribute, is_foreign: bool) -> Attribute {
    let name = match name.prefix {
        Some(prefix) if !prefix.is_empty() => format!("{}:{}", &*prefix, &*name.local).into(),
        _ if is_foreign => name.local.to_ascii_lowercase(),
        _ => name.local,
    };
    Attribute { name, value }
}
