//! The host's side of the WIT. An outer error ends the call, and an inner one is the spider's to handle.

use std::borrow::Cow;

use bytesize::ByteSize;
use foldhash::HashSet;
use jiff::Timestamp;
use url::Url;
use wasmtime::{Result, bail, format_err};

use super::call::Call;
use super::wit::silkpen::spider::{context, crawl, page, query};
use super::{CallbackKind, Follow};
use crate::document::{self, Match};
use crate::fetch::is_web;
use crate::observe::{is_spider_channel, log, shortened};
use crate::store::{Item, Opened};

/// What an item, a request or a log entry weighs beyond its text, so that empty ones can't come without end.
const OVERHEAD: usize = 64;
const MAX_RANDOM: u32 = 1 << 20;
/// Longer URLs can't be sent.
const MAX_URL: usize = u16::MAX as usize - 1;

type Handled<T> = Result<std::result::Result<T, String>>;

/// Returns from the import with an error for the spider.
macro_rules! or_refuse {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Ok(Err(error.to_string())),
        }
    };
}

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
        let limit = self.plugin.config.limits.log;
        self.logged += message.len() + OVERHEAD;
        if self.logged > limit {
            bail!("it logged more than {} in one call (`limits.log`)", ByteSize(limit as u64));
        }
        let url = self.page.as_ref().map(|page| page.document.url().as_str());
        log!(self.plugin.logs, "info", channel = channel.as_str(), message = message.as_str(), url);
        Ok(())
    }

    fn abort(&mut self, message: String) -> Result<()> {
        Err(wasmtime::Error::msg(message))
    }

    fn now(&mut self) -> Result<i64> {
        Ok(Timestamp::now().as_millisecond())
    }

    fn random(&mut self, length: u32) -> Result<Vec<u8>> {
        if length > MAX_RANDOM {
            bail!("it asked for more than {} of random bytes at once", ByteSize(MAX_RANDOM.into()));
        }
        let mut bytes = vec![0; length as usize];
        getrandom::fill(&mut bytes).map_err(|error| format_err!("the system has no random bytes: {error}"))?;
        Ok(bytes)
    }

    fn run_id(&mut self) -> Result<u64> {
        Ok(self.run()?.id)
    }

    fn run_start(&mut self) -> Result<i64> {
        Ok(self.run()?.started.as_millisecond())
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
        Ok(self.page()?.depth)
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
        let document = &self.page()?.document;
        let values = found.iter().map(|node| document.value(node, &self.allowance).map(Cow::into_owned));
        Ok(Ok(values.collect::<Result<_, _>>()?))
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

impl crawl::Host for Call {
    fn emit(&mut self, item_type: String, fields: String) -> Result<()> {
        self.produce(fields.len() + OVERHEAD)?;
        let Some(declared) = self.plugin.description.items.iter().find(|item| item.name == item_type) else {
            bail!("it emitted an item of the type `{}`, which it doesn't declare", shortened(&item_type, 80));
        };
        if !self.plugin.config.outputs.iter().any(|output| output.takes(&item_type)) {
            bail!("it emitted a `{item_type}` item, which no output takes. Add the type to an output's `items`");
        }
        let json = declared.conform(&fields).map_err(wasmtime::Error::msg)?;
        self.produce(json.len().saturating_sub(fields.len()))?;
        self.effects.items.push(Item { kind: item_type, json });
        Ok(())
    }

    fn follow(&mut self, url: String, callback: String, options: Option<String>) -> Handled<()> {
        let url = or_refuse!(self.absolute(&url)?);
        if !is_fetchable(&url) {
            return Ok(Err(format!("`{}` is not an http or https URL that can be sent", shortened(url.as_str(), 200))));
        }
        self.queue(Some(vec![url]), callback, options)
    }

    fn follow_all(&mut self, root: u32, query: String, callback: String, options: Option<String>) -> Handled<()> {
        let found = or_refuse!(self.find(root, &query, None, u32::MAX)?);
        let document = &self.page()?.document;
        let links = found.iter().filter_map(|node| document.link(node, &self.allowance).transpose());
        let links = links.collect::<Result<Vec<_>, _>>()?;

        // Most links on a page differ only in their fragment, and resolving is the dear part.
        let mut met = HashSet::default();
        let (mut urls, mut malformed) = (Vec::new(), 0);
        for link in links.iter().map(|link| link.split('#').next().unwrap_or_default()).filter(|link| met.insert(*link))
        {
            match self.absolute(link)? {
                Ok(url) if is_fetchable(&url) => {
                    self.allowance.charge(url.as_str().len())?;
                    urls.push(url);
                }
                Ok(_) => {}
                Err(_) => malformed += 1,
            }
        }
        self.effects.malformed += malformed;
        self.queue(Some(urls), callback, options)
    }

    fn step(&mut self, callback: String, options: Option<String>) -> Handled<()> {
        self.queue(None, callback, options)
    }
}

impl Call {
    fn run(&self) -> Result<Opened> {
        self.run.ok_or_else(|| format_err!("it asked about the run while describing itself, when there is none"))
    }

    fn find(&self, root: u32, query: &str, variables: Option<String>, limit: u32) -> Handled<Vec<Match>> {
        let (document, root) = self.node(root)?;
        if variables.is_some() {
            return Ok(Err("CSS queries take no variables".to_owned()));
        }
        let query = or_refuse!(self.plugin.query(query));
        unless_over_limit(document.select(root, &query, limit as usize, &self.allowance))
    }

    /// Also notes a query that finds nothing, which may explain an empty run.
    fn find_noting(&mut self, root: u32, query: String, variables: Option<String>, limit: u32) -> Handled<Vec<Match>> {
        let found = self.find(root, &query, variables, limit)?;
        if found.as_ref().is_ok_and(Vec::is_empty) {
            self.effects.unmatched.get_or_insert(query);
        }
        Ok(found)
    }

    fn absolute(&self, link: &str) -> Handled<Url> {
        match &self.page {
            Some(page) => unless_over_limit(page.document.resolve(link, &self.allowance)),
            None => {
                Ok(Url::parse(link)
                    .map_err(|error| format!("`{}` is not an absolute URL: {error}", shortened(link, 200))))
            }
        }
    }

    fn queue(&mut self, urls: Option<Vec<Url>>, callback: String, options: Option<String>) -> Handled<()> {
        or_refuse!(
            self.plugin
                .description
                .require(&callback, if urls.is_some() { CallbackKind::Page } else { CallbackKind::Step })
        );
        let referrer = self.page.as_ref().map_or(0, |page| page.document.url().as_str().len());
        let each = OVERHEAD + callback.len() + referrer + options.as_ref().map_or(0, String::len);
        self.produce(each + urls.iter().flatten().map(|url| each + url.as_str().len()).sum::<usize>())?;
        let options = options.as_deref().map(serde_json::from_str).transpose();
        let options = or_refuse!(options.map_err(|error| format!("bad request options: {error}"))).unwrap_or_default();
        self.effects.follows.push(Follow { urls, callback, options });
        Ok(Ok(()))
    }
}

fn is_fetchable(url: &Url) -> bool {
    is_web(url) && url.as_str().len() <= MAX_URL
}

/// A spent allowance ends the call, and the spider may deal with any other error.
fn unless_over_limit<T>(result: Result<T, document::Error>) -> Handled<T> {
    match result {
        Err(error @ (document::Error::OutOfTime | document::Error::OutOfMemory)) => Err(error.into()),
        result => Ok(result.map_err(|error| error.to_string())),
    }
}
