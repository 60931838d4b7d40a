//! The links on a page, resolved as a browser resolves them.

use std::borrow::Cow;

use encoding_rs::{EncoderResult, Encoding, UTF_8};
use html5ever::local_name;
use url::Url;

use super::json::Type;
use super::tree::Tree;
use super::{Allowance, Document, Error, Kind, Match, Place};

impl Document {
    /// The unresolved link that a match stands for: an element's `href`, else its `src`, else in XML its text;
    /// or the value of any other match, which in JSON must be a string.
    pub fn link<'a>(&'a self, of: &'a Match, allowance: &Allowance) -> Result<Option<Cow<'a, str>>, Error> {
        let node = match of.0 {
            Place::Page => return Ok(None),
            Place::Node(node) => node,
            Place::Within(ref inner, ref of) => return inner.link(of, allowance),
            Place::Json(ref json, id) if json.type_of(id) != Type::String => return Ok(None),
            Place::Attribute(..) | Place::Computed(_) | Place::Json(..) => return self.value(of, allowance).map(Some),
        };
        let tree = self.tree(allowance)?;
        if !tree[node].is_element() {
            return self.value(of, allowance).map(Some);
        }
        allowance.step(tree.attributes(node).len())?;
        match tree.attribute(node, &local_name!("href")).or_else(|| tree.attribute(node, &local_name!("src"))) {
            Some(link) => allowance.lend(link).map(Some),
            None if self.syntax() == Kind::Xml => Ok(Some(self.value(of, allowance)?).filter(|text| !text.is_empty())),
            None => Ok(None),
        }
    }

    /// What relative links start from: the first `<base href>`, or else the page's URL.
    pub fn base(&self, allowance: &Allowance) -> Result<&Url, Error> {
        let base = match self.base.get() {
            Some(base) => base,
            None if self.kind() == Kind::Html => {
                let href = base_href(self.tree(allowance)?);
                let base = href.and_then(|href| join(&self.url, href, self.encoding()).ok());
                self.base.get_or_init(|| base.filter(|base| !matches!(base.scheme(), "data" | "javascript")))
            }
            None => &None,
        };
        Ok(base.as_ref().unwrap_or(&self.url))
    }

    pub fn resolve(&self, link: &str, allowance: &Allowance) -> Result<Url, Error> {
        allowance.scan(link.len())?;
        let url = join(self.base(allowance)?, link, self.encoding())?;
        allowance.charge(url.as_str().len())?;
        Ok(url)
    }
}

fn base_href(tree: &Tree) -> Option<&str> {
    let mut id = Tree::ROOT;
    while id < tree[Tree::ROOT].end {
        let node = &tree[id];
        if node.name == local_name!("base")
            && let Some(href) = tree.attribute(id, &local_name!("href"))
        {
            return Some(href);
        }
        id = if node.name == local_name!("template") { node.end } else { id + 1 };
    }
    None
}

fn join(base: &Url, link: &str, encoding: &'static Encoding) -> Result<Url, url::ParseError> {
    let options = Url::options().base_url(Some(base));
    if encoding.output_encoding() == UTF_8 || link.is_ascii() {
        options.parse(link)
    } else {
        options.encoding_override(Some(&|query| Cow::Owned(encode_query(query, encoding)))).parse(link)
    }
}

/// The URL standard writes a character that the charset lacks as a percent-encoded `&#N;`.
fn encode_query(mut query: &str, encoding: &'static Encoding) -> Vec<u8> {
    let mut encoder = encoding.new_encoder();
    let mut bytes = Vec::with_capacity(query.len());
    let mut buffer = [0; 256];
    loop {
        let (result, read, written) = encoder.encode_from_utf8_without_replacement(query, &mut buffer, true);
        bytes.extend_from_slice(&buffer[..written]);
        query = &query[read..];
        match result {
            EncoderResult::InputEmpty => return bytes,
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(character) => bytes.extend(format!("%26%23{}%3B", u32::from(character)).bytes()),
        }
    }
}
