//! JSON, and JSONPath on it. General libraries rewrite numbers, refuse what scripts hold and can't be stopped at a
//! deadline, so both are read here.

mod evaluate;
mod find;
mod parse;
mod path;
mod read;
mod script;

use std::borrow::Cow;
use std::ops::Range;

pub use find::{in_body, in_text, wrapper_length};
pub use path::JsonPath;

pub type ValueId = u32;

/// A JSON value and all those inside it.
#[derive(Debug, Default)]
pub struct Json {
    /// Valid, compact JSON, in which equal strings are written alike and numbers as the page has them.
    text: String,
    /// Siblings are next to each other, and the root is last.
    values: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    /// Where its `"name":` starts, if it is a member of an object, and else where it starts itself.
    name: u32,
    span: Range<u32>,
    children: Range<ValueId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Json {
    pub fn root(&self) -> ValueId {
        self.values.len() as ValueId - 1
    }

    pub fn type_of(&self, id: ValueId) -> Type {
        match self.source(id).as_bytes()[0] {
            b'n' => Type::Null,
            b't' | b'f' => Type::Boolean,
            b'"' => Type::String,
            b'[' => Type::Array,
            b'{' => Type::Object,
            _ => Type::Number,
        }
    }

    /// A string as it stands, and any other value as JSON.
    pub fn value(&self, id: ValueId) -> Cow<'_, str> {
        match self.source(id) {
            source if source.starts_with('"') => script::string(source).map_or(source.into(), |(text, _)| text),
            source => source.into(),
        }
    }

    fn source(&self, id: ValueId) -> &str {
        let span = &self.values[id as usize].span;
        &self.text[span.start as usize..span.end as usize]
    }

    /// A member's name, as `quote` writes it.
    fn name(&self, id: ValueId) -> &str {
        let entry = &self.values[id as usize];
        self.text[entry.name as usize..entry.span.start as usize].strip_suffix(':').unwrap_or_default()
    }

    fn children(&self, id: ValueId) -> Range<ValueId> {
        self.values[id as usize].children.clone()
    }
}

/// Whether `text` is a number by JSON's grammar.
fn is_number(text: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let text = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && digits(fraction)
        && digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}
