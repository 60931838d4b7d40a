//! A page's tags in source order, for what the tree doesn't record.

use std::cell::RefCell;

use html5ever::tendril::StrTendril;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer};
use html5ever::{TokenizerResult, local_name};

use super::html::is_raw_text;
use super::{Allowance, Error};

/// The tokenizer's work on one tag is quadratic in its attributes, so the clock is read this often.
const CHUNK: usize = 2048;

/// Visits the tags of `text`, but for those in comments, scripts and templates.
pub fn each(text: &str, allowance: &Allowance, mut visit: impl FnMut(&Tag)) -> Result<(), Error> {
    let mut templates = 0_usize;
    let visitor = Visitor(RefCell::new(|tag: &Tag| match (&tag.name, tag.kind) {
        (&local_name!("template"), TagKind::StartTag) => templates += 1,
        (&local_name!("template"), TagKind::EndTag) => templates = templates.saturating_sub(1),
        _ if templates == 0 => visit(tag),
        _ => {}
    }));
    let (tokenizer, input) = (Tokenizer::new(visitor, Default::default()), BufferQueue::default());
    let mut rest = text;
    while !rest.is_empty() {
        let chunk;
        (chunk, rest) = rest.split_at(rest.floor_char_boundary(CHUNK));
        input.push_back(StrTendril::from_slice(chunk));
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        allowance.check()?;
    }
    Ok(())
}

pub fn attribute<'a>(tag: &'a Tag, name: &str) -> Option<&'a str> {
    tag.attrs.iter().find(|attribute| &*attribute.name.local == name).map(|attribute| &*attribute.value)
}

struct Visitor<F>(RefCell<F>);

impl<F: FnMut(&Tag)> TokenSink for Visitor<F> {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let Token::TagToken(tag) = token else { return TokenSinkResult::Continue };
        self.0.borrow_mut()(&tag);
        match tag.name {
            _ if tag.kind == TagKind::EndTag => TokenSinkResult::Continue,
            local_name!("script") => TokenSinkResult::RawData(RawKind::ScriptData),
            // A title that closes itself is SVG's.
            local_name!("title") if tag.self_closing => TokenSinkResult::Continue,
            local_name!("title") | local_name!("textarea") => TokenSinkResult::RawData(RawKind::Rcdata),
            ref name if is_raw_text(name) => TokenSinkResult::RawData(RawKind::Rawtext),
            _ => TokenSinkResult::Continue,
        }
    }
}
