//! The states of links and form controls, as far as markup shows them.

use html5ever::{LocalName, local_name};

use crate::document::Allowance;
use crate::document::tree::{NodeId, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Checked,
    Disabled,
    Enabled,
    Link,
    /// `:hover` and the others that take a user.
    Interactive,
}

impl State {
    pub fn holds(self, tree: &Tree, id: NodeId, allowance: &Allowance) -> bool {
        let attribute = |id, name: LocalName| {
            allowance.count(1 + tree.attributes(id).len());
            tree.attribute(id, &name)
        };
        let has = |name| attribute(id, name).is_some();
        let is_type = |wanted| attribute(id, local_name!("type")).is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        let is_first_legend = |id: NodeId| {
            let is_legend = |other: NodeId| {
                allowance.count(1);
                tree[other].name == local_name!("legend") && tree[other].parent == tree[id].parent
            };
            is_legend(id) && !(tree[id].parent..id).rev().any(is_legend)
        };
        // A fieldset spares what is in its first legend.
        let is_disabled_by = |group: &str| {
            has(local_name!("disabled"))
                || tree.lineage(id).any(|inner| {
                    let outer = tree[inner].parent;
                    allowance.step(1).is_ok()
                        && *tree[outer].name == *group
                        && attribute(outer, local_name!("disabled")).is_some()
                        && !is_first_legend(inner)
                })
        };
        match (self, &*tree[id].name) {
            (State::Checked, "option") => has(local_name!("selected")),
            (State::Checked, "input") => has(local_name!("checked")) && (is_type("checkbox") || is_type("radio")),
            (State::Link, "a" | "area" | "link") => has(local_name!("href")),
            (State::Disabled | State::Enabled, name) => {
                let is_disabled = match name {
                    "input" | "button" | "select" | "textarea" => is_disabled_by("fieldset"),
                    "option" => is_disabled_by("optgroup"),
                    "fieldset" | "optgroup" => has(local_name!("disabled")),
                    _ => return false,
                };
                is_disabled == (self == State::Disabled)
            }
            _ => false,
        }
    }
}
