//! Reads a doctype, which decides whether the page is parsed in quirks mode.

use html5ever::tokenizer::Doctype;

/// `inside` is what follows `<!doctype`, up to the `>` if the page has one.
pub fn parse(inside: &str, is_closed: bool) -> Doctype {
    let mut doctype = Doctype::default();
    doctype.force_quirks = match fill(&mut doctype, &inside.replace('\0', "\u{fffd}")) {
        Some(Ending::Clean) => !is_closed,
        Some(Ending::Ignored) => false,
        None => true,
    };
    doctype
}

enum Ending {
    Clean,
    /// Something follows the last identifier.
    Ignored,
}

/// Stops at the first fault.
fn fill(doctype: &mut Doctype, inside: &str) -> Option<Ending> {
    let name = inside.split_ascii_whitespace().next()?;
    doctype.name = Some(name.to_ascii_lowercase().into());
    let mut rest = inside.trim_ascii_start()[name.len()..].trim_ascii_start();
    if rest.is_empty() {
        return Some(Ending::Clean);
    }
    let keyword;
    (keyword, rest) = rest.split_at_checked(6)?;
    let mut identifier = |slot: &mut Option<_>| {
        let (quote, quoted) =
            rest.trim_ascii_start().split_at_checked(1).filter(|(it, _)| matches!(*it, "\"" | "'"))?;
        let parts = quoted.split_once(quote);
        *slot = Some(parts.map_or(quoted, |(identifier, _)| identifier).into());
        rest = parts?.1.trim_ascii_start();
        Some(if rest.is_empty() { Ending::Clean } else { Ending::Ignored })
    };
    if keyword.eq_ignore_ascii_case("public") {
        if let Ending::Clean = identifier(&mut doctype.public_id)? {
            return Some(Ending::Clean);
        }
    } else if !keyword.eq_ignore_ascii_case("system") {
        return None;
    }
    identifier(&mut doctype.system_id)
}
