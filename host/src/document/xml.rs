//! Parses XML leniently: whatever is malformed is kept as text or closed for it, and never ends the parse.
//! Entities that a DTD declares are neither expanded nor fetched.

use std::borrow::Cow;

use foldhash::HashSet;
use html5ever::LocalName;
use quick_xml::Reader;
use quick_xml::events::{BytesRef, BytesStart, Event};

use super::tree::{Attribute, MAX_DEPTH, MAX_NODES, Role, Tree, TreeWriter};
use super::{Allowance, Error, entities};

/// No entity that we know has a longer name.
const MAX_ENTITY: usize = 32;

pub fn parse(text: &str, allowance: &Allowance) -> Result<Tree, Error> {
    let text =
        if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { Cow::from(text) };
    let mut builder = Builder::new(allowance);
    let mut rest = &*text;
    while !rest.is_empty() {
        rest = builder.read(rest)?;
    }
    builder.close_down_to(0);
    Ok(builder.writer.finish())
}

struct Builder<'a> {
    writer: TreeWriter,
    /// The elements that the text has opened, outermost first.
    open: Vec<LocalName>,
    /// How many are open in the tree, where those past the deepest level are siblings.
    depth: usize,
    has_declaration: bool,
    allowance: &'a Allowance,
}

impl<'a> Builder<'a> {
    fn new(allowance: &'a Allowance) -> Self {
        Self { writer: TreeWriter::for_xml(), open: Vec::new(), depth: 0, has_declaration: false, allowance }
    }

    /// Reads up to the first fault, which stops a reader for good, and returns what follows it.
    fn read<'t>(&mut self, text: &'t str) -> Result<&'t str, Error> {
        let mut reader = Reader::from_str(text);
        let config = reader.config_mut();
        (config.allow_dangling_amp, config.allow_unmatched_ends, config.check_end_names) = (true, true, false);
        loop {
            if self.writer.size() > MAX_NODES {
                return Err(Error::TooLarge { limit: MAX_NODES, unit: "nodes and attributes" });
            }
            let rest = &text[text.floor_char_boundary(text.len() - reader.get_ref().len())..];
            if let Some(after) = rest.strip_prefix('<')
                && !after.starts_with(|next: char| next.is_alphabetic() || "_:/!?".contains(next))
            {
                self.allowance.step(1)?;
                self.text("<");
                return Ok(after);
            }
            let event = reader.read_event();
            self.allowance.scan(rest.len() - reader.get_ref().len())?;
            match event {
                Ok(Event::Start(tag) | Event::Empty(tag)) if runs_on(&tag) => return self.recover(rest),
                Ok(Event::Start(tag)) => self.start(&tag)?,
                Ok(Event::Empty(tag)) => self.empty(&tag)?,
                Ok(Event::End(tag)) => self.end(tag.name().0),
                Ok(Event::Text(text)) => self.text(&text),
                Ok(Event::CData(text)) => self.text(&text),
                Ok(Event::GeneralRef(name)) => self.text(&entity(&name).unwrap_or_else(|| format!("&{};", &*name))),
                Ok(Event::Comment(text)) => self.writer.comment(&text),
                Ok(Event::PI(it)) => self.writer.instruction(it.target().into(), it.content().trim_ascii_start()),
                // What comes ahead of the declaration is a server's noise, such as a PHP warning.
                Ok(Event::Decl(_)) if !self.has_declaration && self.open.is_empty() => {
                    *self = Self { has_declaration: true, ..Self::new(self.allowance) };
                }
                Ok(Event::Decl(_) | Event::DocType(_)) => {}
                Ok(Event::Eof) => return Ok(""),
                Err(_) => return self.recover(rest),
            }
        }
    }

    /// Makes the best of the broken markup that `rest` starts with, and returns what follows it.
    fn recover<'t>(&mut self, rest: &'t str) -> Result<&'t str, Error> {
        self.allowance.check()?;
        if let Some(text) = rest.strip_prefix("<![CDATA[") {
            self.text(text);
            return Ok("");
        }
        let inside = &rest[rest.ceil_char_boundary(1)..];
        let Some(end) = inside.find(['<', '>']) else { return Ok("") };
        let (content, after) = inside.split_at(end);
        let Some(after) = after.strip_prefix('>') else {
            self.text(&rest[..rest.len() - after.len()]);
            return Ok(after);
        };
        if !content.starts_with(['/', '!', '?']) {
            let body = content.trim_end_matches('/');
            let tag = BytesStart::from_content(body, body.find([' ', '\t', '\n']).unwrap_or(body.len()));
            if body.len() < content.len() { self.empty(&tag)? } else { self.start(&tag)? }
        }
        Ok(after)
    }

    fn start(&mut self, tag: &BytesStart) -> Result<(), Error> {
        let (mut attributes, mut seen) = (Vec::new(), HashSet::default());
        for attribute in tag.html_attributes().with_checks(false).flatten() {
            self.allowance.step(1)?;
            if self.writer.size() + attributes.len() <= MAX_NODES && seen.insert(attribute.key.0) {
                let value = self.writer.add_string(&attribute_value(&attribute.value));
                attributes.push(Attribute { name: attribute.key.0.into(), value });
            }
        }
        if self.depth == MAX_DEPTH {
            self.writer.close();
            self.depth -= 1;
        }
        let (name, attributes) = (LocalName::from(tag.name().0), self.writer.add_attributes(attributes));
        self.writer.open(Role::Element, name.clone(), attributes);
        self.open.push(name);
        self.depth += 1;
        Ok(())
    }

    fn empty(&mut self, tag: &BytesStart) -> Result<(), Error> {
        self.start(tag)?;
        self.close_down_to(self.open.len() - 1);
        Ok(())
    }

    /// An end tag also closes what was left open inside its element. One that matches nothing is dropped.
    fn end(&mut self, name: &str) {
        let inside = self.open.iter().rev().take(MAX_DEPTH).position(|open| **open == *name);
        self.allowance.count(inside.unwrap_or(self.depth));
        if let Some(inside) = inside {
            self.close_down_to(self.open.len() - 1 - inside);
        }
    }

    fn close_down_to(&mut self, count: usize) {
        self.open.truncate(count);
        while self.depth > count.min(MAX_DEPTH - 1) {
            self.writer.close();
            self.depth -= 1;
        }
    }

    fn text(&mut self, text: &str) {
        if self.depth > 0 && !text.is_empty() {
            self.writer.text(text);
        }
    }
}

/// Whether a missing quote or `>` has made the reader take later markup for part of this tag.
fn runs_on(tag: &BytesStart) -> bool {
    tag.contains('<') && (tag.name().0.contains('<') || tag.attributes().with_checks(false).any(|each| each.is_err()))
}

/// What `&name;` stands for. Feeds use HTML's names without declaring them.
fn entity(name: &str) -> Option<String> {
    if name.starts_with('#') {
        return BytesRef::new(name).resolve_char_ref().ok()?.map(String::from);
    }
    entities::named(&format!("{name};"))
}

fn attribute_value(raw: &str) -> Cow<'_, str> {
    if !raw.contains(['&', '\t', '\n']) {
        return raw.into();
    }
    let spaced = raw.replace(['\t', '\n'], " ");
    let mut pieces = spaced.split('&');
    let mut value = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let named = piece.split_once(';').filter(|(name, _)| name.len() <= MAX_ENTITY);
        match named.and_then(|(name, after)| Some((entity(name)?, after))) {
            Some((character, after)) => value.extend([&character, after]),
            None => value.extend(["&", piece]),
        }
    }
    value.into()
}
