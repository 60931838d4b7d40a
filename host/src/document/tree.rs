//! A parsed page, laid out in document order. A subtree is a range of ids, and its text a range of one string.

use std::ops::{Index, Range};

use html5ever::tendril::StrTendril;
use html5ever::{LocalName, local_name};

use super::{Allowance, Error};

pub type NodeId = u32;
/// A part of a tree's attributes, or of its strings.
pub type Span = Range<u32>;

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
    /// An element's attributes, or the text of a comment or instruction.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// With its prefix, as in `xlink:href`.
    pub name: LocalName,
    pub value: Span,
}

/// The values of attributes, and comments. Most are parts of the page as it stands, and the others come after it.
#[derive(Debug, Default)]
pub struct Strings {
    page: StrTendril,
    added: String,
}

impl Strings {
    pub fn over(page: StrTendril) -> Self {
        Self { page, added: String::new() }
    }

    pub fn add(&mut self, text: &str) -> Span {
        let start = self.len();
        self.added.push_str(text);
        start as u32..self.len() as u32
    }

    #[inline]
    pub fn get(&self, span: &Span) -> &str {
        match (span.start as usize).checked_sub(self.page.len()) {
            None => &self.page[widen(span)],
            Some(start) => &self.added[start..start + span.len()],
        }
    }

    fn len(&self) -> usize {
        self.page.len() + self.added.len()
    }
}

#[derive(Debug)]
pub struct Tree {
    nodes: Vec<Node>,
    attributes: Vec<Attribute>,
    text: String,
    strings: Strings,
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
        size_of_val(&self.nodes[..]) + size_of_val(&self.attributes[..]) + self.text.len() + self.strings.len()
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
                return Ok(self.value(attribute).split_at_checked(language.len()).is_some_and(|(start, rest)| {
                    start.eq_ignore_ascii_case(language) && (rest.is_empty() || rest.starts_with('-'))
                }));
            }
        }
        Ok(false)
    }

    /// The first of `ids` that has one of `names`, or else their end.
    #[inline]
    pub fn next_named(&self, ids: Range<NodeId>, names: &[&LocalName], allowance: &Allowance) -> Result<NodeId, Error> {
        let mut nodes = self.nodes[widen(&ids)].iter();
        let found = match *names {
            [name] => nodes.position(|node| node.name == *name),
            [one, other] => nodes.position(|node| node.name == *one || node.name == *other),
            _ => nodes.position(|node| names.contains(&&node.name)),
        };
        let passed = found.unwrap_or(ids.len());
        allowance.step(passed * names.len()).map(|()| ids.start + passed as NodeId)
    }

    pub fn attributes(&self, id: NodeId) -> &[Attribute] {
        if self[id].is_element() { &self.attributes[widen(&self[id].span)] } else { &[] }
    }

    pub fn attribute(&self, id: NodeId, name: &LocalName) -> Option<&str> {
        self.attributes(id).iter().find(|attribute| attribute.name == *name).map(|attribute| self.value(attribute))
    }

    #[inline]
    pub fn value(&self, attribute: &Attribute) -> &str {
        self.strings.get(&attribute.value)
    }

    /// Supplies what the spans of the nodes are parts of.
    pub fn with(self, attributes: Vec<Attribute>, strings: Strings) -> Self {
        Self { attributes, strings, ..self }
    }

    /// All the text in a node, as it stands: XPath's string value.
    pub fn text(&self, id: NodeId) -> &str {
        match self[id].role {
            Role::Comment | Role::Instruction => self.strings.get(&self[id].span),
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
    /// `nodes` and `text` are the sizes to expect.
    pub fn new(nodes: usize, text: usize) -> Self {
        let (nodes, text) = (Vec::with_capacity(nodes), String::with_capacity(text));
        let tree = Tree { nodes, attributes: Vec::new(), text, strings: Strings::default(), is_xml: false };
        let mut writer = Self { tree, open: Tree::ROOT };
        writer.push(Role::Document, local_name!(""), 0..0);
        writer
    }

    pub fn for_xml() -> Self {
        let mut writer = Self::new(0, 0);
        writer.tree.is_xml = true;
        writer
    }

    /// Nodes and attributes.
    #[inline]
    pub fn size(&self) -> usize {
        self.tree.nodes.len() + self.tree.attributes.len()
    }

    /// Returns the span to open their element with.
    pub fn add_attributes(&mut self, attributes: Vec<Attribute>) -> Span {
        let start = self.tree.attributes.len() as u32;
        self.tree.attributes.extend(attributes);
        start..self.tree.attributes.len() as u32
    }

    pub fn add_string(&mut self, text: &str) -> Span {
        self.tree.strings.add(text)
    }

    pub fn open(&mut self, role: Role, name: LocalName, span: Span) {
        self.open = self.push(role, name, span);
    }

    /// Opens a node that was pushed before its parent was known.
    #[inline]
    pub fn adopt(&mut self, id: NodeId) {
        self.node_mut(id).parent = self.open;
        self.open = id;
    }

    pub fn close(&mut self) {
        self.close_at(self.tree.nodes.len() as NodeId);
    }

    /// Ends what is open inside `parent` just before `end`, and says whether `parent` is open itself.
    #[inline]
    pub fn close_up_to(&mut self, parent: NodeId, end: NodeId) -> bool {
        while self.open > parent {
            self.close_at(end);
        }
        self.open == parent
    }

    #[inline]
    fn close_at(&mut self, end: NodeId) {
        let node = self.node_mut(self.open);
        node.end = end;
        self.open = node.parent;
    }

    /// Text that follows text joins its node.
    #[inline]
    pub fn text(&mut self, text: &str) {
        if !self.tree.nodes.last().is_some_and(|last| last.role == Role::Text && last.parent == self.open) {
            self.push(Role::Text, local_name!(""), 0..0);
        }
        self.tree.text.push_str(text);
    }

    /// Text in a node of its own.
    pub fn push_text(&mut self, text: &str) -> NodeId {
        let id = self.push(Role::Text, local_name!(""), 0..0);
        self.tree.text.push_str(text);
        id
    }

    pub fn comment(&mut self, text: &str) {
        let text = self.add_string(text);
        self.push(Role::Comment, local_name!(""), text);
    }

    pub fn instruction(&mut self, name: LocalName, text: &str) {
        let text = self.add_string(text);
        self.push(Role::Instruction, name, text);
    }

    pub fn finish(mut self) -> Tree {
        self.close_up_to(Tree::ROOT, self.tree.nodes.len() as NodeId);
        self.close();
        self.tree
    }

    #[inline]
    pub fn push(&mut self, role: Role, name: LocalName, span: Span) -> NodeId {
        let id = self.tree.nodes.len() as NodeId;
        let text_start = self.tree.text.len() as u32;
        self.tree.nodes.push(Node { role, name, parent: self.open, end: id + 1, text_start, span });
        id
    }

    #[inline]
    pub fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.tree.nodes[id as usize]
    }
}

#[inline]
fn widen(span: &Span) -> Range<usize> {
    span.start as usize..span.end as usize
}
