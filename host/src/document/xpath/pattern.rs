//! The regexes of `re:test()` and `re:replace()`. A search can't be interrupted, so one that could take too long is
//! refused.

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use crate::document::{Allowance, Error};

const MAX_LENGTH: usize = 8192;
const MAX_COMPILED_BYTES: usize = 4 << 20;
/// At worst a search tries each part of the regex at each byte of the text, in some nanoseconds.
const MAX_WORK: usize = 1 << 28;
const MAX_KEPT: usize = 16;

struct Pattern {
    source: Box<str>,
    ignores_case: bool,
    regex: Regex,
    parts: usize,
}

thread_local! {
    /// Compiled regexes are large, so the few in use are kept here and not in every query.
    static RECENT: RefCell<Vec<Rc<Pattern>>> = const { RefCell::new(Vec::new()) };
}

pub fn check(source: &str) -> Result<Hir, Error> {
    if source.len() > MAX_LENGTH {
        return Err(Error::Regex(format!("it is longer than {MAX_LENGTH} bytes")));
    }
    regex_syntax::parse(source).map_err(|error| {
        Error::Regex(match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        })
    })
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
        match self.parts.saturating_mul(text.len()) {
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
        let parts = parts(&check(source)?);
        let built = RegexBuilder::new(source).case_insensitive(ignores_case).size_limit(MAX_COMPILED_BYTES).build();
        let regex = built.map_err(|error| Error::Regex(error.to_string()))?;
        recent.truncate(MAX_KEPT - 1);
        recent.insert(0, Rc::new(Pattern { source: source.into(), ignores_case, regex, parts }));
        Ok(recent[0].clone())
    })
}

/// The size of a regex with its counted repetitions written out. Its parser bounds the depth.
fn parts(hir: &Hir) -> usize {
    let own = match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        _ => 1,
    };
    let times = match hir.kind() {
        HirKind::Repetition(repetition) => repetition.max.unwrap_or(repetition.min).max(1) as usize,
        _ => 1,
    };
    hir.kind().subs().iter().map(parts).fold(0, usize::saturating_add).saturating_mul(times).saturating_add(own)
}
