//! The regexes of all query languages. A search can't be interrupted, so one that could take too long is refused.

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use super::query::Fault;
use super::{Allowance, Error};

const MAX_LENGTH: usize = 8192;
const MAX_COMPILED_BYTES: usize = 4 << 20;
/// At worst a search tries each part of the regex at each byte of the text, in some nanoseconds.
const MAX_WORK: usize = 1 << 28;
/// A search keeps each group's place for each part.
const MAX_GROUPS: usize = 64;
const MAX_PLACES: usize = 1 << 18;
const MAX_KEPT: usize = 64;
/// A regex that compiles to more than this is large, and fewer of those are kept.
const SMALL_BYTES: usize = 512 << 10;
const MAX_LARGE_KEPT: usize = 8;

struct Pattern {
    source: Box<str>,
    ignores_case: bool,
    regex: Regex,
    /// The most work that a byte of text can take.
    cost: usize,
    is_large: bool,
}

thread_local! {
    /// Compiled regexes are large, so the few in use are kept here and not in every query.
    static RECENT: RefCell<Vec<Rc<Pattern>>> = const { RefCell::new(Vec::new()) };
}

pub fn check(source: &str) -> Result<Hir, Error> {
    parse(source).map_err(|fault| Error::Regex(fault.problem))
}

pub(super) fn parse(source: &str) -> Result<Hir, Fault> {
    if source.len() > MAX_LENGTH {
        return Err(Fault::new(MAX_LENGTH, format!("it is longer than {MAX_LENGTH} bytes")));
    }
    let hir = regex_syntax::parse(&translated(source)).map_err(|error| {
        let (offset, problem) = match error {
            regex_syntax::Error::Parse(error) => (error.span().start.offset, error.kind().to_string()),
            regex_syntax::Error::Translate(error) => (error.span().start.offset, error.kind().to_string()),
            other => (0, other.to_string()),
        };
        let mut origins = pieces(source).flat_map(|(at, piece)| std::iter::repeat_n(at, piece.len()));
        Fault::new(origins.nth(offset).unwrap_or(source.len()), problem)
    })?;
    match hir.properties().explicit_captures_len() {
        groups if groups > MAX_GROUPS => Err(Fault::new(0, format!("it has more than {MAX_GROUPS} groups"))),
        groups if groups.saturating_mul(parts(&hir, <[u8]>::len)) > MAX_PLACES => {
            Err(Fault::new(0, "it repeats too much for its number of groups"))
        }
        _ => Ok(hir),
    }
}

fn translated(source: &str) -> String {
    pieces(source).map(|(_, piece)| piece).collect()
}

/// A regex in pieces, each with its offset. What Python reads in another way than Rust is rewritten, as in `({.*})`.
fn pieces(source: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut at, mut in_class) = (0, false);
    std::iter::from_fn(move || {
        let rest = Some(&source[at..]).filter(|rest| !rest.is_empty())?;
        let same = |length: usize| (rest.ceil_char_boundary(length), &rest[..rest.ceil_char_boundary(length)]);
        let through = |mark: &str| same(rest.find(mark).map_or(1, |end| end + mark.len()));
        let is_count = || {
            let count = rest[1..].trim_start_matches(|next: char| next.is_ascii_digit() || next == ',');
            count.starts_with('}') && count.len() + 1 < rest.len()
        };
        let (length, piece) = match rest.as_bytes() {
            [b'\\', b'<' | b'>', ..] => (2, &rest[1..2]),
            [b'\\', b'Z', ..] => (2, r"\z"),
            [b'\\', b'p' | b'P' | b'x' | b'u', b'{', ..] => through("}"),
            [b'\\', ..] => same(2),
            [b'[', b':', b'a'..=b'z', ..] if in_class && rest.contains(":]") => through(":]"),
            [b'[', ..] if in_class => (1, r"\["),
            [b'&', ..] if in_class => (1, r"\&"),
            [b'~', ..] if in_class => (1, r"\~"),
            [b'[', inside @ ..] => {
                in_class = true;
                let start = usize::from(inside.starts_with(b"^"));
                same(1 + start + usize::from(inside[start..].starts_with(b"]")))
            }
            [b']', ..] => {
                in_class = false;
                same(1)
            }
            [b'{', ..] if in_class || !is_count() => (1, r"\{"),
            [b'{', b',', ..] => (1, "{0"),
            _ => same(1),
        };
        at += length;
        Some((at - length, piece))
    })
}

/// Gives `take` what parsel's `.re()` would, for as long as it asks for more: the group `extract` of the first match,
/// or else each match's groups, or else each match.
pub fn extract(
    text: &str,
    source: &str,
    allowance: &Allowance,
    mut take: impl FnMut(&str) -> Result<bool, Error>,
) -> Result<(), Error> {
    let pattern = compile(source, "", allowance)?;
    let (regex, mut at) = (&pattern.regex, 0);
    let named = regex.capture_names().position(|name| name == Some("extract"));
    let mut groups = regex.capture_locations();
    while at <= text.len() {
        pattern.admit(&text[at..], allowance)?;
        let Some(whole) = regex.captures_read_at(&mut groups, text, at) else { break };
        let group = |number| groups.get(number).map(|(start, end)| &text[start..end]);
        if let Some(number) = named {
            return group(number).map(take).transpose().map(drop);
        }
        for number in usize::from(groups.len() > 1)..groups.len() {
            if !take(group(number).unwrap_or_default())? {
                return Ok(());
            }
        }
        // As in Python, an empty match may come straight after another match.
        at = whole.end();
        if whole.is_empty() {
            at += text[at..].chars().next().map_or(1, char::len_utf8);
        }
    }
    Ok(())
}

pub fn test(text: &str, source: &str, flags: &str, allowance: &Allowance) -> Result<bool, Error> {
    let pattern = compile(source, flags, allowance)?;
    pattern.admit(text, allowance)?;
    Ok(pattern.regex.is_match(text))
}

/// In `template`, `\1` to `\9` stand for groups and `\\` for a backslash.
pub fn replace(text: &str, source: &str, flags: &str, template: &str, allowance: &Allowance) -> Result<String, Error> {
    let pattern = compile(source, flags, allowance)?;
    pattern.admit(text, allowance)?;
    let (mut replaced, mut done) = (String::new(), 0);
    let mut write = |piece: &str| allowance.charge(piece.len()).map(|()| replaced.push_str(piece));
    for groups in pattern.regex.captures_iter(text).take(if flags.contains('g') { usize::MAX } else { 1 }) {
        allowance.check()?;
        write(&text[done..groups.get_match().start()])?;
        done = groups.get_match().end();
        let mut rest = template;
        while let Some((plain, escaped)) = rest.split_once('\\') {
            write(plain)?;
            let (piece, length) = match escaped.bytes().next() {
                Some(digit @ b'1'..=b'9') => (groups.get(usize::from(digit - b'0')).map_or("", |it| it.as_str()), 1),
                next => ("\\", usize::from(next == Some(b'\\'))),
            };
            write(piece)?;
            rest = &escaped[length..];
        }
        write(rest)?;
    }
    write(&text[done..])?;
    Ok(replaced)
}

impl Pattern {
    fn admit(&self, text: &str, allowance: &Allowance) -> Result<(), Error> {
        match self.cost.saturating_mul(text.len()) {
            work @ ..=MAX_WORK => allowance.scan(work),
            _ => Err(Error::Regex(format!("it is too large to run on {} bytes; search less text", text.len()))),
        }
    }
}

fn compile(source: &str, flags: &str, allowance: &Allowance) -> Result<Rc<Pattern>, Error> {
    let ignores_case = flags.contains('i');
    RECENT.with_borrow_mut(|recent| {
        if let Some(known) = recent.iter().find(|known| *known.source == *source && known.ignores_case == ignores_case)
        {
            return Ok(known.clone());
        }
        allowance.check()?;
        let hir = check(source)?;
        // Attempts overlap within a literal only where its first byte comes again.
        let overlaps = |literal: &[u8]| literal.iter().filter(|byte| byte.eq_ignore_ascii_case(&literal[0])).count();
        let cost = parts(&hir, overlaps).saturating_mul(1 + hir.properties().explicit_captures_len() / 16);
        let mut builder = RegexBuilder::new(&translated(source));
        builder.case_insensitive(ignores_case).dfa_size_limit(SMALL_BYTES);
        let small = builder.size_limit(SMALL_BYTES).build();
        let is_large = small.is_err();
        let built =
            small.or_else(|_| builder.size_limit(MAX_COMPILED_BYTES).dfa_size_limit(MAX_COMPILED_BYTES).build());
        let regex = built.map_err(|error| Error::Regex(error.to_string()))?;
        recent.truncate(MAX_KEPT - 1);
        recent.insert(0, Rc::new(Pattern { source: source.into(), ignores_case, regex, cost, is_large }));
        let mut large = 0;
        recent.retain(|kept| {
            large += usize::from(kept.is_large);
            !kept.is_large || large <= MAX_LARGE_KEPT
        });
        Ok(recent[0].clone())
    })
}

/// The size of a regex with its counted repetitions written out. Its parser bounds the depth.
fn parts(hir: &Hir, of_literal: fn(&[u8]) -> usize) -> usize {
    let own = match hir.kind() {
        HirKind::Literal(literal) => of_literal(&literal.0),
        _ => 1,
    };
    let times = match hir.kind() {
        HirKind::Repetition(repetition) => repetition.max.unwrap_or(repetition.min).max(1) as usize,
        _ => 1,
    };
    hir.kind()
        .subs()
        .iter()
        .map(|sub| parts(sub, of_literal))
        .fold(0, usize::saturating_add)
        .saturating_mul(times)
        .saturating_add(own)
}
