//! A query in any of the languages, checked once and then run on any number of documents.

use std::fmt;

use super::css::Css;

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
    let unsupported = |name| Fault::new(source.len() - trimmed.len(), format!("{name} is not supported; use CSS"));
    if ["/", "./", "../", "(", "xpath:"].iter().any(|prefix| trimmed.starts_with(prefix)) {
        Err(unsupported("XPath"))
    } else if trimmed.starts_with("re:") {
        Err(unsupported("a regex"))
    } else if trimmed.starts_with("json:") {
        Err(unsupported("JSONPath"))
    } else {
        Css::parse(source).map(Language::Css)
    }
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
