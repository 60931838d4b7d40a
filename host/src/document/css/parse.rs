//! Splits a CSS query into its parts, takes Scrapy's `::text` and `::attr()` off each, and has the `selectors`
//! crate parse the rest.

use cssparser::{ParseError, ParseErrorKind, Parser, Token};
use selectors::parser::{Selector, SelectorParseErrorKind};

use super::dialect::{CasedName, Dialect, Pattern, UNDER_ROOT};
use super::{Css, Part, Target};
use crate::document::query::Fault;

/// The parser recurses for each bracket, and the matcher for each combinator too.
const MAX_NESTING: usize = 16;
const MAX_COMBINATORS: usize = 64;

/// A token, and what it encloses if it opens a bracket.
struct Piece<'i> {
    token: Token<'i>,
    start: usize,
    end: usize,
    inside: Vec<Piece<'i>>,
}

impl Piece<'_> {
    fn is_space(&self) -> bool {
        matches!(self.token, Token::WhiteSpace(_))
    }

    fn is_combinator(&self) -> bool {
        self.is_space() || matches!(self.token, Token::Delim('>' | '+' | '~'))
    }
}

impl Css {
    pub(in crate::document) fn parse(source: &str) -> Result<Css, Fault> {
        let pieces = pieces(&mut Parser::new(source), 0)?;
        let mut start = 0;
        let parts = pieces.split(|piece| piece.token == Token::Comma).map(|pieces| {
            let part = part(source, start, trim(pieces));
            start = pieces.last().map_or(start, |last| last.end) + 1;
            part
        });
        Ok(Css { parts: parts.collect::<Result<_, _>>()? })
    }
}

fn pieces<'i>(input: &mut Parser<'i>, nesting: usize) -> Result<Vec<Piece<'i>>, Fault> {
    let mut list = Vec::new();
    loop {
        let start = input.position().byte_index();
        let Ok(token) = input.next_including_whitespace_and_comments().cloned() else { return Ok(list) };
        let mut inside = Vec::new();
        match token {
            Token::Comment(_) => continue,
            Token::Function(_) | Token::ParenthesisBlock | Token::SquareBracketBlock | Token::CurlyBracketBlock => {
                inside = block(input, nesting + 1)?;
            }
            _ => {}
        }
        list.push(Piece { token, start, end: input.position().byte_index(), inside });
    }
}

fn block<'i>(input: &mut Parser<'i>, nesting: usize) -> Result<Vec<Piece<'i>>, Fault> {
    let bracket = input.position().byte_index() - 1;
    if nesting > MAX_NESTING {
        return Err(Fault::new(bracket, format!("brackets are nested more than {MAX_NESTING} deep")));
    }
    let read = input.parse_nested_block(|input| {
        Ok((pieces(input, nesting).map_err(ParseError::<Fault>::custom)?, input.position()))
    });
    match read.map_err(|error| error.kind) {
        Ok((inside, end)) if end != input.position() => Ok(inside),
        Err(ParseErrorKind::Custom(fault)) => Err(fault),
        _ => Err(Fault::new(bracket, "this bracket is never closed")),
    }
}

fn part(source: &str, start: usize, pieces: &[Piece]) -> Result<Part, Fault> {
    let Some(first) = pieces.first() else { return Err(Fault::new(start, "a selector is missing")) };
    if combinators(pieces) > MAX_COMBINATORS {
        return Err(Fault::new(first.start, format!("this selector has more than {MAX_COMBINATORS} combinators")));
    }
    let (mut pieces, target) = split_target(pieces)?;
    let (mut deep, mut implied) = (false, "");
    if !matches!(target, Target::Element) {
        // To parsel `a ::text` is `a *::text`, and both take in the `<a>` itself.
        let stem = match pieces {
            [stem @ .., star] if star.token == Token::Delim('*') => stem,
            _ => pieces,
        };
        match (stem.last(), trim(stem).last()) {
            (Some(space), Some(last)) if space.is_space() && !last.is_combinator() => {
                (pieces, deep) = (trim(stem), true)
            }
            _ if pieces.last().is_none_or(Piece::is_combinator) => implied = "*",
            _ => {}
        }
    }
    let end = pieces.last().map_or(first.start, |last| last.end);
    let mut text = [&source[first.start..end], implied].concat();
    let (mut negations, mut insertions) = (Vec::new(), Vec::new());
    find_negations(pieces, &mut negations);
    // The crate lacks `[a!=b]`. It reads `[a =b]`, which keeps the places of faults, and then `:not([a =b])`.
    for (block, mark) in negations {
        text.replace_range(mark - first.start..=mark - first.start, " ");
        let is_empty = |piece: &Piece| matches!(&piece.token, Token::QuotedString(value) if value.is_empty());
        // To cssselect, `[a!=""]` also asks that the attribute be there.
        let present =
            if block.inside.iter().any(is_empty) { [&source[block.start..mark], "]"].concat() } else { String::new() };
        insertions.extend([(block.start, present + ":not("), (block.end, ")".into())]);
    }
    let mut parsed = selector(&text, first.start, pieces)?;
    // parsel looks for even the leftmost compound only under the element that the query runs on.
    if let Some(combinator) = pieces.iter().find(|piece| piece.is_combinator()) {
        insertions.push((combinator.start, format!(":{UNDER_ROOT}")));
    }
    if !insertions.is_empty() {
        insertions.sort_by_key(|(at, _)| *at);
        for (at, inserted) in insertions.iter().rev() {
            text.insert_str(at - first.start, inserted);
        }
        parsed = selector(&text, first.start, pieces)?;
    }
    Ok(Part { pattern: Pattern::new(parsed), target, deep, names_tbody: names_tbody(pieces) })
}

/// Lists each `[a!=b]`, with the place of its `!`.
fn find_negations<'a, 'i>(pieces: &'a [Piece<'i>], found: &mut Vec<(&'a Piece<'i>, usize)>) {
    for piece in pieces {
        let is_mark = |pair: &&[Piece]| pair[0].token == Token::Delim('!') && pair[1].token == Token::Delim('=');
        match piece.inside.windows(2).find(is_mark) {
            Some(pair) if piece.token == Token::SquareBracketBlock => found.push((piece, pair[0].start)),
            _ => find_negations(&piece.inside, found),
        }
    }
}

fn split_target<'a, 'i>(pieces: &'a [Piece<'i>]) -> Result<(&'a [Piece<'i>], Target), Fault> {
    let Some(at) = pieces.windows(2).position(|pair| pair.iter().all(|piece| piece.token == Token::Colon)) else {
        return Ok((pieces, Target::Element));
    };
    let target = match pieces.get(at + 2) {
        Some(Piece { token: Token::Ident(name), .. }) if name.eq_ignore_ascii_case("text") => Target::Text,
        Some(Piece { token: Token::Function(name), inside, start, .. }) if name.eq_ignore_ascii_case("attr") => {
            let name = attribute_name(trim(inside));
            let name = name.ok_or_else(|| Fault::new(*start, "::attr() takes one name, as in ::attr(href)"))?;
            Target::Attribute(CasedName::new(&name))
        }
        _ => return Err(Fault::new(pieces[at].start, "the only pseudo-elements are ::text and ::attr(name)")),
    };
    match pieces[at + 3..].iter().find(|piece| !piece.is_space()) {
        Some(extra) => Err(Fault::new(extra.start, "nothing can follow ::text or ::attr()")),
        None => Ok((&pieces[..at], target)),
    }
}

fn attribute_name(pieces: &[Piece]) -> Option<String> {
    let name = pieces.iter().map(|piece| match &piece.token {
        Token::Ident(name) | Token::QuotedString(name) => Some(name.to_string()),
        Token::Colon => Some(":".into()),
        _ => None,
    });
    name.collect::<Option<String>>().filter(|name| !name.is_empty())
}

/// Parses `text`, which starts at `offset` in the query and is made of `pieces`.
fn selector(text: &str, offset: usize, pieces: &[Piece]) -> Result<Selector<Dialect>, Fault> {
    use SelectorParseErrorKind as Kind;
    let mut input = Parser::new(text);
    let parsed = Selector::parse(&Dialect, &mut input);
    // The parser's errors have no place, but it stops just ahead of the token at fault or just past it.
    let stop = offset + input.position().byte_index();
    let ahead = pieces.iter().find(|piece| piece.start >= stop && !piece.is_space()).map_or(stop, |piece| piece.start);
    let behind = pieces.iter().rfind(|piece| piece.start < stop);
    let problem = match parsed.map_err(|error| error.kind) {
        Ok(selector) if input.is_exhausted() => return Ok(selector),
        Ok(_) => return Err(Fault::new(ahead, "this can't be part of a CSS selector")),
        Err(ParseErrorKind::Custom(Kind::UnsupportedPseudoClassOrElement)) => {
            "unknown pseudo-class; text and attributes take two colons, as in ::text"
        }
        Err(ParseErrorKind::Custom(Kind::ClassNeedsIdent)) => {
            "expected a class name; for an odd one, write [class~=\"name\"]"
        }
        Err(ParseErrorKind::Custom(Kind::ExpectedNamespace)) => {
            "namespaces are not supported; write a prefix as dc\\:title"
        }
        Err(_) if behind.is_some_and(|piece| piece.token == Token::SquareBracketBlock && piece.end == stop) => {
            "expected [name] or [name=\"value\"], with one of = != ~= |= ^= $= *="
        }
        Err(ParseErrorKind::Custom(Kind::EmptySelector | Kind::DanglingCombinator))
            if behind.is_none_or(Piece::is_combinator) =>
        {
            return Err(Fault::new(ahead, "expected a tag name, *, .class, #id, [attribute] or :pseudo-class"));
        }
        Err(_) if behind.is_some_and(|piece| matches!(piece.token, Token::Function(_))) => {
            "these arguments are not valid"
        }
        Err(_) => "this can't be part of a CSS selector",
    };
    Err(Fault::new(behind.map_or(stop, |piece| piece.start), problem))
}

fn trim<'a, 'i>(pieces: &'a [Piece<'i>]) -> &'a [Piece<'i>] {
    let start = pieces.iter().take_while(|piece| piece.is_space()).count();
    let end = pieces.iter().rposition(|piece| !piece.is_space()).map_or(start, |last| last + 1);
    &pieces[start..end]
}

/// The most combinators that the matcher can be in the middle of at once.
fn combinators(pieces: &[Piece]) -> usize {
    let in_one = |pieces: &[Piece]| {
        let own = pieces.windows(2).filter(|pair| pair[0].is_combinator() && !pair[1].is_combinator()).count();
        own + pieces.iter().map(|piece| combinators(&piece.inside)).max().unwrap_or(0)
    };
    pieces.split(|piece| piece.token == Token::Comma).map(in_one).max().unwrap_or(0)
}

fn names_tbody(pieces: &[Piece]) -> bool {
    pieces.iter().enumerate().any(|(at, piece)| match &piece.token {
        Token::Ident(name) => {
            name.eq_ignore_ascii_case("tbody") && (at == 0 || pieces[at - 1].token != Token::Delim('.'))
        }
        Token::Function(name) => !name.eq_ignore_ascii_case("contains") && names_tbody(&piece.inside),
        _ => false,
    })
}
