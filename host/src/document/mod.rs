//! A response's bytes as text, as a tree and as the answers to queries. Nothing here does I/O, and each
//! stage runs once, when it is first needed.

mod allowance;
mod charset;
mod css;
mod entities;
mod error;
mod form;
mod html;
mod json;
mod kind;
mod link;
mod markup;
mod pattern;
mod query;
mod refresh;
mod select;
mod sitemap;
mod tags;
#[cfg(test)]
mod tests;
mod tree;
mod value;
mod xml;
mod xpath;

use std::borrow::Cow;
use std::cell::OnceCell;

use bytes::Bytes;
use reqwest::header::HeaderMap;
use url::Url;

pub use allowance::Allowance;
use charset::Decoded;
pub use error::Error;
use json::{Json, ValueId};
pub use kind::{Kind, content_type};
pub use query::{Query, QueryError};
use select::{Embedded, Shared};
use tree::{MAX_TEXT, NodeId, Tree};

/// One page. The matches, strings and URLs that a method returns are charged to the allowance that it was given.
pub struct Document {
    url: Url,
    content_type: Box<[u8]>,
    body: Bytes,
    kind: OnceCell<kind::Kinds>,
    decoded: OnceCell<Decoded>,
    tree: OnceCell<Result<Tree, Error>>,
    base: OnceCell<Option<Url>>,
    embedded: Embedded,
}

/// Something that a query found. It means nothing to another document.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Match(Place);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Place {
    Page,
    Node(NodeId),
    /// An element, and a position among its attributes.
    Attribute(NodeId, u32),
    /// A string, number or boolean that a query worked out.
    Computed(Box<str>),
    Json(Shared<Json>, ValueId),
    /// A node or attribute of the HTML that a string holds.
    Within(Shared<Document>, Box<Match>),
}

impl Match {
    pub const PAGE: Match = Match(Place::Page);
}

impl Document {
    pub fn new(url: Url, content_type: Option<&[u8]>, body: Bytes) -> Self {
        Self {
            url,
            content_type: content_type.unwrap_or_default().to_ascii_lowercase().into(),
            body,
            kind: OnceCell::new(),
            decoded: OnceCell::new(),
            tree: OnceCell::new(),
            base: OnceCell::new(),
            embedded: Embedded::default(),
        }
    }

    /// A response's body.
    pub fn served(url: Url, headers: &HeaderMap, body: Bytes) -> Self {
        Self::new(url, content_type(headers), body)
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn body(&self) -> &Bytes {
        &self.body
    }

    pub fn kind(&self) -> Kind {
        self.kinds().kind
    }

    /// How the body is parsed: as `kind`, but a sitemap is XML or text.
    fn syntax(&self) -> Kind {
        self.kinds().syntax
    }

    fn kinds(&self) -> kind::Kinds {
        *self.kind.get_or_init(|| kind::Kinds::sniff(&self.url, &self.content_type, &self.body))
    }

    pub fn text(&self) -> &str {
        self.decoded().text()
    }

    /// The charset of the text, in which the page's links and forms are encoded.
    pub fn encoding(&self) -> &'static encoding_rs::Encoding {
        self.decoded().encoding()
    }

    /// An element's text with whitespace collapsed; any other match as it stands.
    pub fn value<'a>(&'a self, of: &'a Match, allowance: &Allowance) -> Result<Cow<'a, str>, Error> {
        match of.0 {
            Place::Page if self.has_markup() => value::of(self.tree(allowance)?, Tree::ROOT, allowance),
            Place::Node(node) => value::of(self.tree(allowance)?, node, allowance),
            Place::Within(ref inner, ref of) => inner.value(of, allowance),
            Place::Page | Place::Attribute(..) | Place::Computed(_) | Place::Json(..) => self.markup(of, allowance),
        }
    }

    /// An element's markup; any other match as it stands.
    pub fn markup<'a>(&'a self, of: &'a Match, allowance: &Allowance) -> Result<Cow<'a, str>, Error> {
        match of.0 {
            Place::Page => allowance.lend(self.text()),
            Place::Computed(ref text) => allowance.lend(text),
            Place::Json(ref json, id) => {
                let value = json.value(id);
                allowance.charge(value.len()).map(|()| value)
            }
            Place::Within(ref inner, ref of) => inner.markup(of, allowance),
            Place::Node(node) => markup::of(self.tree(allowance)?, node, allowance),
            Place::Attribute(node, at) => {
                let tree = self.tree(allowance)?;
                allowance.lend(tree.value(&tree.attributes(node)[at as usize]))
            }
        }
    }

    pub fn attribute<'a>(&'a self, of: &'a Match, name: &str) -> Option<&'a str> {
        if let Place::Within(inner, of) = &of.0 {
            return inner.attribute(of, name);
        }
        let (Place::Node(node), Some(Ok(tree))) = (&of.0, self.tree.get()) else { return None };
        let is_wanted = |other: &str| if tree.is_xml() { other == name } else { other.eq_ignore_ascii_case(name) };
        let found = tree.attributes(*node).iter().find(|attribute| is_wanted(&attribute.name));
        found.map(|attribute| tree.value(attribute))
    }

    /// Plain text counts, because servers send fragments of HTML under that type.
    fn has_markup(&self) -> bool {
        matches!(self.syntax(), Kind::Html | Kind::Xml | Kind::Text)
    }

    fn decoded(&self) -> &Decoded {
        self.decoded.get_or_init(|| Decoded::new(&self.body, &self.content_type, self.syntax(), &self.url))
    }

    fn parse(&self, allowance: &Allowance) -> Result<Tree, Error> {
        match self.text() {
            text if text.len() > MAX_TEXT => Err(Error::TooLarge { limit: MAX_TEXT, unit: "bytes" }),
            text if self.syntax() == Kind::Xml => xml::parse(text, allowance),
            text if html::starts_inside_table(text) => html::parse(&format!("<table>{text}"), allowance),
            text => html::parse(text, allowance),
        }
    }

    fn tree(&self, allowance: &Allowance) -> Result<&Tree, Error> {
        let parsed = match self.tree.get() {
            Some(parsed) => parsed,
            None => match self.parse(allowance) {
                // This says nothing about the page, so a caller with more time may try again.
                Err(Error::OutOfTime) => return Err(Error::OutOfTime),
                parsed => self.tree.get_or_init(|| parsed),
            },
        };
        parsed.as_ref().map_err(Error::clone)
    }
}
