//! Markup that is nested too deep. Its elements become siblings, each with its own text, as in a browser.
//! The tree builder never sees them, since its work for each tag grows with the depth.

use std::collections::HashMap;

use html5ever::LocalName;

use super::draft::Draft;
use super::is_void;
use super::tokenizer::Tag;
use crate::document::tree::{NodeId, Role, Span};

pub struct Overflow {
    /// The deepest element that the tree builder knows, and its depth.
    pub holder: NodeId,
    pub depth: usize,
    open: Vec<(NodeId, LocalName)>,
    open_by_name: HashMap<LocalName, usize>,
}

impl Overflow {
    pub fn new(holder: NodeId, depth: usize) -> Self {
        Self { holder, depth, open: Vec::new(), open_by_name: HashMap::new() }
    }

    pub fn text(&self, text: &str, draft: &mut Draft) {
        // Text in an element that has a later sibling by now would be out of order.
        let parent = self.open.last().map(|(element, _)| *element).filter(|element| *element == draft.newest);
        draft.append_text(parent.unwrap_or(self.holder), text);
    }

    pub fn comment(&self, text: Span, draft: &mut Draft) {
        let comment = draft.create_comment(text);
        draft.append(self.holder, comment);
    }

    pub fn start(&mut self, Tag { name, attributes, .. }: Tag, draft: &mut Draft) {
        let element = draft.create(Role::Element, name.clone(), attributes);
        draft.append(self.holder, element);
        if !is_void(&name) {
            self.open.push((element, name.clone()));
            *self.open_by_name.entry(name).or_default() += 1;
        }
    }

    /// Says whether such an element was open. If not, the tag may end the holder.
    pub fn end(&mut self, name: &LocalName) -> bool {
        let is_open = self.open_by_name.get(name).is_some_and(|open| *open > 0);
        while is_open && let Some((_, ended)) = self.open.pop() {
            self.open_by_name.entry(ended.clone()).and_modify(|open| *open -= 1);
            if ended == *name {
                break;
            }
        }
        is_open
    }
}
