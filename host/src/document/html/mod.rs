//! Parses HTML. Tokens go from the tokenizer through a `Gate` to html5ever's tree builder, which edits a
//! `Draft`, which is then written out as a `Tree`.

mod draft;
mod gate;
mod overflow;
mod sink;

use html5ever::tendril::StrTendril;
use html5ever::tokenizer::{BufferQueue, Tokenizer, TokenizerOpts};
use html5ever::{LocalName, TokenizerResult, local_name};

use super::tree::Tree;
use super::{Allowance, Error};
use gate::Gate;

/// The tokenizer's work on one tag is quadratic in its attributes, so it must come up for air.
const CHUNK: usize = 2048;

pub fn parse(text: &str, allowance: &Allowance) -> Result<Tree, Error> {
    tokenize(text, Gate::new(text.len(), allowance))?.finish()
}

/// Feeds all of `text` to the gate. Nothing else knows which tokenizer is in use.
fn tokenize<'a>(text: &str, gate: Gate<'a>) -> Result<Gate<'a>, Error> {
    let tokenizer = Tokenizer::new(gate, TokenizerOpts { discard_bom: false, ..Default::default() });
    let (whole, input) = (StrTendril::from_slice(text), BufferQueue::default());
    let mut start = 0;
    while start < text.len() {
        let end = text.floor_char_boundary(start + CHUNK);
        input.push_back(whole.subtendril(start as u32, (end - start) as u32));
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        tokenizer.sink.check()?;
        start = end;
    }
    tokenizer.end();
    Ok(tokenizer.sink)
}

/// Whether `text` is a fragment of a table, whose tags a browser would drop from a page of its own.
pub fn starts_inside_table(text: &str) -> bool {
    let tag = text.trim_ascii_start().strip_prefix('<').unwrap_or_default();
    let name = tag.split(|next: char| next.is_ascii_whitespace() || next == '>').next().unwrap_or_default();
    ["caption", "col", "colgroup", "thead", "tbody", "tfoot", "tr", "th", "td"]
        .iter()
        .any(|part| name.eq_ignore_ascii_case(part))
}

/// Whether the element has no content and no end tag.
pub fn is_void(name: &LocalName) -> bool {
    matches!(
        &**name,
        "area"
            | "base"
            | "basefont"
            | "bgsound"
            | "br"
            | "col"
            | "embed"
            | "frame"
            | "hr"
            | "img"
            | "input"
            | "keygen"
            | "link"
            | "meta"
            | "param"
            | "source"
            | "track"
            | "wbr"
    )
}

/// Whether the element's content is text in which neither tags nor entities count.
pub fn is_raw_text(name: &LocalName) -> bool {
    matches!(
        *name,
        local_name!("script")
            | local_name!("style")
            | local_name!("xmp")
            | local_name!("iframe")
            | local_name!("noembed")
            | local_name!("noframes")
            | local_name!("plaintext")
    )
}
