//! The HTML standard's tokenizer. It has the whole page, so it searches for where each token ends and slices it out.
//! Parse errors aren't reported.

mod doctype;
mod names;
mod scan;
mod text;

use std::ops::Range;

use foldhash::HashSet;
use html5ever::LocalName;
use html5ever::tendril::StrTendril;
use html5ever::tokenizer::{Doctype, EndTag, StartTag, TagKind};
use memchr::{memchr, memchr_iter, memmem};

use crate::document::Allowance;
use crate::document::tree::{Attribute, Span, Strings};
use names::Names;
use scan::{find, skip_space};
use text::Context;
pub use text::Raw;

/// Up to this many attributes, a search finds a repeated one sooner than a set does.
const FEW_ATTRIBUTES: usize = 16;
/// A typical page has an attribute for about this many bytes.
const BYTES_PER_ATTRIBUTE: usize = 32;
/// Interning a name or looking up a reference.
const STEPS_PER_LOOKUP: usize = 16;

pub enum Token {
    Tag(Tag),
    Text(StrTendril),
    /// Text that may hold NULs, whose fate depends on where they are in the tree.
    UncleanText(StrTendril),
    Comment(Span),
    Doctype(Box<Doctype>),
    End,
}

#[derive(Clone)]
pub struct Tag {
    pub kind: TagKind,
    pub name: LocalName,
    pub self_closing: bool,
    /// Its part of `Tokenizer::attributes`.
    pub attributes: Span,
}

/// Once the allowance has expired, the page seems to end.
pub struct Tokenizer<'a> {
    source: &'a StrTendril,
    text: &'a str,
    at: usize,
    allowance: &'a Allowance,
    names: Names,
    scratch: String,
    /// Those of all start tags so far.
    pub attributes: Vec<Attribute>,
    pub strings: Strings,
}

/// The page as the tokenizer takes it, with each CR or CRLF as an LF.
pub fn prepare(text: &str) -> StrTendril {
    let (mut source, mut start) = (StrTendril::with_capacity(text.len() as u32), 0);
    for at in memchr_iter(b'\r', text.as_bytes()) {
        source.push_slice(&text[start..at]);
        start = at + 1;
        if !text[start..].starts_with('\n') {
            source.push_char('\n');
        }
    }
    source.push_slice(&text[start..]);
    source
}

impl<'a> Tokenizer<'a> {
    pub fn new(source: &'a StrTendril, allowance: &'a Allowance) -> Self {
        Self {
            source,
            text: source,
            at: 0,
            allowance,
            names: Names::default(),
            scratch: String::new(),
            attributes: Vec::with_capacity(source.len() / BYTES_PER_ATTRIBUTE),
            strings: Strings::over(source.clone()),
        }
    }

    /// `is_foreign` says whether the open element is SVG's or MathML's, where CDATA sections count.
    #[inline(always)]
    pub fn next(&mut self, is_foreign: impl Fn() -> bool) -> Token {
        loop {
            let (kind, name) = match self.text.as_bytes()[self.at..] {
                [b'<', b'a'..=b'z' | b'A'..=b'Z', ..] => (StartTag, self.at + 1),
                [b'<', b'/', b'a'..=b'z' | b'A'..=b'Z', ..] => (EndTag, self.at + 2),
                [b'<', b'/', b'>', ..] => {
                    self.at += 3;
                    continue;
                }
                [b'<', b'!', ..] => return self.declaration(is_foreign()),
                [b'<', b'/', _, ..] => return self.bogus_comment(self.at + 2),
                [b'<', b'?', ..] => return self.bogus_comment(self.at + 1),
                [] => return Token::End,
                _ => return self.data(),
            };
            match self.tag(kind, name) {
                Some(tag) => return Token::Tag(tag),
                None => self.at = self.text.len(),
            }
        }
    }

    pub fn attributes_of(&self, tag: &Tag) -> impl Iterator<Item = (&LocalName, &str)> {
        let attributes = &self.attributes[tag.attributes.start as usize..tag.attributes.end as usize];
        attributes.iter().map(|attribute| (&attribute.name, self.strings.get(&attribute.value)))
    }

    /// A tag that the page ends in is no tag.
    #[inline(always)]
    fn tag(&mut self, kind: TagKind, start: usize) -> Option<Tag> {
        let bytes = self.text.as_bytes();
        let mut at = find(bytes, start, *b" \n\t\x0C/>");
        let name = self.names.get(self.text, start..at);
        let first = self.attributes.len();
        let mut self_closing = false;
        if *bytes.get(at)? != b'>' {
            (at, self_closing) = self.rest_of_tag(at)?;
            if kind == EndTag {
                self.attributes.truncate(first);
            }
        }
        self.at = at + 1;
        Some(Tag { kind, name, self_closing, attributes: first as u32..self.attributes.len() as u32 })
    }

    /// Reads attributes. Gives the place of the `>`, and whether the tag closes itself.
    #[inline(always)]
    fn rest_of_tag(&mut self, mut at: usize) -> Option<(usize, bool)> {
        let (bytes, first) = (self.text.as_bytes(), self.attributes.len());
        let mut seen = None;
        loop {
            match *bytes.get(at)? {
                b'>' => return Some((at, false)),
                b'/' if bytes.get(at + 1) == Some(&b'>') => return Some((at + 1, true)),
                b' ' | b'\n' | b'\t' | b'\x0C' | b'/' => at += 1,
                _ => {
                    let end = find(bytes, at + 1, *b" \n\t\x0C/>=");
                    let name = self.names.get(self.text, at..end);
                    let mut value = 0..0;
                    at = skip_space(bytes, end);
                    if *bytes.get(at)? == b'=' {
                        (value, at) = self.value(skip_space(bytes, at + 1))?;
                    }
                    let is_new = match &self.attributes[first..] {
                        few if few.len() < FEW_ATTRIBUTES => few.iter().all(|earlier| earlier.name != name),
                        _ => self.is_new_among_many(first, &name, &mut seen)?,
                    };
                    if is_new {
                        self.attributes.push(Attribute { name, value });
                    }
                }
            }
        }
    }

    #[cold]
    fn is_new_among_many(&self, first: usize, name: &LocalName, seen: &mut Option<HashSet<LocalName>>) -> Option<bool> {
        self.allowance.step(STEPS_PER_LOOKUP).ok()?;
        let earlier = || self.attributes[first..].iter().map(|attribute| attribute.name.clone()).collect();
        Some(seen.get_or_insert_with(earlier).insert(name.clone()))
    }

    /// An attribute's value, and the place after it.
    #[inline(always)]
    fn value(&mut self, at: usize) -> Option<(Span, usize)> {
        let bytes = self.text.as_bytes();
        match *bytes.get(at)? {
            quote @ (b'"' | b'\'') => {
                let stop = find(bytes, at + 1, [quote, b'&', 0]);
                if *bytes.get(stop)? == quote {
                    return Some((at as u32 + 1..stop as u32, stop + 1));
                }
                let end = find(bytes, stop, [quote]);
                Some((self.keep(at + 1..end, Context::Attribute), end + 1))
            }
            _ => {
                let end = find(bytes, at, *b" \n\t\x0C>");
                Some((self.keep(at..end, Context::Attribute), end))
            }
        }
    }

    /// What starts with `<!`.
    fn declaration(&mut self, is_foreign: bool) -> Token {
        let start = self.at + 2;
        let rest = &self.text.as_bytes()[start..];
        if rest.starts_with(b"--") {
            self.comment(start + 2)
        } else if rest.get(..7).is_some_and(|word| word.eq_ignore_ascii_case(b"doctype")) {
            let inside = self.up_to(start + 7, b">");
            let is_closed = inside.end < self.text.len();
            Token::Doctype(doctype::parse(&self.text[inside], is_closed).into())
        } else if is_foreign && rest.starts_with(b"[CDATA[") {
            let inside = self.up_to(start + 7, b"]]>");
            Token::UncleanText(self.slice(inside))
        } else {
            self.bogus_comment(start)
        }
    }

    fn comment(&mut self, start: usize) -> Token {
        let rest = &self.text[start..];
        let closed = memchr_iter(b'>', rest.as_bytes()).find_map(|at| match &rest[..at] {
            "" | "-" => Some(("", at + 1)),
            inside => Some((inside.strip_suffix("--").or_else(|| inside.strip_suffix("--!"))?, at + 1)),
        });
        let (inside, length) = closed.unwrap_or_else(|| {
            (["--!", "--", "-"].iter().find_map(|end| rest.strip_suffix(end)).unwrap_or(rest), rest.len())
        });
        self.at = start + length;
        Token::Comment(self.keep(start..start + inside.len(), Context::Literal))
    }

    fn bogus_comment(&mut self, start: usize) -> Token {
        let inside = self.up_to(start, b">");
        Token::Comment(self.keep(inside, Context::Literal))
    }

    /// Moves past the next `end`, or to the end of the page.
    fn up_to(&mut self, start: usize, end: &[u8]) -> Range<usize> {
        let rest = &self.text.as_bytes()[start..];
        let length = if let [byte] = end { memchr(*byte, rest) } else { memmem::find(rest, end) }.unwrap_or(rest.len());
        self.at = self.text.len().min(start + length + end.len());
        start..start + length
    }
}
