//! Takes typed values out of a tree. The keys that were asked for are the known ones, and any other is an error.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::slice;

use super::layers::BUILT_IN;
use super::report::Report;
use super::secrets::hide_passwords;
use super::tree::{Node, Value, join};
use super::values::Parsed;

/// What users of Scrapy may write, and our key for it.
const SCRAPY_NAMES: [(&str, &str); 8] = [
    ("allowed_domains", "scope.hosts"),
    ("closespider_pagecount", "scope.max_pages"),
    ("concurrent_requests", "fetch.concurrency"),
    ("concurrent_requests_per_domain", "fetch.per_host"),
    ("depth_limit", "scope.max_depth"),
    ("feeds", "output"),
    ("retry_times", "fetch.retries"),
    ("robotstxt_obey", "fetch.robots"),
];

/// What the readers of one tree have found so far.
#[derive(Default)]
pub struct Findings {
    pub report: Report,
    pub keys: BTreeSet<String>,
}

pub struct Reader<'a> {
    pub table: &'a Node,
    prefix: String,
    findings: &'a RefCell<Findings>,
}

impl<'a> Reader<'a> {
    pub fn new(table: &'a Node, findings: &'a RefCell<Findings>) -> Self {
        Self { table, prefix: String::new(), findings }
    }

    /// The raw value of a key, inside which any keys are allowed.
    pub fn node(&self, key: &str) -> Option<&'a Node> {
        self.findings.borrow_mut().keys.insert(format!("{}{key}", self.prefix));
        self.table.get(key)
    }

    /// The value of a key that `defaults.toml` has. After an error, its default stands in so that reading can go on.
    pub fn get<T>(&self, key: &str, parse: impl Fn(&str) -> Parsed<T>) -> T {
        let default = || self.parse(key, BUILT_IN.get(key)?, &parse);
        self.optional(key, &parse).or_else(default).expect("defaults.toml has a valid value for the key")
    }

    pub fn optional<T>(&self, key: &str, parse: impl Fn(&str) -> Parsed<T>) -> Option<T> {
        self.parse(key, self.node(key)?, parse)
    }

    /// A list, or one value that stands for a list of one.
    pub fn list<T>(&self, key: &str, parse: impl Fn(&str) -> Parsed<T>) -> Vec<T> {
        let items = match self.node(key) {
            Some(Node { value: Value::Array(items), .. }) => items,
            Some(node) => slice::from_ref(node),
            None => &[],
        };
        items.iter().filter_map(|item| self.parse(key, item, &parse)).collect()
    }

    /// A table whose keys are the user's to choose.
    pub fn entries(&self, key: &str) -> impl Iterator<Item = (&'a String, &'a Node)> + use<'a> {
        let node = self.node(key);
        if let Some(node) = node.filter(|node| node.table().is_none()) {
            self.problem(node, key, &format!("must be a table: write [{key}], with its keys below"));
        }
        node.and_then(Node::table).into_iter().flatten()
    }

    /// A reader for each `[[key]]`, of which there must be one or more.
    pub fn each(&self, key: &str) -> Vec<Self> {
        let Some(node) = self.table.get(key) else { return Vec::new() };
        match &node.value {
            Value::Array(items) if !items.is_empty() && items.iter().all(|item| item.table().is_some()) => {
                let prefix = format!("{}{key}.", self.prefix);
                items.iter().map(|table| Self { table, prefix: prefix.clone(), findings: self.findings }).collect()
            }
            _ => {
                self.node(key);
                self.problem(node, key, &format!("must be a list of one or more tables: write [[{key}]] above each"));
                Vec::new()
            }
        }
    }

    /// Every value is parsed from its text, so that `"${COUNT}"` can stand where a number is due.
    pub fn text(&self, key: &str, node: &Node) -> Option<String> {
        match &node.value {
            Value::Text { actual, .. } => actual.clone(),
            Value::Scalar(scalar) => Some(scalar.to_string()),
            Value::Array(_) | Value::Table(_) => {
                self.problem(node, key, "must be a single value, not a list or a table");
                None
            }
        }
    }

    pub fn parse<T>(&self, key: &str, node: &Node, parse: impl Fn(&str) -> Parsed<T>) -> Option<T> {
        let complain = |why: String| {
            let written = node.written(&|text| hide_passwords(text).into_owned());
            let shown = written.as_str().map_or_else(|| written.to_string(), |text| format!("{text:?}"));
            self.problem(node, key, &format!("{shown} {why}"));
        };
        parse(&self.text(key, node)?).map_err(complain).ok()
    }

    pub fn problem(&self, node: &Node, key: &str, problem: &str) {
        self.findings.borrow_mut().report.add(&node.origin, format!("{}{key}: {problem}", self.prefix));
    }
}

impl Findings {
    /// Reports each key under `node` that nobody asked for.
    pub fn refuse_unknown_keys(&mut self, node: &Node, path: &str) {
        for (name, child) in node.table().into_iter().flatten() {
            let key = join(path, name);
            if self.keys.contains(&key) {
                continue;
            }
            let prefix = format!("{key}.");
            if !self.keys.iter().any(|known| known.starts_with(&prefix)) {
                self.report.add(&child.origin, format!("unknown key `{key}`; {}", self.advice(path, name)));
                continue;
            }
            match &child.value {
                Value::Table(_) => self.refuse_unknown_keys(child, &key),
                Value::Array(items) if BUILT_IN.get(&key).is_some_and(|default| default.table().is_none()) => {
                    items.iter().for_each(|item| self.refuse_unknown_keys(item, &key));
                }
                _ => self
                    .report
                    .add(&child.origin, format!("{key}: must be a table: write [{key}], with its keys below")),
            }
        }
    }

    fn advice(&self, parent: &str, name: &str) -> String {
        let name = name.rsplit('.').next().unwrap_or(name).to_lowercase().replace('-', "_");
        if matches!((parent, &*name), ("", "defaults") | ("store", "path")) && !self.keys.contains("defaults") {
            return "it belongs in silkpen.toml".into();
        }
        let alias = SCRAPY_NAMES.iter().find(|(theirs, _)| *theirs == name).map(|(_, ours)| *ours);
        let tables = self.keys.iter().filter_map(|key| Some(key.rsplit_once('.')?.0));
        let scored = self.keys.iter().map(String::as_str).chain(tables).map(|key| {
            let (table, last) = key.rsplit_once('.').unwrap_or(("", key));
            let likeness = if last == name || alias.is_some_and(|alias| key.ends_with(alias)) {
                2.0
            } else if last.split('_').any(|word| word == name) || name.split('_').any(|word| word == last) {
                strsim::jaro_winkler(last, &name).max(0.88)
            } else {
                strsim::jaro_winkler(last, &name)
            };
            // Between equals, a key of the same table wins, and then one nearer the top.
            (likeness + if table == parent { 0.05 } else { -0.001 * table.len() as f64 }, key, table)
        });
        match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((score, key, "")) if score > 0.8 && !parent.is_empty() => {
                format!("did you mean `{key}`? It belongs at the top level, above the first [table]")
            }
            Some((score, key, _)) if score > 0.8 => format!("did you mean `{key}`?"),
            Some((_, key, _)) => format!("the nearest right key is `{key}`, and docs/config.md lists them all"),
            None => "remove it".into(),
        }
    }
}
