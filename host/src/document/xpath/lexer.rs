//! Cuts an XPath into tokens. Whether `*` or `div` is an operator is left to the parser, which knows what it expects.

use crate::document::query::Fault;

/// Each comes ahead of those that it starts with.
const SYMBOLS: [&str; 21] =
    ["//", "::", "..", "!=", "<=", ">=", "/", ".", "(", ")", "[", "]", "@", ",", "|", "+", "-", "=", "<", ">", "*"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Symbol(&'static str),
    /// `name`, `prefix:name` or `prefix:*`.
    Name(&'a str),
    Variable(&'a str),
    Literal(&'a str),
    Number(f64),
    End,
}

/// The tokens from byte `at` on, each with its place. The last is `End`.
pub fn tokens(source: &str, mut at: usize) -> Result<Vec<(usize, Token<'_>)>, Fault> {
    let mut list = Vec::new();
    loop {
        let rest = source[at..].trim_start();
        at = source.len() - rest.len();
        let (token, length) = token(rest).map_err(|problem| Fault::new(at, problem))?;
        list.push((at, token));
        if token == Token::End {
            return Ok(list);
        }
        at += length;
    }
}

fn token(rest: &str) -> Result<(Token<'_>, usize), &'static str> {
    match rest.as_bytes() {
        [] => Ok((Token::End, 0)),
        [quote @ (b'"' | b'\''), ..] => {
            let (text, _) = rest[1..].split_once(char::from(*quote)).ok_or("this quote is never closed")?;
            Ok((Token::Literal(text), text.len() + 2))
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let length = rest.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
            Ok((Token::Number(rest[..length].parse().map_err(|_| "this is not a number")?), length))
        }
        [b'$', ..] => match qualified_name(&rest[1..]) {
            "" => Err("expected a variable's name, as in $id"),
            name => Ok((Token::Variable(name), name.len() + 1)),
        },
        _ => match (SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)), qualified_name(rest)) {
            (Some(symbol), _) => Ok((Token::Symbol(symbol), symbol.len())),
            (None, "") if rest.starts_with(['“', '”', '‘', '’']) => Err("quotes must be straight: \" or '"),
            (None, "") => Err("this can't be part of an XPath"),
            (None, name) => Ok((Token::Name(name), name.len())),
        },
    }
}

fn qualified_name(text: &str) -> &str {
    let prefix = name_length(text);
    let local = match text[prefix..].strip_prefix(':') {
        Some(_) if prefix == 0 => 0,
        Some(local) if local.starts_with('*') => 1,
        Some(local) => name_length(local),
        None => 0,
    };
    &text[..if local == 0 { prefix } else { prefix + 1 + local }]
}

fn name_length(text: &str) -> usize {
    if !text.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        return 0;
    }
    let continues =
        |next: char| next.is_alphanumeric() || matches!(next, '_' | '-' | '.' | '·' | '\u{300}'..='\u{36f}');
    text.find(|next| !continues(next)).unwrap_or(text.len())
}
