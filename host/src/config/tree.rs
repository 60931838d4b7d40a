//! TOML in which every value remembers where it was written.

use std::fmt;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::Usage;
use super::report::Report;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    BuiltIn,
    File { name: Arc<str>, line: usize },
    CommandLine,
    Set,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => f.write_str("built-in defaults"),
            Self::File { name, line } => write!(f, "{name}:{line}"),
            Self::CommandLine => f.write_str("command line"),
            Self::Set => f.write_str("--set"),
        }
    }
}

pub type Table = toml::map::Map<String, Node>;

#[derive(Clone)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Value {
    /// Messages quote `written`, so that they never show what `${VAR}` put in `actual`. That is `None` when it failed.
    Text {
        written: String,
        actual: Option<String>,
    },
    /// A number, a boolean or a date.
    Scalar(toml::Value),
    Array(Vec<Node>),
    Table(Table),
}

impl Node {
    pub fn new(value: toml::Value, origin: &Origin) -> Self {
        let value = match value {
            toml::Value::String(written) => Value::Text { actual: Some(written.clone()), written },
            toml::Value::Array(items) => Value::Array(items.into_iter().map(|item| Self::new(item, origin)).collect()),
            toml::Value::Table(table) => {
                Value::Table(table.into_iter().map(|(k, v)| (k, Self::new(v, origin))).collect())
            }
            scalar => Value::Scalar(scalar),
        };
        Self { value, origin: origin.clone() }
    }

    /// Reads `root/name`, if there is such a file.
    pub fn read(root: &Path, name: &str) -> Result<Option<Self>, Usage> {
        match read_text(&root.join(name)) {
            Ok(text) => Self::parse(name, &text.replace("\r\n", "\n")).map(Some),
            Err(error) => match error.kind() {
                io::ErrorKind::NotFound => Ok(None),
                io::ErrorKind::InvalidData => Err(Usage(format!("{name}: the file is not UTF-8; save it as UTF-8"))),
                _ => Err(Usage(format!("{name}: can't read the file: {error}"))),
            },
        }
    }

    fn parse(name: &str, text: &str) -> Result<Self, Usage> {
        let source = Source { name: name.into(), line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect() };
        let (table, mut errors) = DeTable::parse_recoverable(text);
        let root = source.node(Spanned::new(0..0, DeValue::Table(table.into_inner())), 0, &mut errors);

        let mut errors: Vec<_> = errors.iter().map(|e| (e.span().map_or(0, |span| span.start), e.message())).collect();
        // One slip sets off several errors on its line, and the first is the cause.
        errors.sort_by_key(|(offset, _)| source.line(*offset));
        errors.dedup_by_key(|(offset, _)| source.line(*offset));
        let lines: Vec<_> = text.lines().collect();
        let mut report = Report::default();
        for (offset, message) in errors {
            let hint = syntax_hint(message, lines.get(source.line(offset)).unwrap_or(&""));
            report.add(&source.origin(offset), format!("not valid TOML: {message}{hint}"));
        }
        report.finish(&Default::default()).map(|()| root)
    }

    pub fn table(&self) -> Option<&Table> {
        if let Value::Table(table) = &self.value { Some(table) } else { None }
    }

    pub fn table_mut(&mut self) -> Option<&mut Table> {
        if let Value::Table(table) = &mut self.value { Some(table) } else { None }
    }

    pub fn get(&self, dotted: &str) -> Option<&Self> {
        dotted.split('.').try_fold(self, |node, key| node.table()?.get(key))
    }

    pub fn get_mut(&mut self, dotted: &str) -> Option<&mut Self> {
        dotted.split('.').try_fold(self, |node, key| node.table_mut()?.get_mut(key))
    }

    /// Tables merge, and all else is replaced.
    pub fn merge(&mut self, upper: Self) {
        self.origin = upper.origin;
        match (&mut self.value, upper.value) {
            (Value::Table(lower), Value::Table(upper)) => {
                for (key, node) in upper {
                    match lower.get_mut(&key) {
                        Some(below) => below.merge(node),
                        None => drop(lower.insert(key, node)),
                    }
                }
            }
            (lower, upper) => *lower = upper,
        }
    }

    /// Plain TOML, with each string as written and passed through `show`.
    pub fn written(&self, show: &impl Fn(&str) -> String) -> toml::Value {
        match &self.value {
            Value::Text { written, .. } => show(written).into(),
            Value::Scalar(scalar) => scalar.clone(),
            Value::Array(items) => toml::Value::Array(items.iter().map(|item| item.written(show)).collect()),
            Value::Table(table) => {
                toml::Value::Table(table.iter().map(|(k, v)| (k.clone(), v.written(show))).collect())
            }
        }
    }
}

pub fn read_text(path: &Path) -> io::Result<String> {
    io::read_to_string(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?))
}

/// `parent.key`, with `key` quoted where TOML needs that.
pub fn join(parent: &str, key: &str) -> String {
    let dot = if parent.is_empty() { "" } else { "." };
    let bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if bare { format!("{parent}{dot}{key}") } else { format!("{parent}{dot}{key:?}") }
}

/// Causes that the parser's message leaves out: a backslash, or what a web page or a Chinese input method gives.
fn syntax_hint(message: &str, line: &str) -> String {
    if message.contains("escape") {
        return "; put text with backslashes in 'single quotes'".into();
    }
    let lookalike =
        line.chars().find(|&c| !c.is_ascii() && (c.is_whitespace() || "“”‘’＝，：【】［］\u{200b}".contains(c)));
    lookalike.map_or_else(String::new, |c| {
        format!("; the line has {c:?}, where TOML needs plain ASCII spaces and punctuation")
    })
}

struct Source {
    name: Arc<str>,
    line_ends: Vec<usize>,
}

impl Source {
    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset)
    }

    fn origin(&self, offset: usize) -> Origin {
        Origin::File { name: self.name.clone(), line: self.line(offset) + 1 }
    }

    fn node(&self, value: Spanned<DeValue<'_>>, offset: usize, errors: &mut Vec<toml::de::Error>) -> Node {
        let (span, origin) = (value.span(), self.origin(offset));
        let value = match value.into_inner() {
            DeValue::Table(table) => Value::Table(
                table
                    .into_iter()
                    .map(|(k, v)| (k.get_ref().to_string(), self.node(v, k.span().start, errors)))
                    .collect(),
            ),
            DeValue::Array(items) => {
                let items = items.into_iter().map(|item| (item.span().start, item));
                Value::Array(items.map(|(offset, item)| self.node(item, offset, errors)).collect())
            }
            scalar => match toml::Value::deserialize(ValueDeserializer::from(Spanned::new(span, scalar))) {
                Ok(scalar) => return Node::new(scalar, &origin),
                Err(error) => {
                    errors.push(error);
                    Value::Array(Vec::new())
                }
            },
        };
        Node { value, origin }
    }
}
