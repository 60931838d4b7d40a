//! Which form each control belongs to.
//!
//! The parser gives a control to the form whose end tag it has yet to meet, even when a table or a stray end tag has
//! closed the form's element. The tree doesn't show that, so the tags are read again.

use std::collections::{HashMap, VecDeque};
use std::iter::successors;

use html5ever::tokenizer::TagKind;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::attribute;
use crate::document::tree::{NodeId, Tree};
use crate::document::{Allowance, Error, tags};

#[derive(Clone, Copy)]
pub struct Control {
    pub id: NodeId,
    pub is_disabled: bool,
}

/// The page's controls in tree order, each with its form.
pub struct Owners(Vec<(Control, Option<NodeId>)>);

impl Owners {
    pub fn find(tree: &Tree, source: &str, allowance: &Allowance) -> Result<Self, Error> {
        let mut open_at = open_forms(source, allowance)?;
        let (mut ids, mut forms, mut controls) = (HashMap::new(), HashMap::new(), Vec::new());
        // For each open element: its end, the form around its children, and whether a fieldset disables them.
        let mut around = vec![(NodeId::MAX, None, false)];
        let mut spared_legends = HashMap::new();
        let mut id = Tree::ROOT;
        while id < tree[Tree::ROOT].end {
            allowance.step(1 + tree.attributes(id).len())?;
            let (node, name) = (&tree[id], &*tree[id].name);
            while around.pop_if(|(end, ..)| *end <= id).is_some() {}
            let (_, mut form, mut is_disabled) = around[around.len() - 1];
            if let Some(own) = attribute(tree, id, "id") {
                ids.entry(own).or_insert(id);
            }
            let mut open_form = || open_at.get_mut(&likeness(name, |key| attribute(tree, id, key)))?.pop_front()?;
            match name {
                "form" => {
                    form = Some(id);
                    forms.insert(open_form(), id);
                }
                "fieldset" if attribute(tree, id, "disabled").is_some() => {
                    spared_legends.insert(id, is_disabled);
                    is_disabled = true;
                }
                "legend" => is_disabled = spared_legends.remove(&node.parent).unwrap_or(is_disabled),
                _ if is_control(name) => {
                    let is_disabled = is_disabled || attribute(tree, id, "disabled").is_some();
                    controls.push((Control { id, is_disabled }, open_form(), form));
                }
                _ => {}
            }
            around.push((node.end, form, is_disabled));
            id = if matches!(name, "template" | "datalist") { node.end } else { id + 1 };
        }
        let owned = controls.into_iter().map(|(control, open, ancestor)| match attribute(tree, control.id, "form") {
            Some(name) => (control, ids.get(name).copied().filter(|form| &*tree[*form].name == "form")),
            None => (control, open.and_then(|_| forms.get(&open).copied()).or(ancestor)),
        });
        Ok(Self(owned.collect()))
    }

    /// The form that `node` is, is a control of, or lies in.
    pub fn form_of(&self, tree: &Tree, node: NodeId) -> Option<NodeId> {
        successors(Some(node), |id| (*id != Tree::ROOT).then(|| tree[*id].parent)).find_map(|id| {
            match self.0.binary_search_by_key(&id, |(control, _)| control.id) {
                Ok(at) => self.0[at].1,
                Err(_) => (&*tree[id].name == "form").then_some(id),
            }
        })
    }

    pub fn controls(&self, form: NodeId) -> Vec<Control> {
        self.0.iter().filter(|(_, owner)| *owner == Some(form)).map(|(control, _)| *control).collect()
    }
}

/// For the forms and controls of each likeness, in source order, the number of the form that was open.
fn open_forms(source: &str, allowance: &Allowance) -> Result<HashMap<u64, VecDeque<Option<u32>>>, Error> {
    let (mut found, mut open, mut count) = (HashMap::<_, VecDeque<_>>::new(), None, 0);
    tags::each(source, allowance, |tag| {
        match (&*tag.name, tag.kind) {
            ("form", TagKind::EndTag) => return open = None,
            ("form", TagKind::StartTag) if open.is_none() => (open, count) = (Some(count), count + 1),
            (name, TagKind::StartTag) if is_control(name) => {}
            _ => return,
        }
        found.entry(likeness(&tag.name, |key| tags::attribute(tag, key))).or_default().push_back(open);
    })?;
    Ok(found)
}

/// What an element is matched to its tag by. Position won't do, since the parser moves things out of tables.
fn likeness<'a>(name: &'a str, attribute: impl Fn(&str) -> Option<&'a str>) -> u64 {
    let values = ["name", "type", "value", "id", "action"].map(|key| attribute(key).unwrap_or_default());
    values.iter().chain([&name]).fold(0, |hash, text| xxh3_64_with_seed(text.as_bytes(), hash))
}

fn is_control(name: &str) -> bool {
    matches!(name, "input" | "button" | "select" | "textarea")
}
