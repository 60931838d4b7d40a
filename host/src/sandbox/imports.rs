//! The host's side of the WIT's interfaces for reading. An outer error ends the call, and an inner one is the spider's to handle.

use std::borrow::Cow;

use bytesize::ByteSize;
use jiff::Timestamp;
use url::Url;
use wasmtime::{Result, bail, format_err};

use super::call::Call;
use super::wit::silkpen::spider::{context, page, query};
use crate::document::{self, Allowance, Document, Match};
use crate::observe::{is_spider_channel, log, shortened};

/// What an item, a request or a log entry weighs beyond its text, so that empty ones can't come without end.
pub const OVERHEAD: usize = 64;
const MAX_RANDOM: u32 = 1 << 20;

pub type Handled<T> = Result<std::result::Result<T, String>>;

/// Returns from the import with an error for the spider.
macro_rules! or_refuse {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Ok(Err(error.to_string())),
        }
    };
}
pub(super) use or_refuse;

impl context::Host for Call {
    fn settings(&mut self) -> Result<String> {
        Ok(self.plugin.config.settings.clone())
    }

    fn log(&mut self, channel: String, message: String) -> Result<()> {
        if !is_spider_channel(&channel) {
            bail!(
                "it can't log to `{}`: a channel's name is up to 64 letters, digits, `-` and `_`, and not one of the host's",
                shortened(&channel, 80)
            );
        }
        self.log_printed(false)?;
        self.write_log(&channel, &message)
    }

    fn abort(&mut self, message: String) -> Result<()> {
        Err(wasmtime::Error::msg(message))
    }

    fn now(&mut self) -> Result<i64> {
        Ok(self.time()?.as_millisecond())
    }

    fn random(&mut self, length: u32) -> Result<Vec<u8>> {
        if length > MAX_RANDOM {
            bail!("it asked for more than {} of random bytes at once", ByteSize(MAX_RANDOM.into()));
        }
        if self.plugin.is_frozen() {
            let from = self.drawn;
            self.drawn += u64::from(length);
            return Ok((from..self.drawn).map(|at| xxhash_rust::xxh3::xxh3_64(&at.to_le_bytes()) as u8).collect());
        }
        let mut bytes = vec![0; length as usize];
        getrandom::fill(&mut bytes).map_err(|error| format_err!("the system has no random bytes: {error}"))?;
        Ok(bytes)
    }

    fn session(&mut self) -> Result<String> {
        Ok(self.occasion()?.session.clone())
    }

    fn run_id(&mut self) -> Result<u64> {
        Ok(self.occasion()?.setting.run.id)
    }

    fn run_start(&mut self) -> Result<i64> {
        Ok(self.occasion()?.setting.run.started.as_millisecond())
    }
}

impl page::Host for Call {
    fn url(&mut self) -> Result<String> {
        Ok(self.page()?.document.url().to_string())
    }

    fn status(&mut self) -> Result<u16> {
        Ok(self.page()?.status.as_u16())
    }

    fn headers(&mut self) -> Result<Vec<(String, String)>> {
        let headers = self.page()?.headers.iter();
        Ok(headers
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()))
            .collect())
    }

    fn depth(&mut self) -> Result<u32> {
        Ok(self.occasion()?.depth)
    }

    fn requested_url(&mut self) -> Result<String> {
        Ok(self.page().and(self.occasion())?.requested.clone())
    }

    fn lastmod(&mut self) -> Result<Option<String>> {
        Ok(self.occasion()?.lastmod.clone())
    }

    fn sitemap(&mut self) -> Handled<Vec<(String, Option<String>, bool)>> {
        let entries = or_refuse!(unless_over_limit(self.page()?.document.sitemap(&self.allowance))?);
        Ok(Ok(entries.into_iter().map(|entry| (entry.url.into(), entry.lastmod, entry.is_sitemap)).collect()))
    }

    fn kind(&mut self) -> Result<String> {
        Ok(self.page()?.document.kind().name().to_owned())
    }

    fn body(&mut self) -> Result<Vec<u8>> {
        Ok(self.page()?.document.body().to_vec())
    }

    fn text(&mut self) -> Result<String> {
        Ok(self.page()?.document.text().to_owned())
    }

    fn resolve(&mut self, link: String) -> Handled<String> {
        Ok(self.absolute(&link)?.map(String::from))
    }
}

impl query::Host for Call {
    fn select(&mut self, root: u32, query: String, variables: Option<String>, limit: u32) -> Handled<Vec<u32>> {
        let found = or_refuse!(self.find_noting(root, query, variables, limit)?);
        let first = self.nodes.len() as u32;
        self.nodes.extend(found);
        Ok(Ok((first..self.nodes.len() as u32).collect()))
    }

    fn values(&mut self, root: u32, query: String, variables: Option<String>, limit: u32) -> Handled<Vec<String>> {
        let found = or_refuse!(self.find_noting(root, query, variables, limit)?);
        self.read_each(&found, Document::value).map(Ok)
    }

    fn markups(&mut self, root: u32, query: String, variables: Option<String>, limit: u32) -> Handled<Vec<String>> {
        let found = or_refuse!(self.find_noting(root, query, variables, limit)?);
        self.read_each(&found, Document::markup).map(Ok)
    }

    fn value(&mut self, of: u32) -> Result<String> {
        let (document, node) = self.node(of)?;
        Ok(document.value(node, &self.allowance)?.into_owned())
    }

    fn markup(&mut self, of: u32) -> Result<String> {
        let (document, node) = self.node(of)?;
        Ok(document.markup(node, &self.allowance)?.into_owned())
    }

    fn attribute(&mut self, of: u32, name: String) -> Result<Option<String>> {
        let (document, node) = self.node(of)?;
        Ok(document.attribute(node, &name).map(str::to_owned))
    }
}

impl Call {
    pub fn write_log(&mut self, channel: &str, message: &str) -> Result<()> {
        let limit = self.plugin.config.limits.log;
        self.logged += message.len() + OVERHEAD;
        if self.logged > limit {
            return Err(logged_too_much(limit));
        }
        let url = self.page.as_ref().map(|page| page.document.url().as_str());
        log!(self.plugin.logs, "info", channel = channel, message = message, url);
        Ok(())
    }

    pub fn time(&self) -> Result<Timestamp> {
        Ok(if self.plugin.is_frozen() { self.occasion()?.setting.run.started } else { Timestamp::now() })
    }

    fn read_each<'a>(
        &'a self,
        nodes: &'a [Match],
        read: impl Fn(&'a Document, &'a Match, &Allowance) -> Result<Cow<'a, str>, document::Error>,
    ) -> Result<Vec<String>> {
        let document = &self.page()?.document;
        nodes.iter().map(|node| Ok(read(document, node, &self.allowance)?.into_owned())).collect()
    }

    pub fn find(&self, root: u32, query: &str, variables: Option<String>, limit: u32) -> Handled<Vec<Match>> {
        let (document, root) = self.node(root)?;
        let variables = variables.as_deref().map(serde_json::from_str).transpose();
        let variables =
            or_refuse!(variables.map_err(|error| format!("a query's variables must be a JSON object: {error}")));
        let query = or_refuse!(self.plugin.query(query));
        unless_over_limit(document.select_with(
            root,
            &query,
            &variables.unwrap_or_default(),
            limit as usize,
            &self.allowance,
        ))
    }

    /// Also notes a query that finds nothing, which may explain an empty run.
    fn find_noting(&mut self, root: u32, query: String, variables: Option<String>, limit: u32) -> Handled<Vec<Match>> {
        let found = self.find(root, &query, variables, limit)?;
        if found.as_ref().is_ok_and(Vec::is_empty) {
            self.effects.unmatched.get_or_insert(query);
        }
        Ok(found)
    }

    pub fn absolute(&self, link: &str) -> Handled<Url> {
        match &self.page {
            Some(page) => unless_over_limit(page.document.resolve(link, &self.allowance)),
            None => {
                Ok(Url::parse(link)
                    .map_err(|error| format!("`{}` is not an absolute URL: {error}", shortened(link, 200))))
            }
        }
    }
}

pub fn logged_too_much(limit: usize) -> wasmtime::Error {
    format_err!("it logged more than {} in one call (`limits.log`)", ByteSize(limit as u64))
}

/// A spent allowance ends the call, and the spider may deal with any other error.
pub fn unless_over_limit<T>(result: Result<T, document::Error>) -> Handled<T> {
    match result {
        Err(error @ (document::Error::OutOfTime | document::Error::OutOfMemory)) => Err(error.into()),
        result => Ok(result.map_err(|error| error.to_string())),
    }
}
