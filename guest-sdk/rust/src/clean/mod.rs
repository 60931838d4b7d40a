//! Cleaners for scraped text. `first` and `all` apply them by the type that is asked for.
//!
//! The host compiles this folder too, for the other SDKs, so it uses nothing else of the crate.

mod moment;
mod number;

use anyhow::{Error, anyhow};

pub use self::moment::{Moment, date, date_with};
pub use self::number::{Number, number, number_with};

/// Takes whitespace of any script, and zero-width characters, off both ends.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || is_invisible(c))
}

/// Trims, turns each run of whitespace into one space, and drops zero-width spaces throughout.
pub fn squeeze(text: &str) -> String {
    // Joiners stay, because emoji and some scripts need them.
    let visible = trim(text).replace(|c| is_invisible(c) && !matches!(c, '\u{200c}' | '\u{200d}'), "");
    visible.split_whitespace().flat_map(|word| [" ", word]).skip(1).collect()
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}')
}

/// Trims, and writes the variants of digits, signs and spaces as ASCII.
fn narrow(text: &str) -> String {
    let ascii = |c| match c {
        '！'..='～' => char::from((u32::from(c) - 0xfee0) as u8),
        '−' | '–' | '‐' | '‑' | '﹣' => '-',
        '’' => '\'',
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => ' ',
        c => c,
    };
    trim(text).chars().filter(|c| !is_invisible(*c)).map(ascii).collect()
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

pub(crate) fn unreadable(text: &str, rust: &str, why: impl std::fmt::Display) -> Error {
    let shown = &text[..text.floor_char_boundary(100)];
    let cut = if shown.len() < text.len() { "…" } else { "" };
    anyhow!("{shown:?}{cut} is not a valid {rust}: {why}")
}
