//! What a body is. The content is believed before the Content-Type, which is often missing or wrong.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr2, memmem};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use url::Url;

/// How much of a body is searched for signs of what it is.
const WINDOW: usize = 1024;

const BINARY_SIGNATURES: [&[u8]; 17] = [
    b"%PDF-",
    b"\x89PNG",
    b"GIF87a",
    b"GIF89a",
    b"\xFF\xD8\xFF",
    b"PK\x03\x04",
    b"\x1F\x8B",
    b"\xD0\xCF\x11\xE0",
    b"Rar!\x1A",
    b"7z\xBC\xAF",
    b"\xFD7zXZ",
    b"\x7FELF",
    b"OggS\0",
    b"\x1A\x45\xDF\xA3",
    b"MZ\x90\0",
    b"\0\0\0\x18ftyp",
    b"\0\0\0\x20ftyp",
];

/// The starts of content types that no server gives to text by default.
const BINARY_TYPES: [&str; 6] = ["image/", "audio/", "video/", "font/", "application/pdf", "application/zip"];

/// The elements that a page or a fragment of one starts with, whatever it is served as.
const HTML_ROOTS: &str = "html head body div p a span meta script title link style base noscript table thead tbody \
    tr td th ul ol li dl dt dd h1 h2 h3 h4 h5 h6 br hr b i u em strong font center img form input button label \
    select option textarea iframe frameset pre code blockquote section article header footer nav main aside \
    figure template abbr acronym applet bdi bdo big blink canvas caption cite col colgroup datalist del dfn embed \
    fieldset figcaption hgroup ins kbd legend mark marquee nobr noembed noframes optgroup plaintext q rb rp rt rtc \
    ruby s samp small strike sub sup tfoot tt var wbr xmp basefont bgsound keygen";

/// The other elements of HTML, whose names are also those of XML documents' roots.
const SHARED_ROOTS: &str = "address area audio data details dialog dir frame image listing map math menu menuitem \
    meter object output param picture progress search selectedcontent slot source summary svg time track video";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Html,
    Xml,
    /// A sitemap or an index of them, in XML or text, or a robots.txt.
    Sitemap,
    Json,
    Text,
    Binary,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Html => "html",
            Kind::Xml => "xml",
            Kind::Sitemap => "sitemap",
            Kind::Json => "json",
            Kind::Text => "text",
            Kind::Binary => "binary",
        }
    }

    fn sniff(content_type: &[u8], body: &[u8]) -> Kind {
        let declared = declared(content_type);
        if let Some(kind) = by_root_element(body, declared) {
            kind
        } else if looks_like_json(body) {
            Kind::Json
        } else if let Some(kind @ (Kind::Html | Kind::Xml | Kind::Json)) = declared {
            kind
        } else if window(body).iter().any(|byte| matches!(byte, 0..=8 | 0x0B | 0x0E..=0x1A | 0x1C..=0x1F)) {
            Kind::Binary
        } else if declared != Some(Kind::Text) && mentions_html(body) {
            Kind::Html
        } else if declared == Some(Kind::Binary) {
            Kind::Binary
        } else {
            Kind::Text
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Kinds {
    pub kind: Kind,
    /// Never `Sitemap`.
    pub syntax: Kind,
}

impl Kinds {
    /// `content_type` is in lower case, and empty if there was none.
    pub fn sniff(url: &Url, content_type: &[u8], body: &[u8]) -> Self {
        if BINARY_SIGNATURES.iter().any(|signature| body.starts_with(signature)) {
            return Self { kind: Kind::Binary, syntax: Kind::Binary };
        }
        let body = ascii_compatible(content_type, body);
        let body = body.trim_ascii();
        match Kind::sniff(content_type, body) {
            Kind::Sitemap => Self { kind: Kind::Sitemap, syntax: Kind::Xml },
            syntax if syntax != Kind::Binary && lists_urls(url, body) => {
                Self { kind: Kind::Sitemap, syntax: Kind::Text }
            }
            kind => Self { kind, syntax: kind },
        }
    }
}

/// Of several Content-Type headers, the last counts.
pub fn content_type(headers: &HeaderMap) -> Option<&[u8]> {
    headers.get_all(CONTENT_TYPE).iter().next_back().map(HeaderValue::as_bytes)
}

/// Whether `body` is a robots.txt or a text sitemap, and not a page that was served in its place.
fn lists_urls(url: &Url, body: &[u8]) -> bool {
    if is_robots_txt(url) {
        return !matches!(body, [b'<' | b'{', ..]) && !mentions_html(body);
    }
    let starts_with =
        |text: &str| body.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text.as_bytes()));
    let name = url.path().rsplit('/').next().unwrap_or_default();
    (starts_with("http://") || starts_with("https://")) && name.to_ascii_lowercase().contains("sitemap")
}

pub(super) fn is_robots_txt(url: &Url) -> bool {
    url.path() == "/robots.txt"
}

/// The body without its BOM, and transcoded if it is UTF-16.
pub(super) fn ascii_compatible<'a>(content_type: &[u8], body: &'a [u8]) -> Cow<'a, [u8]> {
    let (encoding, bom) =
        Encoding::for_bom(body).unwrap_or_else(|| (super::charset::parameter(content_type).unwrap_or(UTF_8), 0));
    if encoding == encoding_rs::UTF_16LE || encoding == encoding_rs::UTF_16BE {
        Cow::Owned(encoding.decode_without_bom_handling(&body[bom..]).0.into_owned().into_bytes())
    } else {
        Cow::Borrowed(&body[bom..])
    }
}

fn declared(content_type: &[u8]) -> Option<Kind> {
    let essence = content_type.split(|byte| b";,".contains(byte)).next()?.trim_ascii();
    if essence == b"text/html" || essence == b"application/xhtml+xml" {
        Some(Kind::Html)
    } else if essence.ends_with(b"/xml") || essence.ends_with(b"+xml") {
        Some(Kind::Xml)
    } else if essence.ends_with(b"/json") || essence.ends_with(b"+json") {
        Some(Kind::Json)
    } else if essence.starts_with(b"text/") || essence.ends_with(b"javascript") {
        Some(Kind::Text)
    } else if BINARY_TYPES.iter().any(|start| essence.starts_with(start.as_bytes())) && !essence.ends_with(b"mpegurl") {
        Some(Kind::Binary)
    } else {
        None
    }
}

fn by_root_element(mut rest: &[u8], declared: Option<Kind>) -> Option<Kind> {
    let has_declaration = rest.starts_with(b"<?xml");
    loop {
        rest = rest.trim_ascii_start().strip_prefix(b"<")?;
        let skipped = match rest {
            [b'!', b'-', b'-', ..] => memmem::find(rest, b"-->")? + 3,
            [b'!' | b'?', ..] => {
                if rest.get(..13).is_some_and(|start| start.eq_ignore_ascii_case(b"!doctype html")) {
                    return Some(Kind::Html);
                }
                match memchr2(b'>', b'[', rest)? {
                    subset if rest[0] == b'!' && rest[subset] == b'[' => memmem::find(rest, b"]>")? + 2,
                    _ => memchr::memchr(b'>', rest)? + 1,
                }
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., ..] => break,
            _ => return None,
        };
        rest = &rest[skipped..];
    }
    let name = window(rest).split(|byte| byte.is_ascii_whitespace() || b"/>".contains(byte)).next()?;
    let is_among = |names: &str| names.split(' ').any(|known| name.eq_ignore_ascii_case(known.as_bytes()));
    let local = name.rsplit(|byte| *byte == b':').next()?;
    if local.eq_ignore_ascii_case(b"urlset") || local.eq_ignore_ascii_case(b"sitemapindex") {
        return Some(Kind::Sitemap);
    }
    let is_custom = name.contains(&b'-') && !name.contains(&b':');
    let is_fragment = !has_declaration
        && match declared {
            Some(Kind::Xml) => false,
            declared => is_among(SHARED_ROOTS) || (is_custom && declared == Some(Kind::Html)),
        };
    // Templates leave stray tags ahead of a page, but a feed may quote a whole page in its first entry.
    let is_html = is_among(HTML_ROOTS) || is_fragment || (!is_among("rss feed rdf:rdf") && mentions_html(rest));
    Some(if is_html { Kind::Html } else { Kind::Xml })
}

/// Whether a page starts near the start of `body`, other than as quoted text.
fn mentions_html(body: &[u8]) -> bool {
    let start = window(body).to_ascii_lowercase();
    let unquoted = &start[..memmem::find(&start, b"<![cdata[").unwrap_or(start.len())];
    [&b"<html>"[..], b"<html ", b"<!doctype html"].iter().any(|tag| memmem::find(unquoted, tag).is_some())
}

fn looks_like_json(body: &[u8]) -> bool {
    match body {
        [b'{', inside @ .., b'}'] => matches!(inside.trim_ascii_start(), [] | [b'"', ..]),
        [b'[', inside @ .., b']'] => {
            matches!(inside.trim_ascii_start(), [] | [b'{' | b'[' | b'"' | b'-' | b'0'..=b'9' | b't' | b'f' | b'n', ..])
        }
        [.., b')' | b';' | b']' | b'}'] => super::json::wrapper_length(body).is_some(),
        _ => false,
    }
}

fn window(body: &[u8]) -> &[u8] {
    &body[..body.len().min(WINDOW)]
}
