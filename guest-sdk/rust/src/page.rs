//! The page that is being handled. The host holds it; only what is asked for crosses.

use std::ops::Deref;

use serde::de::DeserializeOwned;

use crate::bindings::{crawl, page};
use crate::{Context, Error, IntoCall, Node, Request, Result};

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
