//! Writes a subtree out as HTML or XML.

use std::borrow::Cow;

use super::html::{is_raw_text, is_void};
use super::tree::{NodeId, Role, Tree};
use super::{Allowance, Error};

pub fn of<'a>(tree: &'a Tree, root: NodeId, allowance: &Allowance) -> Result<Cow<'a, str>, Error> {
    if tree[root].role == Role::Text {
        return allowance.lend(tree.text(root));
    }
    let mut out = Writer { markup: String::new(), allowance };
    let mut open: Vec<NodeId> = Vec::new();
    for id in root..tree[root].end {
        let node = &tree[id];
        match node.role {
            Role::Document => {}
            Role::ImpliedTbody if id != root => {}
            Role::Element | Role::ImpliedTbody => {
                out.write(&["<", &node.name])?;
                for attribute in tree.attributes(id) {
                    out.write(&[" ", &attribute.name, "=\""])?;
                    out.escape(tree.value(attribute), b"&<>\"")?;
                    out.write(&["\""])?;
                }
                let is_empty = node.end == id + 1;
                out.write(&[if is_empty && tree.is_xml() { "/>" } else { ">" }])?;
                // In SVG, an element with a void one's name can have children.
                if !is_empty || !(tree.is_xml() || is_void(&node.name)) {
                    open.push(id);
                }
            }
            Role::Text if !tree.is_xml() && is_raw_text(&tree[node.parent].name) => out.write(&[tree.text(id)])?,
            Role::Text => out.escape(tree.text(id), b"&<>")?,
            Role::Comment => out.write(&["<!--", tree.text(id), "-->"])?,
            Role::Instruction => out.write(&["<?", &node.name, " ", tree.text(id), "?>"])?,
        }
        while let Some(ended) = open.pop_if(|element| tree[*element].end == id + 1) {
            out.write(&["</", &tree[ended].name, ">"])?;
        }
    }
    Ok(Cow::Owned(out.markup))
}

struct Writer<'a> {
    markup: String,
    allowance: &'a Allowance,
}

impl Writer<'_> {
    fn write(&mut self, pieces: &[&str]) -> Result<(), Error> {
        self.allowance.charge(pieces.iter().map(|piece| piece.len()).sum())?;
        self.markup.extend(pieces.iter().copied());
        Ok(())
    }

    fn escape<const N: usize>(&mut self, mut text: &str, special: &[u8; N]) -> Result<(), Error> {
        while let Some(at) = text.bytes().position(|byte| special.contains(&byte)) {
            let entity = match text.as_bytes()[at] {
                b'&' => "&amp;",
                b'<' => "&lt;",
                b'>' => "&gt;",
                _ => "&quot;",
            };
            self.write(&[&text[..at], entity])?;
            text = &text[at + 1..];
        }
        self.write(&[text])
    }
}
