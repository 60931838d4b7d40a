//! Stacks the built-in defaults, the files and the `--set` flags into one tree.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use super::tree::{Node, Origin, Value};
use super::{Usage, headers};

pub static BUILT_IN: LazyLock<Node> = LazyLock::new(|| {
    let text = include_str!("defaults.toml").replace("VERSION", env!("CARGO_PKG_VERSION"));
    let table: toml::Table = text.parse().expect("defaults.toml is TOML");
    Node::new(table.into(), &Origin::BuiltIn)
});

/// One `--set KEY=VALUE`. The key is a dotted TOML key, and the value is TOML or else a plain string.
#[derive(Clone)]
pub struct Override(Node);

impl FromStr for Override {
    type Err = Usage;

    fn from_str(text: &str) -> Result<Self, Usage> {
        // A quoted key may hold an equals sign of its own.
        let (keys, value) = text
            .match_indices('=')
            .find_map(|(at, _)| Some((dotted_key(&text[..at])?, text[at + 1..].trim())))
            .ok_or_else(|| Usage("write KEY=VALUE, such as fetch.delay=1s, with quotes round an unusual key".into()))?;
        let value = value.parse().unwrap_or_else(|_| toml::Value::from(value));
        let nested = keys.into_iter().rfold(value, |inner, key| toml::Table::from_iter([(key, inner)]).into());
        Ok(Self(Node::new(nested, &Origin::Set)))
    }
}

impl fmt::Debug for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Override").finish_non_exhaustive()
    }
}

fn dotted_key(text: &str) -> Option<Vec<String>> {
    let mut value: toml::Value = format!("{{{text} = 0}}").parse().ok()?;
    let mut keys = Vec::new();
    while let toml::Value::Table(table) = value {
        let [(key, inner)] = <[_; 1]>::try_from(Vec::from_iter(table)).ok()?;
        keys.push(key);
        value = inner;
    }
    Some(keys)
}

/// The built-in defaults, then `files` in order, then `overrides`.
pub fn stack(files: impl IntoIterator<Item = Node>, overrides: &[Override]) -> Node {
    let mut tree = BUILT_IN.clone();
    for mut layer in files.into_iter().chain(overrides.iter().map(|set| set.0.clone())) {
        headers::normalise(&mut layer);
        amend_sole_output(&tree, &mut layer);
        tree.merge(layer);
    }
    tree
}

/// `[output]` and `--set output.file=…` make a table where a list is due. They can only mean the one output there is.
fn amend_sole_output(lower: &Node, layer: &mut Node) {
    if let Some(change) = layer.get_mut("output").filter(|output| output.table().is_some())
        && let Some(Node { value: Value::Array(outputs), .. }) = lower.get("output")
        && let [sole] = &outputs[..]
    {
        let mut amended = sole.clone();
        amended.merge(change.clone());
        change.value = Value::Array(vec![amended]);
    }
}
