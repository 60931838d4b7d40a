//! Stands between the tokenizer and the tree builder, and keeps a page's depth, size and parsing time in bounds.

use std::cell::{Cell, OnceCell};
use std::marker::PhantomData;

use html5ever::interface::{Tracer, TreeSink};
use html5ever::tendril::StrTendril;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{self as theirs, EndTag, StartTag, TagKind, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts};
use html5ever::{Attribute, LocalName, local_name};
use typed_arena::Arena;

use super::draft::Draft;
use super::overflow::Overflow;
use super::raw_content;
use super::sink::{Handle, Record, Sink};
use super::tokenizer::{Raw, Tag, Token, Tokenizer};
use crate::document::tree::{MAX_DEPTH, MAX_NODES, NodeId, Span, Tree, TreeWriter};
use crate::document::{Allowance, Error};

/// Markup takes two bytes or more for each node or attribute. Only the copies that the tree builder makes of
/// unclosed formatting elements can get past one for each byte, and a small page is allowed this many more.
const SPARE_NODES: usize = 200_000;
/// A typical page has a node for about this many bytes, and this many for each byte of its text.
const BYTES_PER_NODE: usize = 16;
const BYTES_PER_TEXT: usize = 2;
/// The tree builder may search its whole stack for one token.
const STEPS_PER_TOKEN: usize = 32;

pub struct Gate<'a> {
    tokenizer: Tokenizer<'a>,
    builder: TreeBuilder<Handle<'a>, Sink<'a>>,
    allowance: &'a Allowance,
    max_size: usize,
    /// Until this many elements exist, the deepest level can't have been reached.
    next_depth_check: usize,
    overflow: Option<Overflow>,
    /// Whether a `<noscript>` of the head is open.
    in_noscript: bool,
}

impl<'a> Gate<'a> {
    pub fn new(source: &'a StrTendril, records: &'a Arena<Record>, allowance: &'a Allowance) -> Self {
        let max_size = (source.len() + SPARE_NODES).min(MAX_NODES);
        let writer = TreeWriter::new((source.len() / BYTES_PER_NODE).min(max_size), source.len() / BYTES_PER_TEXT);
        let options = TreeBuilderOpts { scripting_enabled: false, ..Default::default() };
        Self {
            tokenizer: Tokenizer::new(source, allowance),
            builder: TreeBuilder::new(Sink::new(Draft::new(writer), records), options),
            allowance,
            max_size,
            next_depth_check: MAX_DEPTH - 1,
            overflow: None,
            in_noscript: false,
        }
    }

    pub fn parse(mut self) -> Result<Tree, Error> {
        loop {
            self.admit()?;
            match self.tokenizer.next(|| self.builder.adjusted_current_node_present_but_not_in_html_namespace()) {
                Token::Tag(tag) if tag.kind == StartTag => self.start_tag(tag),
                Token::Tag(tag) => self.end_tag(tag.name),
                Token::Text(text) => self.text(text),
                Token::UncleanText(text) => self.unclean_text(&text)?,
                Token::Comment(text) => self.comment(text),
                Token::Doctype(doctype) => _ = self.build(theirs::DoctypeToken(*doctype)),
                Token::End => break,
            }
        }
        self.build(theirs::EOFToken);
        self.admit()?;
        self.allowance.check()?;
        self.builder.sink.finish().finish(self.tokenizer.attributes, self.tokenizer.strings, self.allowance)
    }

    #[inline(always)]
    fn admit(&mut self) -> Result<(), Error> {
        let Sink { draft, handover, .. } = &mut self.builder.sink;
        if draft.get_mut().nodes() + self.tokenizer.attributes.len() + handover.get_mut().copies > self.max_size {
            return Err(Error::TooLarge { limit: self.max_size, unit: "nodes and attributes" });
        }
        self.allowance.step(STEPS_PER_TOKEN)
    }

    /// Says whether what follows is raw text.
    #[inline(always)]
    fn build(&self, token: theirs::Token) -> Option<Raw> {
        match self.builder.process_token(token, 1) {
            TokenSinkResult::RawData(RawKind::Rcdata) => Some(Raw::Escapable),
            TokenSinkResult::RawData(RawKind::Rawtext) => Some(Raw::Text),
            TokenSinkResult::RawData(_) => Some(Raw::Script),
            TokenSinkResult::Plaintext => Some(Raw::Plain),
            _ => None,
        }
    }

    #[inline(always)]
    fn build_tag(&self, kind: TagKind, name: LocalName, self_closing: bool, attrs: Vec<Attribute>) -> Option<Raw> {
        self.build(theirs::TagToken(theirs::Tag { kind, name, self_closing, attrs, had_duplicate_attributes: false }))
    }

    #[inline(always)]
    fn text(&mut self, text: StrTendril) {
        match &self.overflow {
            None => _ = self.build(theirs::CharacterTokens(text)),
            Some(_) if text.is_empty() => {}
            Some(overflow) => overflow.text(&text, self.builder.sink.draft.get_mut()),
        }
    }

    #[cold]
    fn unclean_text(&mut self, text: &str) -> Result<(), Error> {
        for (at, piece) in text.split('\0').enumerate() {
            self.admit()?;
            if at > 0 && self.overflow.is_none() {
                self.build(theirs::NullCharacterToken);
            }
            self.text(piece.into());
        }
        Ok(())
    }

    fn comment(&mut self, text: Span) {
        if let Some(overflow) = &self.overflow {
            return overflow.comment(text, self.builder.sink.draft.get_mut());
        }
        self.builder.sink.handover.get_mut().span = text;
        self.build(theirs::CommentToken(StrTendril::new()));
    }

    #[inline(always)]
    fn start_tag(&mut self, mut tag: Tag) {
        let name = tag.name.clone();
        if let Some(overflow) = &mut self.overflow {
            overflow.start(tag, self.builder.sink.draft.get_mut());
            return raw_content(&name).map_or((), |raw| self.raw_text(raw, &name));
        }
        let is_disguised = !self.builder.sink.has_body.get() && self.disguise_in_head(&mut tag);
        let elements = self.builder.sink.elements.get();
        let attributes = self.builder.sink.handover.get_mut().begin(&tag, &self.tokenizer);
        let raw = self.build_tag(StartTag, tag.name, tag.self_closing, attributes);
        let sink = &mut self.builder.sink;
        sink.handover.get_mut().end();
        match raw {
            Some(raw) => self.raw_text(raw, &name),
            None if sink.elements.get() == elements => {}
            None if is_disguised => {
                let draft = sink.draft.get_mut();
                draft.rename(draft.newest, name);
                self.in_noscript = true;
            }
            None if sink.elements.get() >= self.next_depth_check => self.check_depth(),
            None => {}
        }
    }

    #[inline(never)]
    fn raw_text(&mut self, raw: Raw, name: &str) {
        let text = self.tokenizer.raw_text(raw, name);
        self.text(text);
    }

    #[inline(always)]
    fn end_tag(&mut self, name: LocalName) {
        if self.overflow.is_some() {
            return self.end_tag_in_overflow(name);
        }
        if self.in_noscript && !self.builder.sink.has_body.get() && matches!(&*name, "noscript" | "head") {
            self.end_noscript();
            if name == local_name!("noscript") {
                return;
            }
        }
        self.build_tag(EndTag, name, false, Vec::new());
    }

    #[cold]
    fn end_tag_in_overflow(&mut self, name: LocalName) {
        let Some(overflow) = &mut self.overflow else { return };
        let (holder, depth) = (overflow.holder, overflow.depth);
        if !overflow.end(&name) {
            self.build_tag(EndTag, name, false, Vec::new());
            if self.depth_of(holder) != Some(depth) {
                self.overflow = None;
            }
        }
    }

    /// By the standard, an `<img>` or a `<p>` in the head's `<noscript>` ends both it and the head. parsel keeps
    /// them inside. A `<template>` may hold anything, so the tree builder is told that this is one.
    fn disguise_in_head(&mut self, tag: &mut Tag) -> bool {
        if self.in_noscript && matches!(tag.name, local_name!("body") | local_name!("frameset")) {
            self.end_noscript();
        }
        let opens_noscript = !self.in_noscript && tag.name == local_name!("noscript");
        if opens_noscript {
            tag.name = local_name!("template");
        }
        opens_noscript
    }

    fn end_noscript(&mut self) {
        self.in_noscript = false;
        self.build_tag(EndTag, local_name!("template"), false, Vec::new());
    }

    #[cold]
    fn check_depth(&mut self) {
        let newest = self.builder.sink.draft.get_mut().newest;
        match self.depth_of(newest) {
            Some(depth) if depth >= MAX_DEPTH - 1 => self.overflow = Some(Overflow::new(newest, depth)),
            Some(depth) => self.next_depth_check = self.builder.sink.elements.get() + MAX_DEPTH - 1 - depth,
            None => {}
        }
    }

    /// Where an element is on the tree builder's stack, which it traces from the bottom, just after the document.
    fn depth_of(&self, element: NodeId) -> Option<usize> {
        let search = Search { handles: PhantomData, wanted: element, seen: Cell::new(0), found: OnceCell::new() };
        self.builder.trace_handles(&search);
        self.allowance.count(search.seen.get());
        search.found.into_inner()
    }
}

struct Search<'a> {
    handles: PhantomData<Handle<'a>>,
    wanted: NodeId,
    seen: Cell<usize>,
    found: OnceCell<usize>,
}

impl<'a> Tracer for Search<'a> {
    type Handle = Handle<'a>;

    fn trace_handle(&self, handle: &Handle) {
        if handle.id == self.wanted {
            self.found.get_or_init(|| self.seen.get());
        }
        self.seen.set(self.seen.get() + 1);
    }
}
