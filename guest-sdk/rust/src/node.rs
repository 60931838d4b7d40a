//! Queries on the page, and what they match.

use serde_json::{Map, Value};

use crate::bindings::{page, query};
use crate::{Context, Error, FromMatch, IntoCall, Page, Request, Result};

/// Something that a query matched. Its own queries search under it.
#[derive(Clone, Copy, Debug)]
pub struct Node(pub(crate) query::Node);

impl Node {
    /// The value of the first match. No match is an error, unless `T` is an `Option`.
    pub fn first<T: FromMatch>(&self, query: &str) -> Result<T> {
        self.search().first(query)
    }

    /// The value of each match.
    pub fn all<T: FromMatch>(&self, query: &str) -> Result<Vec<T>> {
        self.search().all(query)
    }

    /// Each match, for further queries.
    pub fn select(&self, query: &str) -> Result<Vec<Node>> {
        self.search().select(query)
    }

    /// The first match, if there is one.
    pub fn find(&self, query: &str) -> Result<Option<Node>> {
        self.search().find(query)
    }

    /// The first match, which there must be.
    pub fn require(&self, query: &str) -> Result<Node> {
        self.search().require(query)
    }

    /// What a regex captures in this node, as the query `re:PATTERN` does.
    pub fn re<T: FromMatch>(&self, pattern: &str) -> Result<Vec<T>> {
        self.all(&format!("re:{pattern}"))
    }

    /// The first of what [`re`](Self::re) gives. No match is an error, unless `T` is an `Option`.
    pub fn re_first<T: FromMatch>(&self, pattern: &str) -> Result<T> {
        self.first(&format!("re:{pattern}"))
    }

    /// Gives XPath's `$name` a string, number or boolean, for the query that follows.
    pub fn var(&self, name: &str, value: impl Into<Value>) -> Search {
        self.search().var(name, value)
    }

    /// An element's text with whitespace collapsed; any other match as it stands.
    pub fn text(&self) -> String {
        query::value(self.0)
    }

    /// An element's markup; any other match as it stands.
    pub fn html(&self) -> String {
        query::markup(self.0)
    }

    pub fn attr(&self, name: &str) -> Option<String> {
        query::attribute(self.0, name)
    }

    /// Queues each link that `query` matches. Links that are malformed or not http(s) are passed over.
    pub fn follow_all(&self, query: &str, callback: impl IntoCall<Page>) -> Result<()> {
        Request::links(self, query).queue(callback)
    }

    fn search(&self) -> Search {
        Search { root: self.0, variables: Map::new() }
    }
}

/// A node with values for XPath's variables.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    root: query::Node,
    variables: Map<String, Value>,
}

impl Search {
    /// Sets one more variable.
    pub fn var(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.variables.insert(name.trim_start_matches('$').into(), value.into());
        self
    }

    /// The value of the first match. No match is an error, unless `T` is an `Option`.
    pub fn first<T: FromMatch>(&self, query: &str) -> Result<T> {
        match self.values(query, 1)?.pop() {
            Some(text) => read(text, query),
            None => T::missing().with_context(|| no_match(query)),
        }
    }

    /// The value of each match.
    pub fn all<T: FromMatch>(&self, query: &str) -> Result<Vec<T>> {
        self.values(query, u32::MAX)?.into_iter().map(|text| read(text, query)).collect()
    }

    /// Each match, for further queries.
    pub fn select(&self, query: &str) -> Result<Vec<Node>> {
        self.nodes(query, u32::MAX)
    }

    /// The first match, if there is one.
    pub fn find(&self, query: &str) -> Result<Option<Node>> {
        Ok(self.nodes(query, 1)?.pop())
    }

    /// The first match, which there must be.
    pub fn require(&self, query: &str) -> Result<Node> {
        self.find(query)?.with_context(|| no_match(query))
    }

    fn variables(&self) -> Result<Option<String>> {
        Ok((!self.variables.is_empty()).then(|| serde_json::to_string(&self.variables)).transpose()?)
    }

    fn values(&self, query: &str, limit: u32) -> Result<Vec<String>> {
        query::values(self.root, query, self.variables()?.as_deref(), limit).map_err(Error::msg)
    }

    fn nodes(&self, query: &str, limit: u32) -> Result<Vec<Node>> {
        Ok(query::select(self.root, query, self.variables()?.as_deref(), limit)
            .map_err(Error::msg)?
            .into_iter()
            .map(Node)
            .collect())
    }
}

fn read<T: FromMatch>(text: String, query: &str) -> Result<T> {
    T::from_match(text).with_context(|| format!("the match of `{query}` on {}", page::url()))
}

fn no_match(query: &str) -> String {
    format!("nothing matches `{query}` on {}", page::url())
}
