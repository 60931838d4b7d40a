//! Stands between the tokenizer and the tree builder, and keeps a page's depth, size and parsing time in bounds.

use std::cell::{Cell, OnceCell, RefCell};

use html5ever::interface::{Tracer, TreeSink};
use html5ever::local_name;
use html5ever::tokenizer::{EndTag, StartTag, Tag, Token, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts};

use super::draft::{Draft, Handle};
use super::overflow::Overflow;
use super::sink::Sink;
use crate::document::tree::{MAX_DEPTH, MAX_NODES, Tree};
use crate::document::{Allowance, Error};

/// Markup takes two bytes or more for each node or attribute. Only the copies that the tree builder makes of
/// unclosed formatting elements can get past one for each byte, and a small page is allowed this many more.
const SPARE_NODES: usize = 200_000;
/// A typical page has a node for about this many bytes.
const BYTES_PER_NODE: usize = 24;
/// The tree builder may search its whole stack for one token.
const STEPS_PER_TOKEN: usize = 32;

pub struct Gate<'a> {
    builder: TreeBuilder<Handle, Sink>,
    allowance: &'a Allowance,
    max_size: usize,
    failure: OnceCell<Error>,
    /// Until this many elements exist, the deepest level can't have been reached.
    next_depth_check: Cell<usize>,
    overflow: RefCell<Option<Overflow>>,
    /// The `<noscript>` elements of the head, and whether the last is still open.
    noscripts: RefCell<Vec<Handle>>,
    in_noscript: Cell<bool>,
}

impl<'a> Gate<'a> {
    pub fn new(text_length: usize, allowance: &'a Allowance) -> Self {
        let max_size = (text_length + SPARE_NODES).min(MAX_NODES);
        let sink = Sink::new(Draft::new((text_length / BYTES_PER_NODE).min(max_size)));
        Self {
            builder: TreeBuilder::new(sink, TreeBuilderOpts { scripting_enabled: false, ..Default::default() }),
            allowance,
            max_size,
            failure: OnceCell::new(),
            next_depth_check: Cell::new(MAX_DEPTH - 1),
            overflow: RefCell::new(None),
            noscripts: RefCell::default(),
            in_noscript: Cell::new(false),
        }
    }

    /// After a failure the gate drops all tokens, and the tokenizer should stop.
    pub fn check(&self) -> Result<(), Error> {
        self.failure.get().cloned().map_or_else(|| self.allowance.check(), Err)
    }

    pub fn finish(self) -> Result<Tree, Error> {
        self.check()?;
        let mut draft = self.builder.sink.finish();
        for noscript in self.noscripts.into_inner() {
            draft.element_mut(noscript).name = local_name!("noscript");
        }
        draft.finish(self.allowance)
    }

    fn admit(&self) -> Result<(), Error> {
        if self.builder.sink.draft.borrow().size() > self.max_size {
            return Err(Error::TooLarge { limit: self.max_size, unit: "nodes and attributes" });
        }
        self.allowance.step(STEPS_PER_TOKEN)
    }

    fn build(&self, token: Token) -> TokenSinkResult<Handle> {
        self.builder.process_token(token, 1)
    }

    fn tag(&self, tag: Tag) -> TokenSinkResult<Handle> {
        let sink = &self.builder.sink;
        let Some(tag) = (if sink.has_body.get() { Some(tag) } else { self.tag_in_head(tag) }) else {
            return TokenSinkResult::Continue;
        };
        let (opens, elements) = (tag.kind == StartTag, sink.elements.get());
        sink.in_tbody_tag.set(opens && tag.name == local_name!("tbody"));
        // Formatting elements are copied, sorted and compared with their attributes.
        self.allowance.count(tag.attrs.len() * STEPS_PER_TOKEN);
        let result = self.build(Token::TagToken(tag));
        let has_opened = opens && sink.elements.get() > elements && matches!(result, TokenSinkResult::Continue);
        if has_opened && sink.elements.get() >= self.next_depth_check.get() {
            self.check_depth();
        }
        result
    }

    /// By the standard, an `<img>` or a `<p>` in the head's `<noscript>` ends both it and the head. parsel keeps
    /// them inside. A `<template>` may hold anything, so the tree builder is told that this is one.
    fn tag_in_head(&self, tag: Tag) -> Option<Tag> {
        let as_template = |tag| self.build(Token::TagToken(Tag { name: local_name!("template"), ..tag }));
        match (self.in_noscript.get(), tag.kind, &*tag.name) {
            (false, StartTag, "noscript") => {
                let sink = &self.builder.sink;
                let elements = sink.elements.get();
                let _ = as_template(tag);
                // In a frameset the tag is ignored.
                if sink.elements.get() > elements {
                    self.noscripts.borrow_mut().push(sink.newest_element.get());
                    self.in_noscript.set(true);
                }
                None
            }
            (true, EndTag, "noscript" | "head") | (true, StartTag, "body" | "frameset") => {
                self.in_noscript.set(false);
                let _ = as_template(Tag { kind: EndTag, attrs: Vec::new(), ..tag.clone() });
                (tag.name != local_name!("noscript")).then_some(tag)
            }
            _ => Some(tag),
        }
    }

    fn check_depth(&self) {
        let sink = &self.builder.sink;
        let newest = sink.newest_element.get();
        match self.depth_of(newest) {
            Some(depth) if depth >= MAX_DEPTH - 1 => *self.overflow.borrow_mut() = Some(Overflow::new(newest, depth)),
            Some(depth) => self.next_depth_check.set(sink.elements.get() + MAX_DEPTH - 1 - depth),
            None => {}
        }
    }

    /// Where an element is on the tree builder's stack, which it traces from the bottom, just after the document.
    fn depth_of(&self, element: Handle) -> Option<usize> {
        let search = Search { wanted: element, seen: Cell::new(0), found: OnceCell::new() };
        self.builder.trace_handles(&search);
        self.allowance.count(search.seen.get());
        search.found.into_inner()
    }
}

impl TokenSink for Gate<'_> {
    type Handle = Handle;

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<Handle> {
        if self.failure.get().is_some() {
            return TokenSinkResult::Continue;
        }
        if let Err(error) = self.admit() {
            self.failure.get_or_init(|| error);
            return TokenSinkResult::Continue;
        }
        let mut slot = self.overflow.borrow_mut();
        let Some(overflow) = &mut *slot else {
            drop(slot);
            return match token {
                Token::TagToken(tag) => self.tag(tag),
                // The tree builder would forget to drop the newline after a `<pre>`.
                Token::ParseError(_) => TokenSinkResult::Continue,
                token => self.build(token),
            };
        };
        let (holder, depth) = (overflow.holder, overflow.depth);
        let absorbed = overflow.absorb(token, &mut self.builder.sink.draft.borrow_mut());
        absorbed.unwrap_or_else(|token| {
            let result = self.build(token);
            if self.depth_of(holder) != Some(depth) {
                *slot = None;
            }
            result
        })
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

struct Search {
    wanted: Handle,
    seen: Cell<usize>,
    found: OnceCell<usize>,
}

impl Tracer for Search {
    type Handle = Handle;

    fn trace_handle(&self, handle: &Handle) {
        if *handle == self.wanted {
            self.found.get_or_init(|| self.seen.get());
        }
        self.seen.set(self.seen.get() + 1);
    }
}
