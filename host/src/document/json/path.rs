//! A JSONPath (RFC 9535) once it is parsed.

use std::cmp::Ordering;
use std::sync::Arc;

use super::Json;

#[derive(Clone, Debug)]
pub struct JsonPath {
    /// Whether it starts at `@` and not at `$`.
    pub(super) is_relative: bool,
    pub(super) segments: Vec<Segment>,
}

#[derive(Clone, Debug)]
pub struct Segment {
    /// Whether it starts with `..`.
    pub descends: bool,
    pub selectors: Vec<Selector>,
}

#[derive(Clone, Debug)]
pub enum Selector {
    /// As `quote` writes it.
    Name(String),
    All,
    Index(i64),
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        step: i64,
    },
    Filter(Test),
}

#[derive(Clone, Debug)]
pub enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Exists(JsonPath),
    /// The orderings that make it true.
    Compare(Operand, &'static [Ordering], Operand),
    Regex {
        text: Operand,
        regex: Operand,
        is_whole: bool,
    },
}

#[derive(Clone, Debug)]
pub enum Operand {
    Literal(Arc<Json>),
    /// The path's match, if it has just one.
    Value(JsonPath),
    Count(JsonPath),
    Length(Box<Operand>),
}

impl JsonPath {
    /// Whether this is `$` alone.
    pub fn is_root(&self) -> bool {
        self.segments.is_empty()
    }

    pub(super) fn is_singular(&self) -> bool {
        let is_singular = |segment: &Segment| matches!(segment.selectors[..], [Selector::Name(_) | Selector::Index(_)]);
        self.segments.iter().all(|segment| !segment.descends && is_singular(segment))
    }
}
