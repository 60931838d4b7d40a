//! Text from sites and spiders, made fit for a log line or a terminal.

use std::borrow::Cow;

use indicatif::HumanCount;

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
