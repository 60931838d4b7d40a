//! The page that is being handled, and queries on it. The host holds both; only what is asked for crosses.

use std::ops::Deref;

use serde::de::DeserializeOwned;

use crate::bindings::{crawl, page, query};
use crate::{Context, Error, FromMatch, IntoCall, Request, Result};

/// A fetched page. It is also the root [`Node`], so it has all of that type's queries.
pub struct Page(Node);

pub fn page() -> Page {
    Page(Node(0))
}

impl Deref for Page {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Page {
    /// The URL after redirects.
    pub fn url(&self) -> String {
        page::url()
    }

    /// The URL before redirects.
    pub fn requested_url(&self) -> String {
        page::requested_url()
    }

    pub fn status(&self) -> u16 {
        page::status()
    }

    /// All response headers, with names in lower case.
    pub fn headers(&self) -> Vec<(String, String)> {
        page::headers()
    }

    /// The first response header of this name, in any letter case.
    pub fn header(&self, name: &str) -> Option<String> {
        self.headers().into_iter().find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// How many links lie between a start URL and this page.
    pub fn depth(&self) -> u32 {
        page::depth()
    }

    /// What the content is: `html`, `xml`, `sitemap`, `json`, `text` or `binary`. A newer host may know more.
    pub fn kind(&self) -> String {
        page::kind()
    }

    /// The body, decompressed.
    pub fn body(&self) -> Vec<u8> {
        page::body()
    }

    /// The body, decoded from its charset.
    pub fn text(&self) -> String {
        page::text()
    }

    /// The body, read as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.text()).with_context(|| format!("reading {} as JSON", self.url()))
    }

    /// When the page last changed, as the sitemap that listed it says.
    pub fn lastmod(&self) -> Option<String> {
        page::lastmod()
    }

    /// What this sitemap lists. Sitemaps go to the callback named `sitemap`, if the spider has one.
    pub fn sitemap(&self) -> Result<Vec<SitemapEntry>> {
        let entries = page::sitemap().map_err(Error::msg)?.into_iter();
        Ok(entries.map(|(url, lastmod, is_sitemap)| SitemapEntry { url, lastmod, is_sitemap }).collect())
    }

    /// Says that this is a ban page. Nothing else of the call counts, and the request is tried again.
    pub fn banned(&self, why: &str) -> Result<()> {
        crawl::report_ban(why);
        Ok(())
    }

    /// Says that the session has expired. The page goes back in the queue, the session's requests wait, and `login`
    /// runs once, however many pages say so. Nothing else of the call counts.
    pub fn session_expired(&self, login: Request, callback: impl IntoCall<Page>) -> Result<()> {
        crawl::expire_session();
        login.queue(callback)
    }

    /// Ends a login. Without this, what a login's callback queues is a further part of it.
    pub fn logged_in(&self) {
        crawl::logged_in();
    }

    /// Makes a link absolute, as a browser would on this page.
    pub fn resolve(&self, link: &str) -> Result<String> {
        page::resolve(link).map_err(Error::msg)
    }

    /// Queues one URL, which may be relative to this page.
    pub fn follow(&self, url: impl AsRef<str>, callback: impl IntoCall<Page>) -> Result<()> {
        crate::follow(url, callback)
    }
}

/// A URL that a sitemap lists.
#[derive(Clone, Debug)]
pub struct SitemapEntry {
    pub url: String,
    pub lastmod: Option<String>,
    /// Whether it is a sitemap itself.
    pub is_sitemap: bool,
}

/// Something that a query matched. Its own queries search under it.
#[derive(Clone, Copy, Debug)]
pub struct Node(pub(crate) query::Node);

impl Node {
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

    fn values(&self, query: &str, limit: u32) -> Result<Vec<String>> {
        query::values(self.0, query, None, limit).map_err(Error::msg)
    }

    fn nodes(&self, query: &str, limit: u32) -> Result<Vec<Node>> {
        Ok(query::select(self.0, query, None, limit).map_err(Error::msg)?.into_iter().map(Node).collect())
    }
}

fn read<T: FromMatch>(text: String, query: &str) -> Result<T> {
    T::from_match(text).with_context(|| format!("the match of `{query}` on {}", page::url()))
}

fn no_match(query: &str) -> String {
    format!("nothing matches `{query}` on {}", page::url())
}
