//! The host's side of the WIT's `crawl` interface: items, requests and findings, checked as they come.

use foldhash::HashSet;
use url::Url;
use wasmtime::{Result, bail};

use super::call::Call;
use super::effects::{Dedup, Effects, Finding, Link, Options};
use super::imports::{Handled, OVERHEAD, or_refuse, unless_over_limit};
use super::wit::silkpen::spider::crawl;
use super::{CallbackKind, Follow};
use crate::fetch::is_web;
use crate::observe::shortened;
use crate::output;
use crate::schema::Conformed;
use crate::store::Item;
use crate::task::Body;

/// Longer URLs can't be sent.
const MAX_URL: usize = u16::MAX as usize - 1;
const MAX_SESSION_NAME: usize = 200;

impl crawl::Host for Call {
    fn emit(&mut self, item_type: String, fields: String) -> Handled<()> {
        self.produce(fields.len() + OVERHEAD)?;
        let mut types = self.plugin.description.items.iter().enumerate();
        let Some((index, declared)) = types.find(|(_, item)| item.name == item_type) else {
            return Ok(Err(format!("the spider doesn't declare an item type `{}`", shortened(&item_type, 80))));
        };
        if !self.plugin.config.outputs.iter().any(|config| output::takes(config, declared)) {
            bail!("it emitted a `{item_type}` item, which no output takes. Add the type to an output's `items`");
        }
        let Conformed { json, filled } = or_refuse!(declared.conform(&fields));
        self.produce(json.len().saturating_sub(fields.len()))?;
        self.effects.count_filled(index, &filled);
        self.effects.items.push(Item { kind: item_type, json, ..Item::default() });
        Ok(Ok(()))
    }

    fn follow(&mut self, url: String, callback: String, options: Option<String>) -> Handled<()> {
        let url = or_refuse!(self.absolute(&url)?.and_then(fetchable));
        self.queue(Some(vec![url.into()]), callback, options, |_| 0)
    }

    fn follow_all(&mut self, root: u32, query: String, callback: String, options: Option<String>) -> Handled<()> {
        let found = or_refuse!(self.find(root, &query, None, u32::MAX)?);
        let document = &self.page()?.document;
        let texts = found.iter().filter_map(|node| document.link(node, &self.allowance).transpose());
        let texts = texts.collect::<Result<Vec<_>, _>>()?;

        // Most links on a page differ only in their fragment, and resolving is the dear part.
        let mut met = HashSet::default();
        let (mut links, mut malformed) = (Vec::new(), 0);
        for text in texts.iter().map(|text| text.split('#').next().unwrap_or_default()).filter(|text| met.insert(*text))
        {
            match self.absolute(text)? {
                Ok(url) => links.extend(fetchable(url).map(Link::from)),
                Err(_) => malformed += 1,
            }
        }
        if links.is_empty() {
            self.effects.linkless.get_or_insert(query);
        }
        self.effects.malformed += malformed;
        self.queue(Some(links), callback, options, |_| 0)
    }

    fn submit(
        &mut self,
        form: u32,
        values: Vec<(String, Option<String>)>,
        button: Option<u32>,
        callback: String,
        options: Option<String>,
    ) -> Handled<()> {
        let (document, form) = self.node(form)?;
        let button = button.map(|button| self.node(button)).transpose()?.map(|(_, button)| button);
        let submission = or_refuse!(unless_over_limit(document.submit(form, &values, button, &self.allowance))?);
        let (url, origin) = (or_refuse!(fetchable(submission.url)), document.url().origin().ascii_serialization());
        self.queue(Some(vec![url.into()]), callback, options, |options| {
            let bytes = submission.body.len();
            (options.method, options.form, options.body) = (Some(submission.method.to_string()), None, None);
            if let Some(content_type) = submission.content_type {
                options.body = Some(Body::new(submission.body));
                options.default_header("content-type", &content_type);
                options.default_header("origin", &origin);
            }
            bytes
        })
    }

    fn step(&mut self, callback: String, options: Option<String>) -> Handled<()> {
        self.queue(None, callback, options, |_| 0)
    }

    fn report_ban(&mut self, why: String) -> Result<()> {
        self.page()?;
        self.effects.finding = Some(Finding::Banned(shortened(&why, 500).into_owned()));
        Ok(())
    }

    fn expire_session(&mut self) -> Result<()> {
        self.page()?;
        self.effects =
            Effects { finding: Some(Finding::SessionExpired), bytes: self.effects.bytes, ..Effects::default() };
        Ok(())
    }

    fn logged_in(&mut self) -> Result<()> {
        self.effects.finding.get_or_insert(Finding::LoggedIn);
        Ok(())
    }
}

impl Call {
    /// `amend` changes the options, and returns how many bytes it added to them.
    fn queue(
        &mut self,
        links: Option<Vec<Link>>,
        callback: String,
        json: Option<String>,
        amend: impl FnOnce(&mut Options) -> usize,
    ) -> Handled<()> {
        let description = &self.plugin.description;
        or_refuse!(
            description.require(&callback, if links.is_some() { CallbackKind::Page } else { CallbackKind::Step })
        );
        let options = json.as_deref().map(serde_json::from_str).transpose();
        let mut options: Options =
            or_refuse!(options.map_err(|error| format!("bad request options: {error}"))).unwrap_or_default();
        let added = amend(&mut options);
        options.settle();

        or_refuse!(options.on_failure.iter().try_for_each(|name| description.require(name, CallbackKind::Failure)));
        if options.session.as_ref().is_some_and(|name| name.len() > MAX_SESSION_NAME || name.contains(char::is_control))
        {
            return Ok(Err(format!("a session's name is up to {MAX_SESSION_NAME} bytes, with no control character")));
        }
        match links.as_deref() {
            Some([_, _, ..]) if matches!(options.dedup, Some(Dedup::Key(_))) => {
                return Ok(Err("one dedup key for several links would let only the first of them through".to_owned()));
            }
            Some([link, ..]) if json.is_some() => {
                drop(or_refuse!(options.request(link.url.clone().into(), None).message()))
            }
            _ => {}
        }

        let referrer = self.page.as_ref().map_or(0, |page| page.document.url().as_str().len());
        let each = OVERHEAD + callback.len() + referrer + added + json.map_or(0, |json| json.len());
        self.produce(each + links.iter().flatten().map(|link| each + link.url.as_str().len()).sum::<usize>())?;
        self.effects.follows.push(Follow { links, callback, options, is_sideways: false });
        Ok(Ok(()))
    }
}

pub fn fetchable(url: Url) -> std::result::Result<Url, String> {
    if is_web(&url) && url.as_str().len() <= MAX_URL {
        return Ok(url);
    }
    Err(format!("`{}` is not an http or https URL that can be sent", shortened(url.as_str(), 200)))
}
