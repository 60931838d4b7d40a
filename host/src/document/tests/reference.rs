//! What html5ever makes of a page on its own, and what we make of it, in forms that can be compared.

use std::cell::RefCell;
use std::collections::BTreeMap;

use html5ever::interface::TreeSink;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{self as theirs, Doctype, TagKind, TokenSink, TokenSinkResult, TokenizerOpts};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts};
use scraper::{Html, HtmlTreeSink, Node};
use serde_json::{Map, Value, json};

use super::*;
use crate::document::html::raw_content;
use crate::document::html::tokenizer::{self, Raw, Token, Tokenizer};
use crate::document::tree::Role;

/// Tokens as html5lib-tests writes them.
#[derive(Default)]
struct Tokens(Vec<Value>);

impl Tokens {
    fn text(&mut self, text: &str) {
        match self.0.last_mut().and_then(Value::as_array_mut).map(Vec::as_mut_slice) {
            Some([kind, Value::String(earlier)]) if kind == "Character" => earlier.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push(json!(["Character", text])),
        }
    }

    fn tag<'a>(&mut self, kind: TagKind, name: &str, closes: bool, all: impl Iterator<Item = (&'a str, &'a str)>) {
        let attributes: Map<_, _> = all.map(|(name, value)| (name.into(), value.into())).collect();
        self.0.push(match kind {
            TagKind::StartTag if closes => json!(["StartTag", name, attributes, true]),
            TagKind::StartTag => json!(["StartTag", name, attributes]),
            TagKind::EndTag => json!(["EndTag", name]),
        });
    }

    fn doctype(&mut self, Doctype { name, public_id, system_id, force_quirks }: Doctype) {
        self.0.push(json!(["DOCTYPE", name.as_deref(), public_id.as_deref(), system_id.as_deref(), !force_quirks]));
    }
}

/// `start` is the raw text that the source starts in, and `switches` whether a start tag can begin some.
pub fn tokens(source: &str, start: Option<(Raw, &str)>, is_foreign: bool, switches: bool) -> Vec<Value> {
    let (source, allowance) = (tokenizer::prepare(source), ample());
    let (mut tokenizer, mut tokens) = (Tokenizer::new(&source, &allowance), Tokens::default());
    if let Some((raw, name)) = start {
        tokens.text(&tokenizer.raw_text(raw, name));
    }
    loop {
        match tokenizer.next(|| is_foreign) {
            Token::Tag(tag) => {
                let attributes = tokenizer.attributes_of(&tag).map(|(name, value)| (&**name, value));
                tokens.tag(tag.kind, &tag.name, tag.self_closing, attributes);
                if let Some(raw) = raw_content(&tag.name).filter(|_| switches && tag.kind == TagKind::StartTag) {
                    tokens.text(&tokenizer.raw_text(raw, &tag.name));
                }
            }
            Token::Text(text) | Token::UncleanText(text) => tokens.text(&text),
            Token::Comment(text) => tokens.0.push(json!(["Comment", tokenizer.strings.get(&text)])),
            Token::Doctype(doctype) => tokens.doctype(*doctype),
            Token::End => return tokens.0,
        }
    }
}

struct Listener<F, G>(RefCell<F>, G);

impl<H, F: FnMut(theirs::Token) -> TokenSinkResult<H>, G: Fn() -> bool> TokenSink for Listener<F, G> {
    type Handle = H;

    fn process_token(&self, token: theirs::Token, _line: u64) -> TokenSinkResult<H> {
        // After an error, the tree builder would forget to drop the newline that follows a `<pre>`.
        if let theirs::ParseError(_) = token { TokenSinkResult::Continue } else { self.0.borrow_mut()(token) }
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.1()
    }
}

fn listen<H>(source: &str, is_foreign: impl Fn() -> bool, hear: impl FnMut(theirs::Token) -> TokenSinkResult<H>) {
    let options = TokenizerOpts { discard_bom: false, ..Default::default() };
    let tokenizer = theirs::Tokenizer::new(Listener(hear.into(), is_foreign), options);
    let input = theirs::BufferQueue::default();
    input.push_back(source.into());
    while !matches!(tokenizer.feed(&input), html5ever::TokenizerResult::Done) {}
    tokenizer.end();
}

pub fn reference_tokens(source: &str, is_foreign: bool) -> Vec<Value> {
    let mut tokens = Tokens::default();
    let hear = |token| {
        match token {
            theirs::TagToken(tag) => {
                let attributes = tag.attrs.iter().map(|attribute| (&*attribute.name.local, &*attribute.value));
                tokens.tag(tag.kind, &tag.name, tag.self_closing, attributes);
                return match raw_content(&tag.name).filter(|_| tag.kind == TagKind::StartTag) {
                    Some(Raw::Escapable) => TokenSinkResult::RawData(RawKind::Rcdata),
                    Some(Raw::Text) => TokenSinkResult::RawData(RawKind::Rawtext),
                    Some(Raw::Script) => TokenSinkResult::RawData(RawKind::ScriptData),
                    Some(Raw::Plain) => TokenSinkResult::Plaintext,
                    None => TokenSinkResult::Continue,
                };
            }
            theirs::CharacterTokens(text) => tokens.text(&text),
            theirs::NullCharacterToken => tokens.text("\0"),
            theirs::CommentToken(text) => tokens.0.push(json!(["Comment", &*text])),
            theirs::DoctypeToken(doctype) => tokens.doctype(doctype),
            theirs::EOFToken | theirs::ParseError(_) => {}
        }
        TokenSinkResult::<()>::Continue
    };
    listen(source, || is_foreign, hear);
    tokens.0
}

pub fn reference(source: &str) -> Html {
    let options = TreeBuilderOpts { scripting_enabled: false, ..Default::default() };
    let builder = TreeBuilder::new(HtmlTreeSink::new(Html::new_document()), options);
    let is_foreign = || builder.adjusted_current_node_present_but_not_in_html_namespace();
    listen(source, is_foreign, |token| builder.process_token(token, 1));
    builder.sink.finish()
}

/// Each node's depth and content, in document order.
pub fn outline(source: &str) -> Vec<(usize, String)> {
    let tree = html::parse(source, &ample()).unwrap();
    let describe = |id| match tree[id].role {
        Role::Text => format!("text {}", tree.text(id)),
        Role::Comment => format!("comment {}", tree.text(id)),
        _ => {
            let attributes = tree.attributes(id).iter().map(|each| (each.name.to_string(), tree.value(each)));
            describe_element(&tree[id].name, attributes)
        }
    };
    (1..tree[Tree::ROOT].end).map(|id| (tree.lineage(id).count(), describe(id))).collect()
}

pub fn reference_outline(source: &str) -> Vec<(usize, String)> {
    let (page, mut outline) = (reference(source), Vec::<(usize, String)>::new());
    // scraper can leave a moved node with its old parent, so depths are counted on the way down.
    let mut stack = vec![(page.tree.root(), 0)];
    while let Some((node, depth)) = stack.pop() {
        let below = depth + usize::from(!node.value().is_fragment());
        stack.extend(node.children().rev().map(|child| (child, below)));
        let description = match node.value() {
            Node::Text(text) if node.prev_sibling().is_some_and(|before| before.value().is_text()) => {
                outline.last_mut().unwrap().1.push_str(text);
                continue;
            }
            Node::Text(text) => format!("text {}", &**text),
            Node::Comment(text) => format!("comment {}", &**text),
            Node::Element(element) => {
                let attributes = element.attrs.iter().map(|(name, value)| match name.prefix.as_deref() {
                    None | Some("") => (name.local.to_ascii_lowercase().to_string(), &**value),
                    Some(prefix) => (format!("{prefix}:{}", &*name.local), &**value),
                });
                describe_element(&element.name().to_ascii_lowercase(), attributes)
            }
            _ => continue,
        };
        outline.push((depth, description));
    }
    outline
}

fn describe_element<'a>(name: &str, attributes: impl Iterator<Item = (String, &'a str)>) -> String {
    format!("{name} {:?}", attributes.collect::<BTreeMap<_, _>>())
}
