//! The names and values that a form's controls hold when nobody has touched them.

use std::borrow::Cow;
use std::collections::HashMap;

use encoding_rs::Encoding;

use super::attribute;
use super::owner::Control;
use crate::document::tree::{NodeId, Tree};
use crate::document::{Allowance, Error, value};

pub struct Field<'a> {
    pub name: Cow<'a, str>,
    /// `None` keeps the place of a control that sends nothing, for the spider's values.
    pub value: Option<Cow<'a, str>>,
    pub is_file: bool,
}

impl<'a> Field<'a> {
    pub fn text(name: impl Into<Cow<'a, str>>, value: Option<impl Into<Cow<'a, str>>>) -> Self {
        Self { name: name.into(), value: value.map(Into::into), is_file: false }
    }
}

/// An input's type, `submit` or `button` for a button, or else the element's name.
fn control_type(tree: &Tree, id: NodeId) -> String {
    let declared = attribute(tree, id, "type").unwrap_or_default().to_ascii_lowercase();
    match (&*tree[id].name, declared.as_str()) {
        ("input", "select" | "textarea") => "text".into(),
        ("input", _) | ("button", "button" | "reset") => declared,
        ("button", _) => "submit".into(),
        (name, _) => name.into(),
    }
}

pub fn submits(tree: &Tree, id: NodeId) -> bool {
    matches!(control_type(tree, id).as_str(), "submit" | "image")
}

pub fn collect<'a>(
    tree: &'a Tree,
    controls: &[Control],
    button: Option<NodeId>,
    encoding: &'static Encoding,
    allowance: &Allowance,
) -> Result<Vec<Field<'a>>, Error> {
    let is_checked = |id| attribute(tree, id, "checked").is_some();
    // Checking a radio button unchecks the earlier ones of its name.
    let radios =
        controls.iter().map(|control| control.id).filter(|id| is_checked(*id) && control_type(tree, *id) == "radio");
    let chosen: HashMap<_, _> = radios.map(|id| (attribute(tree, id, "name"), id)).collect();

    let mut fields = Vec::new();
    for &Control { id, is_disabled } in controls {
        allowance.step(1 + tree.attributes(id).len())?;
        let (name, given) = (attribute(tree, id, "name").unwrap_or_default(), attribute(tree, id, "value"));
        let (kind, text, is_pressed) = (control_type(tree, id), given.unwrap_or_default(), button == Some(id));
        let value: Option<Cow<str>> = match kind.as_str() {
            "image" if is_pressed => {
                let dot = if name.is_empty() { "" } else { "." };
                fields.extend(["x", "y"].map(|axis| Field::text(format!("{name}{dot}{axis}"), Some("0"))));
                continue;
            }
            _ if name.is_empty() => continue,
            // An input with no value sends the label that the browser gives it.
            "submit" if is_pressed && &*tree[id].name == "input" => Some(given.unwrap_or("Submit").into()),
            "submit" if is_pressed => Some(text.into()),
            "submit" | "image" | "button" | "reset" => None,
            _ if is_disabled => None,
            "checkbox" => is_checked(id).then(|| given.unwrap_or("on").into()),
            "radio" => (chosen.get(&Some(name)) == Some(&id)).then(|| given.unwrap_or("on").into()),
            "select" => {
                for option in selected(tree, id, allowance)? {
                    let given = attribute(tree, option, "value").map(|value| Ok(value.into()));
                    fields.push(Field::text(name, Some(given.unwrap_or_else(|| value::of(tree, option, allowance))?)));
                }
                None
            }
            "textarea" => Some(tree.text(id).into()),
            "file" => Some("".into()),
            "hidden" if name.eq_ignore_ascii_case("_charset_") => Some(encoding.name().into()),
            "hidden" => Some(text.into()),
            "email" | "url" => Some(text.trim_ascii().replace(['\r', '\n'], "").into()),
            "color" if text.is_empty() => Some("#000000".into()),
            "range" if text.is_empty() => Some(middle(tree, id).to_string().into()),
            _ => Some(text.replace(['\r', '\n'], "").into()),
        };
        fields.push(Field { name: name.into(), value, is_file: kind == "file" });
    }
    Ok(fields)
}

fn selected(tree: &Tree, select: NodeId, allowance: &Allowance) -> Result<Vec<NodeId>, Error> {
    allowance.step((tree[select].end - select) as usize)?;
    let has = |id, name| attribute(tree, id, name).is_some();
    let is_enabled = |id: &NodeId| {
        let group = Some(tree[*id].parent).filter(|parent| &*tree[*parent].name == "optgroup");
        !has(*id, "disabled") && !group.is_some_and(|group| has(group, "disabled"))
    };
    let mut options = (select..tree[select].end).filter(|id| &*tree[*id].name == "option");
    let mut marked = options.clone().filter(|id| has(*id, "selected"));
    if has(select, "multiple") {
        return Ok(marked.filter(is_enabled).collect());
    }
    let is_drop_down = number(tree, select, "size").is_none_or(|size| size < 2.0);
    let shown = marked.next_back().or_else(|| options.find(is_enabled).filter(|_| is_drop_down));
    Ok(shown.into_iter().filter(is_enabled).collect())
}

/// Where a slider with no value stands: at the step nearest to the middle.
fn middle(tree: &Tree, id: NodeId) -> f64 {
    let (min, max) = (number(tree, id, "min").unwrap_or(0.0), number(tree, id, "max").unwrap_or(100.0));
    let step = number(tree, id, "step").filter(|step| *step > 0.0).unwrap_or(1.0);
    min + ((max - min).max(0.0) / 2.0 / step).round() * step
}

fn number(tree: &Tree, id: NodeId, name: &str) -> Option<f64> {
    attribute(tree, id, name)?.trim_ascii().parse().ok().filter(|number: &f64| number.is_finite())
}
