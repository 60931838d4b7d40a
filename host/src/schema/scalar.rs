//! Single values, each rewritten in the one form that outputs rely on.

use std::fmt::{Display, Write};
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};

use super::Type;
use crate::json_string::{quote, unquoted};

/// Appends `json`, or gives `None` if it is no value of this type.
pub fn write(kind: &Type, json: &str, out: &mut String) -> Option<()> {
    match kind {
        Type::Text => text(json, out),
        Type::Integer => {
            let number =
                json.parse().ok().filter(|number| (i64::MIN.into()..=i128::from(u64::MAX)).contains(number))?;
            write!(out, "{number}").ok()
        }
        Type::Float => write!(out, "{}", serde_json::Number::from_f64(json.parse().ok()?)?).ok(),
        Type::Boolean => matches!(json, "true" | "false").then(|| out.push_str(json)),
        Type::Decimal => write!(out, "\"{}\"", decimal(unquoted(json)?)?).ok(),
        Type::Date => moment::<Date>(json, "0000-00-00", str::is_empty, out),
        Type::Time => moment::<Time>(json, "00:00", is_seconds, out),
        Type::DateTime => moment::<DateTime>(json, "0000-00-00T00:00", is_seconds, out),
        Type::Timestamp => moment::<Timestamp>(json, "0000-00-00T00:00", |_| true, out),
        Type::Json | Type::List(_) | Type::Optional(_) | Type::Record(_) => None,
    }
}

/// What an error says of a type whose name doesn't show its form.
pub fn example(kind: &Type) -> &'static str {
    match kind {
        Type::Decimal => r#" (such as "19.90")"#,
        Type::Date => r#" (such as "2024-01-02")"#,
        Type::Time => r#" (such as "15:04:05")"#,
        Type::DateTime => r#" (such as "2024-01-02T15:04:05", with no offset)"#,
        Type::Timestamp => r#" (such as "2024-01-02T15:04:05+08:00", with its offset)"#,
        Type::Optional(inner) => example(inner),
        _ => "",
    }
}

fn text(json: &str, out: &mut String) -> Option<()> {
    if unquoted(json)?.contains('\\') {
        // Languages differ in what they escape, and half a surrogate pair is no text.
        quote(&serde_json::from_str::<String>(json).ok()?, out);
    } else {
        out.push_str(json);
    }
    Some(())
}

fn decimal(text: &str) -> Option<&str> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_zero = unsigned.bytes().all(|byte| matches!(byte, b'0' | b'.'));
    let is_valid = is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'));
    is_valid.then_some(if is_zero { unsigned } else { text })
}

/// jiff drops what a type has no room for, such as a date's time, so the shape is checked first.
fn moment<T: FromStr + Display>(json: &str, start: &str, is_rest: fn(&str) -> bool, out: &mut String) -> Option<()> {
    let text = unquoted(json)?;
    let (head, rest) = text.split_at_checked(start.len())?;
    let fits = |(byte, shape): (u8, u8)| byte == shape || (shape == b'0' && byte.is_ascii_digit());
    (head.bytes().zip(start.bytes()).all(fits) && is_rest(rest)).then_some(())?;
    write!(out, "\"{}\"", text.parse::<T>().ok()?).ok()
}

fn is_seconds(rest: &str) -> bool {
    rest.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'))
}
