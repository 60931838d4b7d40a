//! Finds the JSON in a response, and in a script or other text.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Json;
use super::read::{Reading, read, split_while};
use super::script::{QUOTES, is_word, skip_blanks, string};
use crate::document::{Allowance, Error};

/// How far into a body its JSON may start.
const MAX_WRAPPER: usize = 512;

static WRAPPER: LazyLock<Regex> = LazyLock::new(|| {
    let guard = r"\)\]\}',?|while\s*\(1\);|for\s*\(;;\);";
    let call =
        r#"(?:/\*\*/|try\s*\{|if\s*\([\w$.]+\)|[\w$.\s]+===?\s*['"]function['"]\s*&&|[\w$.]+\s*&&|[\s;])*[\w$.]+\s*\("#;
    let assignment = r"(?:var\s+|window\.)[\w$.]+\s*=";
    Regex::new(&format!(r"(?-u)\A(?:{guard}|{call}|{assignment})\s*[\[{{]")).expect("the regex is valid")
});

/// The length of what stands ahead of a body's JSON: a JSONP call, an assignment, or a guard against being run.
pub fn wrapper_length(body: &[u8]) -> Option<usize> {
    if body.starts_with(b"<") {
        return None;
    }
    WRAPPER.find(&body[..body.len().min(MAX_WRAPPER)]).map(|wrapper| wrapper.end() - 1)
}

/// The JSON that a whole response is. If `is_declared`, a lone string or number counts too.
pub fn in_body(text: &str, is_declared: bool, allowance: &Allowance) -> Result<Option<Json>, Error> {
    let text = skip_blanks(text);
    let text = &text[wrapper_length(text.as_bytes()).unwrap_or(0)..];
    if !is_declared && !text.starts_with(['{', '[']) {
        return Ok(None);
    }
    let is_over = |after: &str| after.is_empty() || after.starts_with([')', ';', '\0']) || after.starts_with("<!--");
    Ok(match read(text, allowance)? {
        Reading::Value(json, after) if is_over(skip_blanks(after)) => Some(json),
        _ => None,
    })
}

/// All of `text` if it is one value, or else its first object or array. An empty one counts only if there is no
/// other, since scripts open with such lines as `window.queue = window.queue || []`.
pub fn in_text(text: &str, allowance: &Allowance) -> Result<Option<Json>, Error> {
    let mut rest = text.trim();
    if !rest.starts_with(['{', '['])
        && let Reading::Value(json, "") = read(rest, allowance)?
    {
        return Ok(Some(json));
    }
    let (mut empty, mut follows_operand) = (None, false);
    while let Some(next) = rest.chars().next() {
        let (before, mut found) = (rest, None);
        rest = if let Some(after) = after_opening(rest) {
            after
        } else if let Some((inner, after)) = parsed_string(rest) {
            if let Reading::Value(json, _) = read(&inner, allowance)? {
                found = Some(json);
            }
            after
        } else if next == '{' || (next == '[' && !follows_operand) {
            match read(rest, allowance)? {
                Reading::Value(json, after) => {
                    found = Some(json);
                    after
                }
                Reading::Nothing(after) => after,
            }
        } else {
            after_token(rest, next, follows_operand)
        };
        match found {
            Some(json) if json.values.len() > 1 => return Ok(Some(json)),
            found => empty = empty.or(found),
        }
        let passed = &before[..before.len() - rest.len()];
        follows_operand = passed.ends_with(|last| is_word(last) || matches!(last, ')' | ']')) && passed != "return";
        allowance.scan(passed.len())?;
    }
    Ok(empty)
}

/// What follows the start of a CDATA section or an HTML comment, which may share a line with the JSON.
fn after_opening(text: &str) -> Option<&str> {
    let text = text.strip_prefix("//").map_or(text, str::trim_start);
    text.strip_prefix("<![CDATA[").or_else(|| text.strip_prefix("<!--"))
}

/// The string in `JSON.parse("…")`, and what follows it.
fn parsed_string(text: &str) -> Option<(std::borrow::Cow<'_, str>, &str)> {
    string(Some(text.strip_prefix("JSON.parse(")?.trim_start()).filter(|argument| argument.starts_with(QUOTES))?)
}

/// A quote just after a word is an apostrophe.
fn after_token(text: &str, next: char, follows_operand: bool) -> &str {
    let after = match next {
        _ if QUOTES.contains(&next) && !follows_operand => string(text).map_or(text, |(_, after)| after),
        _ if is_word(next) => split_while(text, is_word).1,
        '/' => skip_blanks(text),
        _ => text,
    };
    if after.len() < text.len() { after } else { &text[next.len_utf8()..] }
}
