//! Replaces the character references in what a regex found in markup, as parsel does.

use encoding_rs::WINDOWS_1252;
use html5ever::data::NAMED_ENTITIES;

/// `&lt;` and `&amp;` stay, so that the result is still markup.
pub fn replace(text: &str) -> String {
    let mut pieces = text.split('&');
    let mut replaced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match reference(piece) {
            Some((characters, length)) => replaced.extend([&characters, &piece[length..]]),
            None => replaced.extend(["&", piece]),
        }
    }
    replaced
}

/// What a name stands for. Only the oldest ones are known without their semicolon.
pub fn named(name: &str) -> Option<String> {
    // The table also has each beginning of a name, which stands for nothing.
    let &(first, second) = NAMED_ENTITIES.get(name).filter(|(first, _)| *first != 0)?;
    [first, second].into_iter().filter(|code| *code != 0).map(char::from_u32).collect()
}

/// What the reference after an `&` stands for, and its length. One that is unknown and has a semicolon is dropped.
fn reference(text: &str) -> Option<(String, usize)> {
    let (start, radix) = match text.as_bytes() {
        [b'#', b'x' | b'X', ..] => (2, 16),
        [b'#', ..] => (1, 10),
        _ => (0, 36),
    };
    let end = text[start..].find(|next: char| !next.is_digit(radix)).map_or(text.len(), |length| start + length);
    let (name, has_semicolon) = (&text[start..end], text[end..].starts_with(';'));
    if name.is_empty() || name.eq_ignore_ascii_case("lt") || name.eq_ignore_ascii_case("amp") {
        return None;
    }
    let length = end + usize::from(has_semicolon);
    let characters = match u32::from_str_radix(name, radix) {
        _ if start == 0 => named(&text[..length]),
        Ok(0 | 0xD800..=0xDFFF) => Some('\u{fffd}'.into()),
        Ok(code @ 0x80..=0x9F) => {
            Some(WINDOWS_1252.decode(&[code as u8]).0.into_owned()).filter(|text| !text.starts_with(char::is_control))
        }
        code => code.ok().and_then(char::from_u32).map(String::from),
    };
    Some((characters.or(has_semicolon.then(String::new))?, length))
}
