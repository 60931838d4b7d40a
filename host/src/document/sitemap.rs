//! The URLs in a sitemap, a sitemap index, a text sitemap or a robots.txt, read without building a tree.

use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;
use quick_xml::name::QName;
use url::Url;

use super::kind::is_robots_txt;
use super::{Allowance, Document, Error, Kind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SitemapEntry {
    pub url: Url,
    /// As the sitemap gives it.
    pub lastmod: Option<String>,
    /// Whether the URL is that of another sitemap.
    pub is_sitemap: bool,
}

impl Document {
    /// The entries that hold an HTTP URL, in order. A document that is no sitemap has none.
    pub fn sitemap(&self, allowance: &Allowance) -> Result<Vec<SitemapEntry>, Error> {
        let mut entries = Entries { base: &self.url, allowance, found: Vec::new() };
        if self.kind() != Kind::Sitemap {
            return Ok(entries.found);
        }
        if self.syntax() == Kind::Xml {
            read_xml(self.text(), &mut entries)?;
            return Ok(entries.found);
        }
        let is_robots_txt = is_robots_txt(&self.url);
        for line in self.text().split(['\n', '\r']) {
            allowance.scan(line.len())?;
            let Some((key, value)) = line.split_once(':') else { continue };
            let is = |word| key.trim().eq_ignore_ascii_case(word);
            if is_robots_txt && is("sitemap") {
                entries.add(value.split('#').next().unwrap_or_default(), "", true)?;
            } else if !is_robots_txt && (is("http") || is("https")) {
                entries.add(line, "", false)?;
            }
        }
        Ok(entries.found)
    }
}

struct Entries<'a> {
    base: &'a Url,
    allowance: &'a Allowance,
    found: Vec<SitemapEntry>,
}

impl Entries<'_> {
    fn add(&mut self, link: &str, lastmod: &str, is_sitemap: bool) -> Result<(), Error> {
        let (link, lastmod) = (link.trim(), lastmod.trim());
        if !link.is_empty()
            && let Ok(url) = self.base.join(link)
            && matches!(url.scheme(), "http" | "https")
        {
            self.allowance.charge(size_of::<SitemapEntry>() + url.as_str().len() + lastmod.len())?;
            self.found.push(SitemapEntry { url, lastmod: (!lastmod.is_empty()).then(|| lastmod.into()), is_sitemap });
        }
        Ok(())
    }
}

/// The `<url>` or `<sitemap>` that is being read.
#[derive(Default)]
struct Entry {
    is_sitemap: bool,
    prefix: String,
    /// How many elements are open inside it.
    depth: usize,
    /// The text since the last start tag.
    text: String,
    loc: String,
    lastmod: String,
}

fn read_xml(xml: &str, entries: &mut Entries) -> Result<(), Error> {
    let (mut rest, mut reader) = (xml, lenient_reader(xml));
    let (mut root, mut entry) = (None, None::<Entry>);
    loop {
        let before = reader.buffer_position() as usize;
        let event = reader.read_event().ok().filter(|event| !has_overrun(event));
        entries.allowance.scan(reader.buffer_position() as usize - before)?;
        let mut finished = None;
        match (event, &mut entry) {
            (Some(Event::Eof), _) => break,
            (None, _) => {
                // Whatever the fault swallowed is read again, from the next tag on.
                entries.allowance.check()?;
                let Some(next) = rest.as_bytes().get(before + 1..).and_then(|after| memchr::memchr(b'<', after)) else {
                    break;
                };
                rest = &rest[before + 1 + next..];
                reader = lenient_reader(rest);
                finished = entry.take();
            }
            (Some(Event::Start(tag)), open) => {
                let (prefix, name) = split(tag.name());
                let (root_prefix, is_index) = root.get_or_insert_with(|| (prefix.to_owned(), is(name, "sitemapindex")));
                if (is(name, "url") || is(name, "sitemap")) && (prefix.is_empty() || prefix == root_prefix) {
                    let is_sitemap = *is_index || is(name, "sitemap");
                    finished = open.replace(Entry { is_sitemap, prefix: prefix.into(), ..Entry::default() });
                } else if let Some(open) = open {
                    open.depth += 1;
                    open.text.clear();
                }
            }
            (Some(Event::End(_)), Some(Entry { depth: 0, .. })) => finished = entry.take(),
            (Some(Event::End(tag)), Some(open)) => {
                open.depth -= 1;
                let (prefix, name) = split(tag.name());
                if open.depth == 0 && (prefix.is_empty() || prefix == open.prefix) {
                    if is(name, "loc") && open.loc.is_empty() {
                        open.loc = std::mem::take(&mut open.text);
                    } else if is(name, "lastmod") {
                        open.lastmod = std::mem::take(&mut open.text);
                    }
                }
            }
            (Some(Event::Text(text)), Some(open)) => open.text.push_str(&text),
            (Some(Event::CData(text)), Some(open)) => open.text.push_str(&text),
            (Some(Event::GeneralRef(name)), Some(open)) => {
                match (name.resolve_char_ref(), resolve_predefined_entity(&name)) {
                    (Ok(Some(character)), _) => open.text.push(character),
                    (_, Some(text)) => open.text.push_str(text),
                    _ => open.text.extend(["&", &name, ";"]),
                }
            }
            _ => {}
        }
        if let Some(entry) = finished {
            entries.add(&entry.loc, &entry.lastmod, entry.is_sitemap)?;
        }
    }
    entry.map_or(Ok(()), |entry| entries.add(&entry.loc, &entry.lastmod, entry.is_sitemap))
}

fn lenient_reader(xml: &str) -> Reader<&[u8]> {
    let mut reader = Reader::from_str(xml);
    let config = reader.config_mut();
    (config.allow_dangling_amp, config.allow_unmatched_ends, config.check_end_names) = (true, true, false);
    reader
}

/// Whether a stray `<` or quote, or a CDATA section that lacks its end, ran on into the markup that follows.
fn has_overrun(event: &Event) -> bool {
    match event {
        Event::Start(tag) | Event::Empty(tag) => tag.contains("</") || tag.name().as_ref().contains('<'),
        Event::End(tag) => tag.contains('<'),
        Event::CData(text) => text.contains("<![CDATA["),
        _ => false,
    }
}

/// A name's prefix, which may be empty, and the rest.
fn split(name: QName<'_>) -> (&str, &str) {
    name.0.split_once(':').unwrap_or(("", name.0))
}

fn is(name: &str, known: &str) -> bool {
    name.eq_ignore_ascii_case(known)
}
