//! Gets a tag's attributes to its element without taking them through the tree builder, which would copy each one.
//!
//! The builder does compare formatting elements by their attributes, and reopens them with the same ones. So their
//! tags carry one attribute that stands in for all: a hash of them, called their likeness.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use html5ever::tokenizer::StartTag;
use html5ever::{Attribute, LocalName, QualName, local_name, ns};

use super::tokenizer::{Tag, Tokenizer};
use crate::document::tree::Span;

/// In ASCII, and short enough for a tendril to hold inline.
type Likeness = [u8; 8];

#[derive(Default)]
pub struct Handover {
    /// The start tag that the builder is working on.
    name: Option<LocalName>,
    likeness: Option<Likeness>,
    /// That tag's attributes, or the text of the comment that it is working on.
    pub span: Span,
    hasher: RandomState,
    /// Few pages reopen an element, so likenesses are only listed until one is looked up.
    listed: Vec<(Likeness, Span)>,
    indexed: HashMap<Likeness, Span>,
    /// How many attributes reopened elements have.
    pub copies: usize,
}

impl Handover {
    /// Gives the attributes that the builder should see.
    #[inline]
    pub fn begin(&mut self, tag: &Tag, tokenizer: &Tokenizer) -> Vec<Attribute> {
        debug_assert_eq!(tag.kind, StartTag);
        (self.name, self.span) = (Some(tag.name.clone()), tag.attributes.clone());
        match tag.name {
            _ if tag.attributes.is_empty() => Vec::new(),
            local_name!("input") | local_name!("annotation-xml") => inspected(tag, tokenizer).collect(),
            local_name!("font") => inspected(tag, tokenizer).chain([self.stand_in(tag, tokenizer)]).collect(),
            local_name!("a")
            | local_name!("b")
            | local_name!("big")
            | local_name!("code")
            | local_name!("em")
            | local_name!("i")
            | local_name!("nobr")
            | local_name!("s")
            | local_name!("small")
            | local_name!("strike")
            | local_name!("strong")
            | local_name!("tt")
            | local_name!("u") => vec![self.stand_in(tag, tokenizer)],
            _ => Vec::new(),
        }
    }

    #[inline]
    pub fn end(&mut self) {
        (self.name, self.likeness) = (None, None);
    }

    /// The attributes of an element that the builder is making, or `None` if it is one that no tag asked for.
    #[inline]
    pub fn attributes(&mut self, name: &QualName, seen: &[Attribute]) -> Option<Span> {
        let stand_in = seen.last().filter(|attribute| attribute.name.local == local_name!(""));
        let likeness = stand_in.and_then(|attribute| attribute.value.as_bytes().first_chunk().copied());
        // The builder renames `<image>` and some of SVG's elements, and never makes up one of those.
        let is_named =
            self.name.as_ref() == Some(&name.local) || name.ns != ns!(html) || name.local == local_name!("img");
        if is_named && likeness == self.likeness { Some(self.span.clone()) } else { self.reopened(likeness?) }
    }

    #[cold]
    fn reopened(&mut self, likeness: Likeness) -> Option<Span> {
        self.indexed.extend(self.listed.drain(..));
        self.indexed.get(&likeness).cloned().inspect(|attributes| self.copies += attributes.len())
    }

    #[inline]
    fn stand_in(&mut self, tag: &Tag, tokenizer: &Tokenizer) -> Attribute {
        // A sum, because order makes no difference.
        let hashes = tokenizer.attributes_of(tag).map(|attribute| self.hasher.hash_one(attribute));
        let likeness = (hashes.fold(0, u64::wrapping_add) & u64::from_le_bytes([0x7F; 8])).to_le_bytes();
        self.likeness = Some(likeness);
        self.listed.push((likeness, tag.attributes.clone()));
        // SAFETY: the mask leaves only ASCII.
        attribute(local_name!(""), unsafe { str::from_utf8_unchecked(&likeness) })
    }
}

/// The attributes that decide where an element goes, or how its content is parsed.
fn inspected(tag: &Tag, tokenizer: &Tokenizer) -> impl Iterator<Item = Attribute> {
    tokenizer.attributes_of(tag).filter_map(|(name, value)| match *name {
        local_name!("type") | local_name!("encoding") => Some(attribute(name.clone(), value)),
        local_name!("color") | local_name!("face") | local_name!("size") => Some(attribute(name.clone(), "")),
        _ => None,
    })
}

#[inline]
fn attribute(name: LocalName, value: &str) -> Attribute {
    Attribute { name: QualName::new(None, ns!(), name), value: value.into() }
}
