//! Numbers as shops print them.

use anyhow::{Result, ensure};
use rust_decimal::Decimal;

use super::{is_digit, narrow, unreadable};

/// Why a text is no number.
type Why = &'static str;

const NOT_ONE: Why = "it holds a range or several numbers, or its digits are grouped oddly";

/// Longer words come ahead of those that they start with.
const CHINESE_POWERS: [(&str, i32); 12] = [
    ("万亿", 12),
    ("千亿", 11),
    ("百亿", 10),
    ("千万", 7),
    ("百万", 6),
    ("十万", 5),
    ("亿", 8),
    ("億", 8),
    ("万", 4),
    ("萬", 4),
    ("千", 3),
    ("百", 2),
];
/// Units whose first character is no multiplier.
const CHINESE_UNITS: [&str; 9] = ["千克", "千米", "千瓦", "千卡", "千焦", "千帕", "千伏", "千赫", "百分"];
const ENGLISH_POWERS: [(&str, i32); 8] =
    [("k", 3), ("thousand", 3), ("lakh", 5), ("million", 6), ("crore", 7), ("billion", 9), ("bn", 9), ("trillion", 12)];

/// A type that [`number`] can give: an integer, a float or a [`Decimal`].
pub trait Number: Sized {
    #[doc(hidden)]
    const NAME: &str;
    #[doc(hidden)]
    fn from_plain(plain: &str) -> Result<Self, Why>;
}

macro_rules! numbers {
    ($read:expr, $why:literal, $($rust:ty),+) => {$(
        impl Number for $rust {
            const NAME: &str = stringify!($rust);

            fn from_plain(plain: &str) -> Result<Self, Why> {
                let read: fn(&str) -> Option<Self> = $read;
                read(plain).ok_or($why)
            }
        }
    )+};
}

numbers!(whole, "it has a fraction or is out of range", i8, i16, i32, i64, isize);
numbers!(whole, "it has a fraction, is negative or is too large", u8, u16, u32, u64, usize);
numbers!(|plain| plain.parse().ok().filter(|number: &Self| number.is_finite()), "it is too large", f32, f64);
numbers!(|plain| Decimal::from_str_exact(plain).ok(), "it has more than 28 digits", Decimal);

fn whole<T: std::str::FromStr>(plain: &str) -> Option<T> {
    let (whole, fraction) = plain.split_once('.').unwrap_or((plain, ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

/// Reads the one number in a text, such as `$1,299.00`, `1.299,00 €` or `1.2万`.
///
/// A lone point is a decimal point. A lone comma is one too, unless it could group thousands, as in `1,234`.
pub fn number<T: Number>(text: &str) -> Result<T> {
    read(text, None)
}

/// As [`number`], for a site whose decimal separator is known to be `'.'` or `','`.
pub fn number_with<T: Number>(text: &str, separator: char) -> Result<T> {
    ensure!(matches!(separator, '.' | ','), "a decimal separator is '.' or ',', not {separator:?}");
    read(text, Some(separator))
}

fn read<T: Number>(text: &str, separator: Option<char>) -> Result<T> {
    plain(&narrow(text), separator)
        .and_then(|plain| T::from_plain(&plain))
        .map_err(|why| unreadable(text, T::NAME, why))
}

/// The number as digits, with at most a minus and a point.
fn plain(text: &str, separator: Option<char>) -> Result<String, Why> {
    let (before, figure, after) = split(text).ok_or("it holds no digit")?;
    let separator = separator.or_else(|| guess_separator(figure));
    let (whole, fraction) = separator.and_then(|separator| figure.split_once(separator)).unwrap_or((figure, ""));
    let (power, unit) = power(after)?;
    if !is_grouped_well(whole) || !fraction.chars().all(is_digit) || has_number(before) || has_number(unit) {
        return Err(NOT_ONE);
    }
    let whole = whole.replace(|c| !is_digit(c), "");
    let padding = "0".repeat(power.unsigned_abs() as usize);
    let (digits, point) = match usize::try_from(power) {
        Ok(power) => ([&whole, fraction, &padding[fraction.len().min(power)..]].concat(), whole.len() + power),
        Err(_) => ([&padding, &whole, fraction].concat(), whole.len()),
    };
    let (whole, fraction) = (digits[..point].trim_start_matches('0'), &digits[point..]);
    let sign = if is_negative(before, after) && digits.contains(|digit| digit != '0') { "-" } else { "" };
    Ok([sign, if whole.is_empty() { "0" } else { whole }, if fraction.is_empty() { "" } else { "." }, fraction]
        .concat())
}

/// Cuts out the first run of digits and the separators between them.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (mut start, bytes) = (text.find(is_digit)?, text.as_bytes());
    let mut end = start;
    while let [b'0'..=b'9', ..] | [b'.' | b',' | b' ' | b'\'', b'0'..=b'9', ..] = bytes[end..] {
        end += 1;
    }
    // The point of `.5` belongs to the number, and that of `Rs.5` doesn't.
    let ends_word = |head: &str| head.ends_with(|c: char| c.is_alphabetic() || c == '.');
    if text[..start].strip_suffix(['.', ',']).is_some_and(|head| !ends_word(head)) {
        start -= 1;
    }
    Some((&text[..start], &text[start..end], &text[end..]))
}

fn guess_separator(figure: &str) -> Option<char> {
    let last = figure.rfind(['.', ','])?;
    let (head, mark, tail) = (&figure[..last], char::from(figure.as_bytes()[last]), &figure[last + 1..]);
    let could_group = tail.len() == 3 && (1..=3).contains(&head.len()) && !head.starts_with('0');
    (!(head.contains(mark) || mark == ',' && could_group)).then_some(mark)
}

/// Groups are of three, or as in India's `12,34,567`, with one kind of mark between them.
fn is_grouped_well(whole: &str) -> bool {
    let Some(mark) = whole.chars().find(|c| !is_digit(*c)) else { return true };
    let sizes: Vec<_> = whole.split(mark).map(str::len).collect();
    let [1..=3, middle @ .., 3] = sizes.as_slice() else { return false };
    let all_of = |size| middle.iter().all(|found| *found == size);
    whole.chars().all(|c| is_digit(c) || c == mark)
        && !whole.starts_with('0')
        && (all_of(3) || mark == ',' && all_of(2))
}

/// The power of ten that follows a figure, and the text after that.
fn power(after: &str) -> Result<(i32, &str), Why> {
    if let Some(exponent) = after.strip_prefix(['e', 'E']) {
        let rest = exponent.trim_start_matches(['+', '-']).trim_start_matches(is_digit);
        if let Ok(power @ -400..=400) = exponent[..exponent.len() - rest.len()].parse() {
            return Ok((power, rest));
        }
    }
    let text = after.trim_start();
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || ('À'..='ž').contains(&c));
    let word = text[..text.len() - rest.len()].to_ascii_lowercase();
    if matches!(word.as_str(), "m" | "b" | "w") && text.len() == after.len() && !rest.starts_with(['²', '³', '2', '3'])
    {
        return Err("the letter after it could be a unit or a multiplier");
    }
    let english = ENGLISH_POWERS.iter().find(|(name, _)| *name == word.trim_end_matches('s'));
    let chinese = CHINESE_POWERS.iter().find_map(|(name, power)| Some((*power, text.strip_prefix(name)?)));
    let chinese = chinese.filter(|_| !CHINESE_UNITS.iter().any(|unit| text.starts_with(unit)));
    let (power, rest) = english.map(|(_, power)| (*power, rest)).or(chinese).unwrap_or((0, after));
    // As in `3万五` and `10多万`.
    let goes_on = power > 0 && rest.starts_with(|c| "一二三四五六七八九".contains(c));
    if goes_on || rest.trim_start_matches(['多', '余']).starts_with(['万', '萬', '亿', '億']) {
        return Err(NOT_ONE);
    }
    Ok((power, rest))
}

/// The exponent of a unit, as in `m2` or `km²`, is no number.
fn has_number(text: &str) -> bool {
    let previous = std::iter::once(' ').chain(text.chars());
    let is_exponent = |previous, c| matches!((previous, c), ('m', '2' | '3') | (_, '²' | '³'));
    previous.zip(text.chars()).any(|(previous, c)| c.is_numeric() && !is_exponent(previous, c))
}

fn is_negative(before: &str, after: &str) -> bool {
    let is_currency = |text: &str| {
        let letters = || text.chars().filter(|c| c.is_alphabetic());
        letters().count() <= 3 && letters().all(|c| c.is_ascii_uppercase() || c == '元')
    };
    // The dashes of `Size - 5` and `SKU-5` are no signs.
    let has_minus = before.rsplit_once(['-', '负']).is_some_and(|(head, tail)| {
        let is_dash = !head.is_empty() && (tail.starts_with(' ') || head.ends_with(|c: char| c.is_ascii_alphabetic()));
        is_currency(tail) && !is_dash
    });
    has_minus || before.contains('(') && after.contains(')') && is_currency(before) && is_currency(after)
}
