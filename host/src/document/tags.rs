//! A page's tags in source order, for what the tree doesn't record.

use html5ever::tokenizer::TagKind;
use html5ever::{LocalName, local_name};

use super::html::raw_content;
use super::html::tokenizer::{self, Token, Tokenizer};
use super::{Allowance, Error};

pub struct Tag<'a> {
    pub kind: TagKind,
    pub name: LocalName,
    attributes: Vec<(&'a LocalName, &'a str)>,
}

/// Visits the tags of `text`, but for those in comments, scripts and templates.
pub fn each(text: &str, allowance: &Allowance, mut visit: impl FnMut(&Tag)) -> Result<(), Error> {
    let source = tokenizer::prepare(text);
    let (mut tokenizer, mut templates) = (Tokenizer::new(&source, allowance), 0_usize);
    loop {
        allowance.step(1)?;
        let tag = match tokenizer.next(|| false) {
            Token::Tag(tag) => tag,
            Token::End => return allowance.check(),
            _ => continue,
        };
        match (&tag.name, tag.kind) {
            (&local_name!("template"), TagKind::StartTag) => templates += 1,
            (&local_name!("template"), TagKind::EndTag) => templates = templates.saturating_sub(1),
            (name, kind) if templates == 0 => {
                visit(&Tag { kind, name: name.clone(), attributes: tokenizer.attributes_of(&tag).collect() });
            }
            _ => {}
        }
        tokenizer.attributes.clear();
        // A title that closes itself is SVG's.
        let has_content = tag.kind == TagKind::StartTag && !(tag.self_closing && tag.name == local_name!("title"));
        if let Some(raw) = raw_content(&tag.name).filter(|_| has_content) {
            tokenizer.raw_text(raw, &tag.name);
        }
    }
}

pub fn attribute<'a>(tag: &Tag<'a>, name: &str) -> Option<&'a str> {
    tag.attributes.iter().find(|(other, _)| &***other == name).map(|(_, value)| *value)
}
