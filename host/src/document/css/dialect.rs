//! The selectors that queries may use, as the `selectors` crate wants to be told.

use std::fmt;

use cssparser::{ParseError, Parser, ToCss, match_ignore_ascii_case};
use html5ever::LocalName;
use precomputed_hash::PrecomputedHash;
use selectors::parser::{Combinator, Component, ParseRelative, Selector, SelectorParseErrorKind};
use selectors::{SelectorImpl, SelectorList};

use super::state::State;
use crate::document::tree::Tree;

/// The name of `PseudoClass::UnderRoot`, which the parser adds to queries.
pub const UNDER_ROOT: &str = "-silkpen-under-root";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dialect;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name(pub LocalName);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text(Box<str>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PseudoClass {
    State(State),
    Language(Box<str>),
    Contains(Box<str>),
    /// The crate's own `:has()` recurses on the page's depth, keeps 4 KB for each element, and doesn't nest.
    Has(Vec<Pattern>),
    /// The element that the query runs under, or one inside it.
    UnderRoot,
}

/// `::text` and `::attr()` are taken off before the crate sees a selector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoPseudoElement {}

/// A name in a query. HTML's names are all in lower case, and XML's are as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CasedName {
    html: LocalName,
    xml: LocalName,
}

impl CasedName {
    pub fn new(name: &str) -> Self {
        Self { html: name.to_ascii_lowercase().into(), xml: name.into() }
    }

    #[inline]
    pub fn within(&self, tree: &Tree) -> &LocalName {
        if tree.is_xml() { &self.xml } else { &self.html }
    }
}

/// A selector, and what is known of it ahead of matching.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub selector: Selector<Dialect>,
    /// The tag name that every match has.
    pub name: Option<CasedName>,
    /// Where the leftmost compound starts, counted from the right.
    pub leftmost: usize,
    /// Among how many later siblings of the leftmost compound's element a match can lie.
    pub siblings: usize,
}

impl Pattern {
    pub fn new(selector: Selector<Dialect>) -> Self {
        let name = selector.iter().find_map(|component| match component {
            Component::LocalName(name) => Some(CasedName::new(&name.name.0)),
            _ => None,
        });
        let (mut leftmost, mut siblings) = (0, 0_usize);
        for (at, component) in selector.iter_raw_match_order().enumerate() {
            if let Component::Combinator(combinator) = component {
                leftmost = at + 1;
                siblings = match combinator {
                    Combinator::NextSibling => siblings.saturating_add(1),
                    Combinator::LaterSibling => usize::MAX,
                    _ => 0,
                };
            }
        }
        Self { selector, name, leftmost, siblings }
    }
}

impl SelectorImpl for Dialect {
    type ExtraMatchingData<'a> = ();
    type AttrValue = Text;
    type Identifier = Text;
    type LocalName = Name;
    type NamespaceUrl = Name;
    type NamespacePrefix = Name;
    type BorrowedNamespaceUrl = Name;
    type BorrowedLocalName = Name;
    type NonTSPseudoClass = PseudoClass;
    type PseudoElement = NoPseudoElement;
}

impl<'i> selectors::Parser<'i> for Dialect {
    type Impl = Dialect;
    type Error = SelectorParseErrorKind;

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn allow_forgiving_selectors(&self) -> bool {
        false
    }

    fn parse_non_ts_pseudo_class(&self, name: &str) -> Result<PseudoClass, ParseError<Self::Error>> {
        if name == UNDER_ROOT {
            return Ok(PseudoClass::UnderRoot);
        }
        match_ignore_ascii_case! { name,
            "checked" => Ok(PseudoClass::State(State::Checked)),
            "disabled" => Ok(PseudoClass::State(State::Disabled)),
            "enabled" => Ok(PseudoClass::State(State::Enabled)),
            "link" | "any-link" => Ok(PseudoClass::State(State::Link)),
            "active" | "focus" | "hover" | "target" | "visited" => Ok(PseudoClass::State(State::Interactive)),
            _ => Err(ParseError::custom(SelectorParseErrorKind::UnsupportedPseudoClassOrElement)),
        }
    }

    fn parse_non_ts_functional_pseudo_class(
        &self,
        name: &str,
        arguments: &mut Parser<'i>,
        _after_part: bool,
    ) -> Result<PseudoClass, ParseError<Self::Error>> {
        match_ignore_ascii_case! { name,
            "contains" => Ok(PseudoClass::Contains((**arguments.expect_ident_or_string()?).into())),
            "lang" => Ok(PseudoClass::Language((**arguments.expect_ident_or_string()?).into())),
            "has" => {
                let list = SelectorList::parse(self, arguments, ParseRelative::ForHas)?;
                Ok(PseudoClass::Has(list.slice().iter().cloned().map(Pattern::new).collect()))
            },
            _ => Err(ParseError::custom(SelectorParseErrorKind::UnsupportedPseudoClassOrElement)),
        }
    }
}

impl selectors::parser::NonTSPseudoClass for PseudoClass {
    fn is_active_or_hover(&self) -> bool {
        false
    }

    fn is_user_action_state(&self) -> bool {
        false
    }
}

impl selectors::parser::PseudoElement for NoPseudoElement {}

/// The crate writes a selector out only for its `Debug`.
macro_rules! debug_as_css {
    ($($type:ty),*) => {$(
        impl ToCss for $type {
            fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
                write!(out, "{self:?}")
            }
        }
    )*};
}
debug_as_css!(Name, Text, PseudoClass, NoPseudoElement);

impl From<&str> for Name {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl PrecomputedHash for Name {
    fn precomputed_hash(&self) -> u32 {
        self.0.precomputed_hash()
    }
}

impl PrecomputedHash for Text {
    fn precomputed_hash(&self) -> u32 {
        xxhash_rust::xxh3::xxh3_64(self.0.as_bytes()) as u32
    }
}
