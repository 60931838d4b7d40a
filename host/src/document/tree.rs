//! A parsed page, laid out in document order. A subtree is a range of ids, and its text a range of one string.

use std::ops::{Index, Range};

use html5ever::tendril::StrTendril;
use html5ever::{LocalName, local_name};

use super::{Allowance, Error};

pub type NodeId = u32;

/// Offsets are 32 bits wide, and parsing can triple the text: a NUL becomes U+FFFD.
pub const MAX_TEXT: usize = 512 << 20;
/// The deepest level of elements, with the root element as the first.
pub const MAX_DEPTH: usize = 512;
/// Nodes and attributes.
pub const MAX_NODES: usize = 10_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Document,
    Element,
    /// A `<tbody>` that the parser added. parsel's tree lacks it, so queries that don't name it look through it.
    ImpliedTbody,
    Text,
    Comment,
    /// XML's `<?name text?>`.
    Instruction,
}

#[derive(Debug)]
pub struct Node {
    pub role: Role,
    /// Empty unless this is an element or an instruction. In XML it has its prefix and its case.
    pub name: LocalName,
    /// The document is its own parent.
    pub parent: NodeId,
    /// The first id past this node's subtree.
    pub end: NodeId,
    text_start: u32,
    /// An element's part of `Tree::attributes`, or a comment's or instruction's of `Tree::comments`.
    span: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// With its prefix, as in `xlink:href`.
    pub name: LocalName,
    pub value: StrTendril,
}

#[derive(Debug)]
pub struct Tree {
    nodes: Vec<Node>,
    attributes: Vec<Attribute>,
    text: String,
    comments: String,
    is_xml: bool,
}

impl Node {
    pub fn is_element(&self) -> bool {
        matches!(self.role, Role::Element | Role::ImpliedTbody)
    }
}

impl Tree {
    pub const ROOT: NodeId = 0;

    pub fn is_xml(&self) -> bool {
        self.is_xml
    }

    /// About how many bytes it takes up.
    pub fn weight(&self) -> usize {
        size_of_val(&self.nodes[..]) + size_of_val(&self.attributes[..]) + self.text.len() + self.comments.len()
    }

    /// A node and the elements around it, innermost first.
    pub fn lineage(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |id| Some(self[*id].parent)).take_while(|id| *id != Tree::ROOT)
    }

    /// Whether the nearest attribute with this name gives `language` or a variant of it, as `en-GB` is of `en`.
    pub fn is_in_language(&self, id: NodeId, name: &str, language: &str, allowance: &Allowance) -> Result<bool, Error> {
        for element in self.lineage(id) {
            allowance.step(1 + self.attributes(element).len())?;
            if let Some(attribute) = self.attributes(element).iter().find(|attribute| *attribute.name == *name) {
                return Ok(attribute.value.split_at_checked(language.len()).is_some_and(|(start, rest)| {
                    start.eq_ignore_ascii_case(language) && (rest.is_empty() || rest.starts_with('-'))
                }));
            }
        }
        Ok(false)
    }

    pub fn attributes(&self, id: NodeId) -> &[Attribute] {
        if self[id].is_element() { &self.attributes[widen(&self[id].span)] } else { &[] }
    }

    pub fn attribute(&self, id: NodeId, name: &LocalName) -> Option<&str> {
        self.attributes(id).iter().find(|attribute| attribute.name == *name).map(|attribute| &*attribute.value)
    }

    /// All the text in a node, as it stands: XPath's string value.
    pub fn text(&self, id: NodeId) -> &str {
        match self[id].role {
            Role::Comment | Role::Instruction => &self.comments[widen(&self[id].span)],
            _ => self.text_in(id..self[id].end),
        }
    }

    /// The text nodes among `ids`, joined.
    pub fn text_in(&self, ids: Range<NodeId>) -> &str {
        let offset = |id| self.nodes.get(id as usize).map_or(self.text.len(), |node| node.text_start as usize);
        &self.text[offset(ids.start)..offset(ids.end)]
    }
}

impl Index<NodeId> for Tree {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }
}

/// Takes a tree's nodes in document order.
pub struct TreeWriter {
    tree: Tree,
    open: NodeId,
}

impl TreeWriter {
    /// Elements name their own as ranges of `attributes`. `nodes` and `text` are the sizes to expect.
    pub fn new(attributes: Vec<Attribute>, nodes: usize, text: usize) -> Self {
        let (nodes, text) = (Vec::with_capacity(nodes), String::with_capacity(text));
        let tree = Tree { nodes, attributes, text, comments: String::new(), is_xml: false };
        let mut writer = Self { tree, open: Tree::ROOT };
        writer.push(Role::Document, local_name!(""), 0..0);
        writer
    }

    pub fn for_xml() -> Self {
        let mut writer = Self::new(Vec::new(), 0, 0);
        writer.tree.is_xml = true;
        writer
    }

    /// Nodes and attributes.
    pub fn size(&self) -> usize {
        self.tree.nodes.len() + self.tree.attributes.len()
    }

    /// Returns the range to open their element with.
    pub fn add_attributes(&mut self, attributes: Vec<Attribute>) -> Range<u32> {
        let start = self.tree.attributes.len() as u32;
        self.tree.attributes.extend(attributes);
        start..self.tree.attributes.len() as u32
    }

    pub fn open(&mut self, role: Role, name: LocalName, attributes: Range<u32>) {
        self.open = self.push(role, name, attributes);
    }

    pub fn close(&mut self) {
        let end = self.tree.nodes.len() as NodeId;
        let node = &mut self.tree.nodes[self.open as usize];
        node.end = end;
        self.open = node.parent;
    }

    /// Text that follows text joins its node.
    pub fn text(&mut self, text: &str) {
        if !self.tree.nodes.last().is_some_and(|last| last.role == Role::Text && last.parent == self.open) {
            self.push(Role::Text, local_name!(""), 0..0);
        }
        self.tree.text.push_str(text);
    }

    pub fn comment(&mut self, text: &str) {
        self.aside(Role::Comment, local_name!(""), text);
    }

    pub fn instruction(&mut self, name: LocalName, text: &str) {
        self.aside(Role::Instruction, name, text);
    }

    fn aside(&mut self, role: Role, name: LocalName, text: &str) {
        let start = self.tree.comments.len() as u32;
        self.tree.comments.push_str(text);
        self.push(role, name, start..self.tree.comments.len() as u32);
    }

    pub fn finish(mut self) -> Tree {
        self.close();
        self.tree
    }

    fn push(&mut self, role: Role, name: LocalName, span: Range<u32>) -> NodeId {
        let id = self.tree.nodes.len() as NodeId;
        let text_start = self.tree.text.len() as u32;
        self.tree.nodes.push(Node { role, name, parent: self.open, end: id + 1, text_start, span });
        id
    }
}

fn widen(span: &Range<u32>) -> Range<usize> {
    span.start as usize..span.end as usize
}
