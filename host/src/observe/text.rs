//! Text from sites and spiders, made fit for a log line or a terminal.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use indicatif::HumanCount;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::config::{HIDDEN, Secrets};

/// Escapes whatever could end the line or steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~')) || !text.contains(steers) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if steers(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

/// The JSON with its secrets hidden and nothing left that steers a terminal. It stays JSON, with its exact numbers.
pub fn shown_json(text: &str, secrets: &Secrets) -> String {
    static SCALAR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).expect("it is a valid pattern"));
    let shown = |found: &Captures<'_>| {
        let Ok(string) = serde_json::from_str::<String>(&found[0]) else {
            return if secrets.hide(&found[0]) == found[0] { found[0].to_owned() } else { format!("\"{HIDDEN}\"") };
        };
        let mut shown = String::new();
        for c in Value::from(secrets.hide(&string)).to_string().chars() {
            if printable(c.encode_utf8(&mut [0; 4])).len() == c.len_utf8() {
                shown.push(c);
            } else {
                let _ = write!(shown, "\\u{:04x}", c as u32);
            }
        }
        shown
    };
    SCALAR.replace_all(text, shown).into_owned()
}

/// At most about `bytes` of the text.
pub fn shortened(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]).into() }
}

/// "1 page" or "1,200 pages".
pub fn counted(amount: i64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(amount.unsigned_abs()), if amount == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_breaks_and_terminal_codes_are_escaped_and_chinese_is_not() {
        assert_eq!(printable("中\n\x1b[2J\u{9b}\u{202e}"), "中\\n\\u{1b}[2J\\u{9b}\\u{202e}");
    }

    #[test]
    fn text_is_shortened_between_characters() {
        assert_eq!(shortened("中文字", 7), "中文…");
    }
}
