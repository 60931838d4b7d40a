//! Replaces `${VAR}` in strings. `$${` stands for a literal `${`.

use std::env::{self, VarError};

use super::report::Report;
use super::tree::{Node, Origin, Value, join};

pub type Lookup<'a> = &'a dyn Fn(&str) -> Result<String, VarError>;

pub fn process(name: &str) -> Result<String, VarError> {
    env::var(name)
}

/// Expands every string under `node`, and returns the values that the environment gave.
pub fn expand(node: &mut Node, lookup: Lookup<'_>, report: &mut Report) -> Vec<String> {
    let mut expander = Expander { lookup, report, taken: Vec::new() };
    expander.node(node, "");
    expander.taken
}

struct Expander<'a> {
    lookup: Lookup<'a>,
    report: &'a mut Report,
    taken: Vec<String>,
}

impl Expander<'_> {
    fn node(&mut self, node: &mut Node, key: &str) {
        match &mut node.value {
            Value::Text { written, actual } if node.origin != Origin::CommandLine && written.contains("${") => {
                let (text, problems) = self.text(written);
                *actual = problems.is_empty().then_some(text);
                problems.iter().for_each(|problem| self.report.add(&node.origin, format!("{key}: {problem}")));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.node(item, key)),
            Value::Table(table) => table.iter_mut().for_each(|(name, child)| self.node(child, &join(key, name))),
            Value::Text { .. } | Value::Scalar(_) => {}
        }
    }

    fn text(&mut self, mut rest: &str) -> (String, Vec<String>) {
        let (mut text, mut problems) = (String::new(), Vec::new());
        while let Some((before, after)) = rest.split_once("${") {
            text.push_str(before);
            rest = after;
            if before.ends_with('$') {
                text.push('{');
                continue;
            }
            let (name, after) =
                rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
            let Some(after) = after.strip_prefix('}').filter(|_| !name.is_empty()) else {
                problems.push("`${` must begin a variable such as ${NAME}; write `$${` for a literal `${`".into());
                continue;
            };
            rest = after;
            match (self.lookup)(name) {
                Ok(value) => {
                    text.push_str(&value);
                    self.taken.push(value);
                }
                Err(VarError::NotPresent) => problems.push(format!(
                    "the environment variable {name} is not set; set it, or write $${{{name}}} for the literal text"
                )),
                Err(VarError::NotUnicode(_)) => problems.push(format!("the environment variable {name} is not UTF-8")),
            }
        }
        (text + rest, problems)
    }
}
