//! A query in any of the languages, checked once and then run on any number of documents.

use std::fmt;

use super::css::Css;
use super::xpath::{Axis, XPath};

const MAX_LENGTH: usize = 8192;
/// How many characters an error shows on each side of the fault.
const CONTEXT: usize = 60;

#[derive(Clone, Debug)]
pub struct Query {
    source: Box<str>,
    language: Language,
}

#[derive(Clone, Debug)]
pub(super) enum Language {
    Css(Css),
    XPath(XPath),
}

/// What a language's parser found wrong, and at which byte.
pub(super) struct Fault {
    pub at: usize,
    pub problem: String,
}

impl Fault {
    pub fn new(at: usize, problem: impl Into<String>) -> Self {
        Self { at, problem: problem.into() }
    }
}

impl Query {
    pub fn parse(source: &str) -> Result<Query, QueryError> {
        match language(source) {
            Ok(language) => Ok(Query { source: source.into(), language }),
            Err(fault) => Err(QueryError::new(source, fault)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub(super) fn language(&self) -> &Language {
        &self.language
    }
}

fn language(source: &str) -> Result<Language, Fault> {
    if source.len() > MAX_LENGTH {
        return Err(Fault::new(MAX_LENGTH, format!("it is longer than {MAX_LENGTH} bytes")));
    }
    let trimmed = source.trim_start();
    let start = source.len() - trimmed.len();
    let unsupported = |name| Fault::new(start, format!("{name} is not supported; use CSS or XPath"));
    if trimmed.starts_with("xpath:") {
        XPath::parse(source, start + "xpath:".len()).map(Language::XPath)
    } else if trimmed.starts_with("re:") {
        Err(unsupported("a regex"))
    } else if trimmed.starts_with("json:") {
        Err(unsupported("JSONPath"))
    } else {
        match Css::parse(source) {
            Ok(css) => Ok(Language::Css(css)),
            Err(_) if starts_as_xpath(trimmed) => XPath::parse(source, start).map(Language::XPath),
            Err(fault) if source.contains(['/', '@']) && XPath::parse(source, start).is_ok() => {
                Err(Fault::new(fault.at, format!("{}; if this is XPath, start it with ./ or xpath:", fault.problem)))
            }
            Err(fault) => Err(fault),
        }
    }
}

/// Whether a query that isn't CSS starts as only XPath does: with a path, a call or an axis.
fn starts_as_xpath(query: &str) -> bool {
    let rest = query.trim_start_matches(|next: char| next.is_ascii_alphabetic() || next == '-');
    let name = &query[..query.len() - rest.len()];
    let is_dot = |after: &str| after.trim_start().is_empty() || after.trim_start().starts_with(['/', '.', '[', '|']);
    query.starts_with(['/', '@'])
        || query.strip_prefix('.').is_some_and(is_dot)
        || rest.trim_start().starts_with('(')
        || (rest.starts_with("::") && Axis::named(name).is_some())
}

/// Displays as the problem, the query, and a caret under the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryError {
    problem: String,
    before: String,
    after: String,
}

impl QueryError {
    fn new(source: &str, fault: Fault) -> Self {
        let (before, after) = source.split_at(source.floor_char_boundary(fault.at));
        let start = before.char_indices().nth_back(CONTEXT - 1).map_or(0, |(at, _)| at);
        let end = after.char_indices().nth(CONTEXT).map_or(after.len(), |(at, _)| at);
        let printable = |text: &str| text.replace(char::is_control, " ");
        Self {
            problem: printable(&fault.problem),
            before: [if start > 0 { "..." } else { "" }, &printable(&before[start..])].concat(),
            after: printable(&after[..end]) + if end < after.len() { "..." } else { "" },
        }
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { problem, before, after } = self;
        let indent = unicode_width::UnicodeWidthStr::width(before.as_str());
        write!(f, "bad query: {problem}\n  {before}{after}\n  {:indent$}^", "")
    }
}

impl std::error::Error for QueryError {}
