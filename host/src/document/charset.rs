//! Decodes a body, choosing its charset as the HTML standard does: BOM, header, declaration, detection.

use std::borrow::Cow;

use bytes::Bytes;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};
use memchr::{memchr, memmem};
use url::Url;

use super::Kind;

/// A `<meta>` counts anywhere in the head, and within this many bytes even in the body.
const PRESCAN: usize = 1024;
/// Detection is slow, and sure of itself long before this many bytes.
const DETECTION_SAMPLE: usize = 64 * 1024;

pub struct Decoded {
    encoding: &'static Encoding,
    /// Valid UTF-8, shared with the body when that needed no change.
    text: Bytes,
}

impl Decoded {
    pub fn new(body: &Bytes, content_type: &[u8], kind: Kind, url: &Url) -> Self {
        let (encoding, bom) = Encoding::for_bom(body).unwrap_or_else(|| {
            (parameter(content_type).or_else(|| declaration(body, kind)).unwrap_or_else(|| detect(body, url)), 0)
        });
        let text = match encoding.decode_without_bom_handling(&body[bom..]).0 {
            Cow::Borrowed(text) => body.slice_ref(text.as_bytes()),
            Cow::Owned(text) => text.into(),
        };
        Self { encoding, text }
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.encoding
    }

    pub fn text(&self) -> &str {
        // SAFETY: `new` took these bytes from a `str`, and `Bytes` is immutable.
        unsafe { str::from_utf8_unchecked(&self.text) }
    }
}

/// The charset that a lower-case content type names.
pub fn parameter(content_type: &[u8]) -> Option<&'static Encoding> {
    assigned(content_type, b"charset")
}

/// The charset in the first `key=label` of `text`, with or without spaces and quotes.
fn assigned(text: &[u8], key: &[u8]) -> Option<&'static Encoding> {
    let value =
        memmem::find_iter(text, key).find_map(|at| text[at + key.len()..].trim_ascii_start().strip_prefix(b"="))?;
    let label = match value.trim_ascii_start() {
        [quote @ (b'"' | b'\''), rest @ ..] => &rest[..memchr(*quote, rest)?],
        bare => until(bare, |byte| byte.is_ascii_whitespace() || b";,".contains(&byte)).0,
    };
    Encoding::for_label(label)
}

fn declaration(body: &[u8], kind: Kind) -> Option<&'static Encoding> {
    let encoding = match kind {
        // The standard's prescan reads a script as markup, but a real `<meta>` overrules what it finds there.
        Kind::Html => meta(body, end_of_script)
            .or_else(|| meta(&body[..body.len().min(PRESCAN)], |script| Some(script)))
            .or_else(|| xml_declaration(body)),
        Kind::Xml | Kind::Sitemap => xml_declaration(body),
        Kind::Json | Kind::Text | Kind::Binary => None,
    }?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Some(if encoding == X_USER_DEFINED {
        WINDOWS_1252
    } else if encoding == encoding_rs::UTF_16LE || encoding == encoding_rs::UTF_16BE {
        UTF_8
    } else {
        encoding
    })
}

fn xml_declaration(body: &[u8]) -> Option<&'static Encoding> {
    let declaration = body.trim_ascii_start().strip_prefix(b"<?xml")?;
    assigned(&declaration[..memchr(b'>', declaration)?], b"encoding")
}

fn meta(body: &[u8], past_script: fn(&[u8]) -> Option<&[u8]>) -> Option<&'static Encoding> {
    let mut rest = body;
    let mut in_body = false;
    while !in_body || body.len() - rest.len() < PRESCAN {
        rest = &rest[memchr(b'<', rest)? + 1..];
        match rest {
            [b'!', b'-', b'-', ..] => rest = &rest[memmem::find(rest, b"-->")?..],
            [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'/', b'a'..=b'z' | b'A'..=b'Z', ..] => {
                let length = 1 + until(&rest[1..], |byte| byte.is_ascii_whitespace() || b"/>".contains(&byte)).0.len();
                let is = |name: &[u8]| rest[..length].eq_ignore_ascii_case(name);
                let (encoding, after) = attributes(&rest[length..])?;
                if is(b"meta") && encoding.is_some() {
                    return encoding;
                }
                in_body |= is(b"body");
                rest = if is(b"script") { past_script(after)? } else { after };
            }
            [b'!' | b'/' | b'?', ..] => rest = &rest[memchr(b'>', rest)?..],
            _ => {}
        }
    }
    None
}

fn end_of_script(script: &[u8]) -> Option<&[u8]> {
    let mut end_tags = memmem::find_iter(script, b"</").map(|at| &script[at..]);
    end_tags.find(|tag| tag.get(2..8).is_some_and(|name| name.eq_ignore_ascii_case(b"script")))
}

/// Reads to the end of a tag. Gives the charset that its attributes would declare on a `<meta>`, and what follows.
fn attributes(mut rest: &[u8]) -> Option<(Option<&'static Encoding>, &[u8])> {
    let (mut charset, mut content, mut http_equiv) = (None, None, None);
    loop {
        rest = until(rest, |byte| !byte.is_ascii_whitespace() && byte != b'/').1;
        if *rest.first()? == b'>' {
            break;
        }
        let length = 1 + until(&rest[1..], |byte| byte.is_ascii_whitespace() || b"=/>".contains(&byte)).0.len();
        let (name, after) = rest.split_at(length);
        let value;
        (value, rest) = match after.trim_ascii_start().strip_prefix(b"=").map(<[u8]>::trim_ascii_start) {
            Some([quote @ (b'"' | b'\''), quoted @ ..]) => {
                let end = memchr(*quote, quoted)?;
                (&quoted[..end], &quoted[end + 1..])
            }
            Some(bare) => until(bare, |byte| byte.is_ascii_whitespace() || byte == b'>'),
            None => (&[][..], after),
        };
        for (wanted, slot) in [("charset", &mut charset), ("content", &mut content), ("http-equiv", &mut http_equiv)] {
            if name.eq_ignore_ascii_case(wanted.as_bytes()) {
                slot.get_or_insert(value);
            }
        }
    }
    let encoding = match (charset, content, http_equiv) {
        (Some(label), ..) => Encoding::for_label(label),
        (None, Some(content), Some(header)) if header.eq_ignore_ascii_case(b"content-type") => {
            parameter(&content.to_ascii_lowercase())
        }
        _ => None,
    };
    Some((encoding, rest))
}

fn until(bytes: &[u8], stop: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().position(|byte| stop(*byte)).unwrap_or(bytes.len()))
}

fn detect(body: &[u8], url: &Url) -> &'static Encoding {
    // The detector judges a byte by the ones before it too.
    let start = Encoding::ascii_valid_up_to(body).saturating_sub(2);
    let end = body.len().min(start + DETECTION_SAMPLE);
    let sample = &body[start..end];
    if is_mostly_utf8(sample) {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, end == body.len());
    let tld = url.domain().and_then(|domain| domain.trim_end_matches('.').rsplit('.').next());
    let tld =
        tld.map(str::as_bytes).filter(|tld| tld.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')));
    detector.guess(tld, Utf8Detection::Deny)
}

/// Sites cut summaries in the middle of a character, and that shouldn't garble the whole page. Text in other
/// charsets has more faults than sequences that happen to be valid.
fn is_mostly_utf8(sample: &[u8]) -> bool {
    if Encoding::utf8_valid_up_to(sample) == sample.len() {
        return true;
    }
    let (mut characters, mut faults) = (0, 0);
    for chunk in sample.utf8_chunks() {
        characters += chunk.valid().bytes().filter(|byte| *byte >= 0xC0).count();
        faults += usize::from(!chunk.invalid().is_empty());
    }
    characters >= 8 * faults
}
