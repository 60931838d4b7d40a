//! A query in any of the languages, checked once and then run on any number of documents.

use std::fmt;

use super::css::Css;
use super::json::JsonPath;
use super::pattern;
use super::xpath::{Axis, XPath};

const MAX_LENGTH: usize = 8192;
const PREFIXES: [&str; 4] = ["css:", "xpath:", "re:", "json:"];
/// How many characters an error shows on each side of the fault.
const CONTEXT: usize = 60;

#[derive(Clone, Debug)]
pub struct Query {
    source: Box<str>,
    /// Never empty.
    steps: Vec<Language>,
}

#[derive(Clone, Debug)]
pub(super) enum Language {
    Css(Css),
    XPath(XPath),
    Regex(Box<str>),
    Json(JsonPath),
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

    fn after(self, bytes: usize) -> Self {
        Self { at: bytes + self.at, ..self }
    }
}

impl Query {
    pub fn parse(source: &str) -> Result<Query, QueryError> {
        match steps(source) {
            Ok(steps) => Ok(Query { source: source.into(), steps }),
            Err(fault) => Err(QueryError::new(source, fault)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub(super) fn steps(&self) -> &[Language] {
        &self.steps
    }
}

fn steps(source: &str) -> Result<Vec<Language>, Fault> {
    if source.len() > MAX_LENGTH {
        return Err(Fault::new(MAX_LENGTH, format!("it is longer than {MAX_LENGTH} bytes")));
    }
    let (mut steps, mut rest) = (Vec::new(), Some(source));
    while let Some(text) = rest.map(str::trim_start) {
        let step;
        (step, rest) = if text.starts_with("re:") { split_after_regex(text) } else { split(text) };
        steps.push(language(step).map_err(|fault| fault.after(source.len() - text.len()))?);
    }
    Ok(steps)
}

/// The first step, and what follows its `>>`.
fn split(query: &str) -> (&str, Option<&str>) {
    let has_escapes = !query.starts_with("xpath:") && !starts_as_xpath(query);
    let (mut characters, mut quote) = (query.char_indices(), None);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' if has_escapes => drop(characters.next()),
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != character),
            '"' | '\'' => quote = Some(character),
            '>' if query[at..].starts_with(">>") => return (&query[..at], Some(&query[at + 2..])),
            _ => {}
        }
    }
    (query, None)
}

/// A regex may well hold ` >> `, so it ends only where the next step names its language.
fn split_after_regex(query: &str) -> (&str, Option<&str>) {
    let cuts = query.match_indices(">>").map(|(at, _)| (&query[..at], query[at + 2..].trim_start()));
    let mut cuts = cuts.filter(|(_, next)| PREFIXES.iter().any(|prefix| next.starts_with(prefix)));
    let cut = cuts.find(|(regex, _)| regex.ends_with(char::is_whitespace));
    cut.map_or((query, None), |(regex, next)| (regex.trim_end(), Some(next)))
}

fn language(source: &str) -> Result<Language, Fault> {
    let prefix = PREFIXES.into_iter().find(|prefix| source.starts_with(prefix)).unwrap_or_default();
    let (start, rest) = (prefix.len(), &source[prefix.len()..]);
    match prefix {
        "css:" => Css::parse(rest).map(Language::Css).map_err(|fault| fault.after(start)),
        "xpath:" => XPath::parse(source, start).map(Language::XPath),
        "re:" if rest.is_empty() => Err(Fault::new(start, "expected a regex")),
        "re:" => pattern::parse(rest).map(|_| Language::Regex(rest.into())).map_err(|fault| fault.after(start)),
        "json:" => JsonPath::parse(rest).map(Language::Json).map_err(|fault| fault.after(start)),
        _ => match Css::parse(source) {
            Ok(css) => Ok(Language::Css(css)),
            Err(_) if starts_as_xpath(source) => XPath::parse(source, start).map(Language::XPath),
            Err(fault) if source.contains(['/', '@']) && XPath::parse(source, start).is_ok() => {
                Err(Fault::new(fault.at, format!("{}; if this is XPath, start it with ./ or xpath:", fault.problem)))
            }
            Err(fault) => Err(fault),
        },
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
