//! Runs a query's steps, each on what the last one found. A step may read a match as text, as JSON or as HTML.

use std::borrow::Cow;
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::json::{self, Json, JsonPath, Type, ValueId};
use super::query::Language;
use super::tree::{Role, Tree};
use super::{Allowance, Document, Error, Kind, Match, Place, Query, entities, kind, pattern};

type Variables = Map<String, Value>;

/// What has been parsed out of a document's matches, so that each is parsed once.
#[derive(Default)]
pub(super) struct Embedded {
    json: RefCell<HashMap<Place, Option<Shared<Json>>>>,
    html: RefCell<HashMap<Place, Shared<Document>>>,
}

impl Document {
    /// The first `limit` matches of `query` under `root`.
    pub fn select(
        &self,
        root: &Match,
        query: &Query,
        limit: usize,
        allowance: &Allowance,
    ) -> Result<Vec<Match>, Error> {
        self.select_with(root, query, &Map::new(), limit, allowance)
    }

    /// `select`, with values for an XPath's `$names`.
    pub fn select_with(
        &self,
        root: &Match,
        query: &Query,
        variables: &Variables,
        limit: usize,
        allowance: &Allowance,
    ) -> Result<Vec<Match>, Error> {
        let mut found = Vec::new();
        for (at, step) in query.steps().iter().enumerate() {
            let limit = if at + 1 == query.steps().len() { limit } else { usize::MAX };
            if at == 0 {
                found = self.step(root, step, variables, limit, allowance)?;
                continue;
            }
            for root in std::mem::take(&mut found) {
                if found.len() < limit {
                    allowance.step(1)?;
                    found.extend(self.step(&root, step, variables, limit - found.len(), allowance)?);
                }
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    fn step(
        &self,
        root: &Match,
        step: &Language,
        variables: &Variables,
        limit: usize,
        allowance: &Allowance,
    ) -> Result<Vec<Match>, Error> {
        let within = |inner: &Shared<Document>, root: &Match| {
            let found = inner.step(root, step, variables, limit, allowance)?;
            allowance.charge(found.len() * size_of::<Match>())?;
            let keep = |found: Match| match found.0 {
                Place::Node(_) | Place::Attribute(..) => Match(Place::Within(inner.clone(), found.into())),
                _ => found,
            };
            Ok(found.into_iter().map(keep).collect())
        };
        let is_text = |node| Ok::<_, Error>(matches!(self.tree(allowance)?[node].role, Role::Text | Role::Comment));
        match (step, &root.0) {
            (_, Place::Within(inner, root)) => within(inner, root),
            (Language::Regex(regex), _) => self.search(root, regex, limit, allowance),
            (Language::Json(path), _) => self.select_json(root, path, limit, allowance),
            (_, Place::Page) if !self.has_markup() => Ok(Vec::new()),
            (_, Place::Json(json, id)) if json.type_of(*id) != Type::String => Ok(Vec::new()),
            (Language::XPath(xpath), root @ (Place::Page | Place::Node(_) | Place::Attribute(..))) => {
                xpath.select(self.tree(allowance)?, root, variables, limit, allowance)
            }
            (Language::Css(css), Place::Page) => css.select(self.tree(allowance)?, Tree::ROOT, limit, allowance),
            (Language::Css(css), &Place::Node(node)) if !is_text(node)? => {
                css.select(self.tree(allowance)?, node, limit, allowance)
            }
            _ => within(&self.html_in(root, allowance)?, &Match::PAGE),
        }
    }

    fn search(&self, root: &Match, regex: &str, limit: usize, allowance: &Allowance) -> Result<Vec<Match>, Error> {
        let (text, is_markup) = match root.0 {
            Place::Page if self.syntax() == Kind::Binary => return Ok(Vec::new()),
            Place::Page => (self.text().into(), matches!(self.syntax(), Kind::Html | Kind::Xml)),
            Place::Node(node) => {
                (allowance.briefly(|| self.markup(root, allowance))?, self.tree(allowance)?[node].role != Role::Text)
            }
            _ => (self.raw_text(root, allowance)?, false),
        };
        let mut found = Vec::new();
        pattern::extract(&text, regex, allowance, |piece| {
            allowance.charge(size_of::<Match>() + piece.len())?;
            let piece = if is_markup { entities::replace(piece).into() } else { piece.into() };
            found.push(Match(Place::Computed(piece)));
            Ok(found.len() < limit)
        })?;
        Ok(found)
    }

    fn select_json(
        &self,
        root: &Match,
        path: &JsonPath,
        limit: usize,
        allowance: &Allowance,
    ) -> Result<Vec<Match>, Error> {
        let (json, start) = match &root.0 {
            // A string has nothing under it, unless it is JSON in its turn.
            Place::Json(json, id) if path.is_root() || json.type_of(*id) != Type::String => (json.clone(), *id),
            _ => match self.json_in(root, allowance)? {
                Some(json) => (json.clone(), json.root()),
                None => return Ok(Vec::new()),
            },
        };
        let found = path.select(&json, start, limit, allowance)?;
        allowance.charge(found.len() * size_of::<Match>())?;
        Ok(found.into_iter().map(|id: ValueId| Match(Place::Json(json.clone(), id))).collect())
    }

    fn json_in(&self, of: &Match, allowance: &Allowance) -> Result<Option<Shared<Json>>, Error> {
        remembered(&self.embedded.json, of, allowance, || {
            let json = match of.0 {
                Place::Page if matches!(self.syntax(), Kind::Binary | Kind::Xml) => None,
                Place::Page => json::in_body(self.text(), self.syntax() == Kind::Json, allowance)?,
                _ => json::in_text(&self.raw_text(of, allowance)?, allowance)?,
            };
            Ok(json.map(|json| Shared(json.into())))
        })
    }

    fn html_in(&self, of: &Match, allowance: &Allowance) -> Result<Shared<Document>, Error> {
        remembered(&self.embedded.html, of, allowance, || {
            let text = self.raw_text(of, allowance)?.into_owned();
            allowance.charge(size_of::<Document>() + self.url.as_str().len() + text.len())?;
            let inner = Document {
                kind: kind::Kinds { kind: Kind::Html, syntax: Kind::Html }.into(),
                base: Some(self.base(allowance)?.clone()).into(),
                ..Document::new(self.url.clone(), Some(b"text/html; charset=utf-8"), text.into())
            };
            allowance.charge(inner.tree(allowance)?.weight())?;
            Ok(Shared(inner.into()))
        })
    }

    /// A match's text with its whitespace, and an element's with its scripts.
    fn raw_text<'a>(&'a self, of: &'a Match, allowance: &Allowance) -> Result<Cow<'a, str>, Error> {
        match of.0 {
            Place::Node(node) => Ok(self.tree(allowance)?.text(node).into()),
            _ => allowance.briefly(|| self.markup(of, allowance)),
        }
    }
}

fn remembered<T: Clone>(
    known: &RefCell<HashMap<Place, T>>,
    of: &Match,
    allowance: &Allowance,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    let length = if let Place::Computed(text) = &of.0 { text.len() } else { 0 };
    allowance.scan(length)?;
    if let Some(known) = known.borrow().get(&of.0) {
        return Ok(known.clone());
    }
    allowance.charge(size_of::<(Place, T)>() + length)?;
    make().inspect(|made| drop(known.borrow_mut().insert(of.0.clone(), made.clone())))
}

/// Something that matches point into. It equals only itself.
pub(super) struct Shared<T>(Rc<T>);

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Shared<T> {}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}

impl<T> std::fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:p}", self.0)
    }
}
