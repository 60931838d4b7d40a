//! Where text ends, and what its character references stand for.

use std::ops::Range;

use html5ever::data::{C1_REPLACEMENTS, NAMED_ENTITIES};
use html5ever::tendril::StrTendril;

use super::scan::find;
use super::{STEPS_PER_LOOKUP, Token, Tokenizer};
use crate::document::tree::Span;

/// The content of an element in which tags don't count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Raw {
    /// References still count, as in `<title>`.
    Escapable,
    Text,
    Script,
    /// The rest of the page.
    Plain,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    /// NULs stay.
    Data,
    Escapable,
    Attribute,
    /// References stay.
    Literal,
}

impl Tokenizer<'_> {
    /// Reads up to the end tag of the element `name`.
    pub fn raw_text(&mut self, raw: Raw, name: &str) -> StrTendril {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        self.at = match raw {
            Raw::Plain => bytes.len(),
            Raw::Script => end_of_script(bytes, start, name),
            Raw::Escapable | Raw::Text => {
                let mut tags = memchr::memchr_iter(b'<', &bytes[start..]).map(|at| start + at);
                tags.find(|at| is_tag(&bytes[*at..], b"</", name)).unwrap_or(bytes.len())
            }
        };
        let context = if raw == Raw::Escapable { Context::Escapable } else { Context::Literal };
        if self.decode(start..self.at, context) { self.scratch.as_str().into() } else { self.slice(start..self.at) }
    }

    /// Text up to the next `<`, not counting one that it starts with.
    #[inline(always)]
    pub(super) fn data(&mut self) -> Token {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        self.at = find(bytes, start, [b'<', b'&', 0]);
        if self.at > start && bytes.get(self.at) == Some(&b'<') {
            return Token::Text(self.slice(start..self.at));
        }
        self.unusual_data(start)
    }

    fn unusual_data(&mut self, start: usize) -> Token {
        self.at = find(self.text.as_bytes(), self.at.max(start + 1), [b'<']);
        if !self.decode(start..self.at, Context::Data) {
            Token::Text(self.slice(start..self.at))
        } else if self.scratch.contains('\0') {
            Token::UncleanText(self.scratch.as_str().into())
        } else {
            Token::Text(self.scratch.as_str().into())
        }
    }

    #[inline(always)]
    pub(super) fn slice(&self, range: Range<usize>) -> StrTendril {
        let length = self.text[range.clone()].len();
        // SAFETY: `text` is all of `source`, and slicing it has checked the bounds and the character boundaries.
        unsafe { self.source.unsafe_subtendril(range.start as u32, length as u32) }
    }

    /// Where in `strings` a part of the page is once it is decoded.
    pub(super) fn keep(&mut self, range: Range<usize>, context: Context) -> Span {
        if self.decode(range.clone(), context) {
            self.strings.add(&self.scratch)
        } else {
            range.start as u32..range.end as u32
        }
    }

    /// If there is anything to decode, says so and leaves the result in `scratch`.
    fn decode(&mut self, Range { mut start, end }: Range<usize>, context: Context) -> bool {
        let bytes = &self.text.as_bytes()[..end];
        let stops = [if context == Context::Literal { 0 } else { b'&' }, 0];
        let mut at = find(bytes, start, stops);
        if at == end {
            return false;
        }
        self.scratch.clear();
        while at < end && self.allowance.step(STEPS_PER_LOOKUP).is_ok() {
            self.scratch.push_str(&self.text[start..at]);
            let (characters, length) = match bytes[at] {
                0 if context == Context::Data => ((0 as char, None), 0),
                0 => ((char::REPLACEMENT_CHARACTER, None), 0),
                _ => reference(&self.text[at + 1..end], context).unwrap_or((('&', None), 0)),
            };
            self.scratch.push(characters.0);
            self.scratch.extend(characters.1);
            start = at + 1 + length;
            at = find(bytes, start, stops);
        }
        self.scratch.push_str(&self.text[start..end]);
        true
    }
}

/// In a script, `<!--` and then `<script>` hide the next `</script>`, unless a `-->` comes first.
fn end_of_script(bytes: &[u8], mut at: usize, name: &str) -> usize {
    let (mut in_comment, mut is_hidden) = (false, false);
    loop {
        at = find(bytes, at, [b'<', if in_comment { b'>' } else { b'<' }]);
        match &bytes[at..] {
            [] => return at,
            [b'>', ..] if bytes[..at].ends_with(b"--") => (in_comment, is_hidden) = (false, false),
            [b'<', b'!', b'-', b'-', ..] => in_comment = true,
            tag if is_hidden => is_hidden = !is_tag(tag, b"</", "script"),
            tag if is_tag(tag, b"</", name) => return at,
            tag => is_hidden = in_comment && is_tag(tag, b"<", "script"),
        }
        at += 1;
    }
}

fn is_tag(bytes: &[u8], opening: &[u8], name: &str) -> bool {
    bytes.strip_prefix(opening).and_then(|rest| rest.split_at_checked(name.len())).is_some_and(|(word, after)| {
        word.eq_ignore_ascii_case(name.as_bytes())
            && matches!(after, [b' ' | b'\n' | b'\t' | b'\x0C' | b'/' | b'>', ..])
    })
}

/// The one or two characters that the text after an `&` stands for, and how much of it does.
fn reference(text: &str, context: Context) -> Option<((char, Option<char>), usize)> {
    let (character, length) = match text.as_bytes() {
        [b'#', b'x' | b'X', ..] => number(text, 2, 16)?,
        [b'#', ..] => number(text, 1, 10)?,
        // Nearly all references are these, and the table hashes each name that it is asked for.
        [b'l', b't', b';', ..] => ('<', 3),
        [b'g', b't', b';', ..] => ('>', 3),
        [b'a', b'm', b'p', b';', ..] => ('&', 4),
        [b'q', b'u', b'o', b't', b';', ..] => ('"', 5),
        [b'n', b'b', b's', b'p', b';', ..] => ('\u{a0}', 5),
        _ => return named(text, context),
    };
    Some(((character, None), length))
}

fn number(text: &str, start: usize, radix: u32) -> Option<(char, usize)> {
    let digits = text[start..].chars().map_while(|digit| digit.to_digit(radix));
    let (code, end) =
        digits.fold((0_u32, start), |(code, end), digit| (code.saturating_mul(radix).saturating_add(digit), end + 1));
    let character = match code {
        0 => None,
        0x80..=0x9F => C1_REPLACEMENTS[code as usize - 0x80].or(char::from_u32(code)),
        _ => char::from_u32(code),
    };
    let length = end + usize::from(text[end..].starts_with(';'));
    (end > start).then_some((character.unwrap_or(char::REPLACEMENT_CHARACTER), length))
}

fn named(text: &str, context: Context) -> Option<((char, Option<char>), usize)> {
    // The table also has each beginning of a name, which stands for nothing.
    let entry = |length| Some((*NAMED_ENTITIES.get(text.get(..length)?)?, length));
    let word = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
    let ((first, second), length) = match text[word..].starts_with(';').then(|| entry(word + 1)).flatten() {
        Some(whole) => whole,
        None => {
            let longest = (1..=word).map_while(entry).filter(|((first, _), _)| *first != 0).last()?;
            // `?a=1&copy=2` is a query, with no © in it.
            if context == Context::Attribute && (longest.1 < word || text[word..].starts_with('=')) {
                return None;
            }
            longest
        }
    };
    Some(((char::from_u32(first)?, char::from_u32(second).filter(|_| second != 0)), length))
}
