//! Markup that is nested too deep. Its elements become siblings, each with its own text, as in a browser.
//! The tree builder never sees them, since its work for each tag grows with the depth.

use std::collections::HashMap;

use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{StartTag, Tag, Token, TokenSinkResult};
use html5ever::{LocalName, QualName, local_name, ns};

use super::draft::{Content, Draft, Handle};
use super::{is_raw_text, is_void};

pub struct Overflow {
    /// The deepest element that the tree builder knows, and its depth.
    pub holder: Handle,
    pub depth: usize,
    open: Vec<Handle>,
    open_by_name: HashMap<LocalName, usize>,
}

impl Overflow {
    pub fn new(holder: Handle, depth: usize) -> Self {
        Self { holder, depth, open: Vec::new(), open_by_name: HashMap::new() }
    }

    /// Gives the token back if it may end the holder.
    pub fn absorb(&mut self, token: Token, draft: &mut Draft) -> Result<TokenSinkResult<Handle>, Token> {
        match token {
            Token::TagToken(tag) if tag.kind == StartTag => return Ok(self.start(tag, draft)),
            Token::TagToken(tag) if self.open_by_name.get(&tag.name).is_some_and(|open| *open > 0) => {
                self.end(&tag.name, draft);
            }
            Token::TagToken(_) | Token::EOFToken => return Err(token),
            Token::CharacterTokens(text) => {
                // Text in an element that has a later sibling by now would be out of order.
                let parent = self.open.last().copied().filter(|element| draft.is_last_child(*element));
                draft.insert_text(parent.unwrap_or(self.holder), None, text);
            }
            Token::CommentToken(text) => {
                let comment = draft.create(Content::Comment(text));
                draft.insert(self.holder, None, comment);
            }
            Token::DoctypeToken(_) | Token::NullCharacterToken | Token::ParseError(_) => {}
        }
        Ok(TokenSinkResult::Continue)
    }

    fn start(&mut self, Tag { name, attrs, .. }: Tag, draft: &mut Draft) -> TokenSinkResult<Handle> {
        let element = draft.create_element(QualName::new(None, ns!(html), name.clone()), attrs);
        draft.insert(self.holder, None, element);
        if !is_void(&name) {
            self.open.push(element);
            *self.open_by_name.entry(name.clone()).or_default() += 1;
        }
        match name {
            local_name!("script") => TokenSinkResult::RawData(RawKind::ScriptData),
            local_name!("title") | local_name!("textarea") => TokenSinkResult::RawData(RawKind::Rcdata),
            local_name!("plaintext") => TokenSinkResult::Plaintext,
            _ if is_raw_text(&name) => TokenSinkResult::RawData(RawKind::Rawtext),
            _ => TokenSinkResult::Continue,
        }
    }

    fn end(&mut self, name: &LocalName, draft: &Draft) {
        while let Some(element) = self.open.pop() {
            let ended = &draft.element(element).name;
            self.open_by_name.entry(ended.clone()).and_modify(|open| *open -= 1);
            if ended == name {
                break;
            }
        }
    }
}
