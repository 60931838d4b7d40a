//! Parses HTML. Tokens go from our tokenizer through a `Gate` to html5ever's tree builder, which edits a `Draft`.

mod draft;
mod gate;
mod handover;
mod overflow;
mod repair;
mod sink;
pub mod tokenizer;

use html5ever::LocalName;
use typed_arena::Arena;

use super::tree::Tree;
use super::{Allowance, Error};
use gate::Gate;
use tokenizer::Raw;

/// A typical page has an element for about this many bytes.
const BYTES_PER_ELEMENT: usize = 32;

pub fn parse(text: &str, allowance: &Allowance) -> Result<Tree, Error> {
    let records = Arena::with_capacity(text.len() / BYTES_PER_ELEMENT);
    Gate::new(&tokenizer::prepare(text), &records, allowance).parse()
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
    raw_content(name).is_some_and(|raw| raw != Raw::Escapable)
}

/// How an element's content is read, if tags don't count in it.
pub fn raw_content(name: &LocalName) -> Option<Raw> {
    match &**name {
        "title" | "textarea" => Some(Raw::Escapable),
        "style" | "xmp" | "iframe" | "noembed" | "noframes" => Some(Raw::Text),
        "script" => Some(Raw::Script),
        "plaintext" => Some(Raw::Plain),
        _ => None,
    }
}
