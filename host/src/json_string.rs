//! Text into and out of JSON strings. Most of it has nothing to escape, and goes around serde.

use std::borrow::Cow;

pub fn quote(text: &str, out: &mut String) {
    if text.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.extend(["\"", text, "\""]);
    }
}

/// What is between a string's quotes, with its escapes.
pub fn unquoted(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"')
}

/// A string's content, or else the JSON itself.
pub fn text(json: &str) -> Cow<'_, str> {
    match unquoted(json) {
        Some(plain) if !plain.contains('\\') => plain.into(),
        Some(_) => serde_json::from_str(json).map_or(json.into(), Cow::Owned),
        None => json.into(),
    }
}
