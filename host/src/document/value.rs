//! The value of a node: for an element, its text without scripts and styles, with whitespace collapsed.

use std::borrow::Cow;

use html5ever::local_name;

use super::tree::{NodeId, Role, Tree};
use super::{Allowance, Error};

pub fn of<'a>(tree: &'a Tree, root: NodeId, allowance: &Allowance) -> Result<Cow<'a, str>, Error> {
    if matches!(tree[root].role, Role::Text | Role::Comment | Role::Instruction) {
        return allowance.lend(tree.text(root));
    }
    let mut value = Collapsed::default();
    let (mut start, mut id, end) = (root, root + 1, tree[root].end);
    while id < end {
        allowance.step(1)?;
        if matches!(tree[id].name, local_name!("script") | local_name!("style")) && !tree.is_xml() {
            value.push(tree.text_in(start..id), allowance)?;
            start = tree[id].end;
            id = start;
        } else {
            id += 1;
        }
    }
    let last = tree.text_in(start..end);
    if start == root && is_collapsed(last.trim_ascii()) {
        allowance.scan(last.len())?;
        return allowance.lend(last.trim_ascii());
    }
    value.push(last, allowance)?;
    Ok(Cow::Owned(value.text))
}

fn is_collapsed(trimmed: &str) -> bool {
    trimmed.as_bytes().windows(2).all(|pair| !pair[1].is_ascii_whitespace() || (pair[1] == b' ' && pair[0] != b' '))
}

#[derive(Default)]
struct Collapsed {
    text: String,
    owes_space: bool,
}

impl Collapsed {
    fn push(&mut self, mut rest: &str, allowance: &Allowance) -> Result<(), Error> {
        while !rest.is_empty() {
            let trimmed = rest.trim_ascii_start();
            allowance.scan(rest.len() - trimmed.len())?;
            self.owes_space |= trimmed.len() < rest.len() && !self.text.is_empty();
            let word;
            (word, rest) =
                trimmed.split_at(trimmed.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(trimmed.len()));
            if !word.is_empty() {
                allowance.charge(word.len() + usize::from(self.owes_space))?;
                if std::mem::take(&mut self.owes_space) {
                    self.text.push(' ');
                }
                self.text.push_str(word);
            }
        }
        Ok(())
    }
}
