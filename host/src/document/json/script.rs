//! As much of JavaScript's grammar as it takes to read a script's data and to step over the rest.

use std::borrow::Cow;

use memchr::memchr2;

pub const QUOTES: [char; 3] = ['"', '\'', '`'];

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// What follows the whitespace and comments that `text` starts with.
pub fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|next: char| next.is_whitespace() || next == '\u{feff}');
        text = match text.as_bytes() {
            [b'/', b'*', ..] => text[2..].split_once("*/").map_or("", |(_, after)| after),
            [b'/', b'/', ..] => text.split_once('\n').map_or("", |(_, after)| after),
            _ => return text,
        };
    }
}

/// The value of the string that `text` starts with, and what follows it.
pub fn string(text: &str) -> Option<(Cow<'_, str>, &str)> {
    let (quote, mut rest, mut value) = (text.as_bytes()[0], &text[1..], String::new());
    loop {
        let (plain, marked) = rest.split_at(memchr2(quote, b'\\', rest.as_bytes())?);
        if !marked.starts_with('\\') {
            return Some((if value.is_empty() { plain.into() } else { (value + plain).into() }, &marked[1..]));
        }
        value.push_str(plain);
        let (character, after) = escape(&marked[1..])?;
        value.extend(character);
        rest = after;
    }
}

/// Reads what follows a backslash. An escaped line break stands for nothing.
fn escape(text: &str) -> Option<(Option<char>, &str)> {
    let first = text.chars().next()?;
    let rest = &text[first.len_utf8()..];
    let character = match first {
        '\n' => return Some((None, rest)),
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'x' if let Some(code) = hex(rest, 2) => return Some((char::from_u32(code.into()), &rest[2..])),
        'u' if let Some(unit) = hex(rest, 4) => {
            let next = rest[4..].strip_prefix("\\u").and_then(|next| hex(next, 4));
            let character = char::decode_utf16([unit].into_iter().chain(next)).next()?.unwrap_or('\u{fffd}');
            return Some((Some(character), &rest[6 * character.len_utf16() - 2..]));
        }
        other => other,
    };
    Some((Some(character), rest))
}

fn hex(text: &str, length: usize) -> Option<u16> {
    let digits = text.get(..length).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    u16::from_str_radix(digits, 16).ok()
}

/// What follows the expression that `text` starts with, from the comma, semicolon or bracket that ends it.
pub fn skip_expression(mut text: &str) -> &str {
    let mut depth = 0_usize;
    loop {
        text = skip_blanks(text);
        let Some(next) = text.chars().next() else { return text };
        match next {
            ',' | ';' | ')' | ']' | '}' if depth == 0 => return text,
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        text = match next {
            _ if QUOTES.contains(&next) => string(text).map_or("", |(_, after)| after),
            '\\' => &text[text.ceil_char_boundary(2)..],
            _ => &text[next.len_utf8()..],
        };
    }
}
