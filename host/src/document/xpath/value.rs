//! XPath's four types, and the conversions between them.

use std::borrow::Cow;

use super::axis::Item;
use crate::document::tree::Tree;

/// What XML counts as white space.
pub const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Nodes(Vec<Item>),
    Text(Cow<'a, str>),
    Number(f64),
    Boolean(bool),
}

impl<'a> Value<'a> {
    pub fn boolean(&self) -> bool {
        match self {
            Value::Nodes(items) => !items.is_empty(),
            Value::Text(text) => !text.is_empty(),
            Value::Number(number) => *number != 0.0 && !number.is_nan(),
            Value::Boolean(truth) => *truth,
        }
    }

    pub fn text(self, tree: &'a Tree) -> Cow<'a, str> {
        match self {
            Value::Nodes(items) => items.first().map_or("", |first| first.text(tree)).into(),
            Value::Text(text) => text,
            Value::Number(f64::INFINITY) => "Infinity".into(),
            Value::Number(f64::NEG_INFINITY) => "-Infinity".into(),
            // Adding zero drops the sign of -0.
            Value::Number(number) => (number + 0.0).to_string().into(),
            Value::Boolean(truth) => if truth { "true" } else { "false" }.into(),
        }
    }

    /// A query's result as parsel gives it, which for a number is as Python prints a float.
    pub fn printed(self, tree: &'a Tree) -> Cow<'a, str> {
        match self {
            Value::Boolean(truth) => if truth { "1" } else { "0" }.into(),
            Value::Number(number) => {
                let printed = format!("{number:?}").to_ascii_lowercase();
                match printed.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
                    Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}").into(),
                    _ => printed.into(),
                }
            }
            other => other.text(tree),
        }
    }
}

pub fn parse_number(text: &str) -> f64 {
    let text = text.trim_matches(SPACE);
    let is_plain = text.strip_prefix('-').unwrap_or(text).bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
    if is_plain { text.parse().unwrap_or(f64::NAN) } else { f64::NAN }
}

/// Halves go towards positive infinity.
pub fn round(number: f64) -> f64 {
    let floor = number.floor();
    (if number - floor >= 0.5 { floor + 1.0 } else { floor }).copysign(number)
}
