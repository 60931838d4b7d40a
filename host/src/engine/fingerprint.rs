//! When two requests are the same. Fingerprints are stored, so what goes into them must not change.

use url::{Position, Url};
use xxhash_rust::xxh3::xxh3_128;

use crate::store::Fingerprint;
use crate::task::Body;

/// No UTF-8 text holds this byte.
const SEPARATOR: u8 = 0xff;

/// All but the URL that tells requests apart.
pub struct Context(u128);

impl Context {
    pub fn new(callback: &str, session: &str, method: Option<&str>, body: Option<&Body>) -> Self {
        let (form, body) = match body {
            None => ("", ""),
            Some(Body::Text(text)) => ("text", text.as_str()),
            Some(Body::Base64(text)) => ("base64", text.as_str()),
        };
        Self(of_parts([callback, session, method.unwrap_or("GET"), form, body]).0)
    }

    /// URLs are the same if they differ only in fragment, in the order of differently named query parameters, or in
    /// how they spell a percent-escape.
    pub fn of_url(&self, url: &Url) -> Fingerprint {
        let mut text = Vec::with_capacity(url.as_str().len() + 24);
        text.extend_from_slice(&self.0.to_le_bytes());
        text.extend_from_slice(url[..Position::BeforePath].as_bytes());
        normalize_escapes(url.path(), &mut text);
        if let Some(query) = url.query() {
            let mut parameters: Vec<_> = query.split('&').filter(|parameter| !parameter.is_empty()).collect();
            parameters.sort_by_key(|parameter| parameter.split('=').next());
            for parameter in parameters {
                text.push(SEPARATOR);
                normalize_escapes(parameter, &mut text);
            }
        }
        Fingerprint(xxh3_128(&text))
    }
}

/// A dedup key that the spider chose.
pub fn of_key(key: &str) -> Fingerprint {
    of_parts(["key", key])
}

/// A page of a source, or one of its rows.
pub fn of_rows(id: &str) -> Fingerprint {
    of_parts(["rows", id])
}

pub fn of_login(session: &str, epoch: u64) -> Fingerprint {
    of_parts(["login", session, &epoch.to_string()])
}

/// Starts are the same if they start from the same URLs.
pub fn of_start(urls: &[Url]) -> Fingerprint {
    of_parts(std::iter::once("start").chain(urls.iter().map(Url::as_str)))
}

fn of_parts<'a>(parts: impl IntoIterator<Item = &'a str>) -> Fingerprint {
    let parts: Vec<_> = parts.into_iter().map(str::as_bytes).collect();
    Fingerprint(xxh3_128(&parts.join(&SEPARATOR)))
}

/// RFC 3986, 6.2.2: an escape's case means nothing, and neither does escaping an unreserved character.
fn normalize_escapes(text: &str, out: &mut Vec<u8>) {
    let mut parts = text.split('%');
    out.extend_from_slice(parts.next().unwrap_or_default().as_bytes());
    for part in parts {
        let digits = part.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => out.push(byte),
            Some(_) => out.extend(b"%".iter().chain(&part.as_bytes()[..2]).map(u8::to_ascii_uppercase)),
            // Marked, so that what follows can't be taken for an escape's digits.
            None => out.extend_from_slice(b"%%"),
        }
        out.extend_from_slice(&part.as_bytes()[digits.map_or(0, str::len)..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(path: &str) -> Fingerprint {
        Context::new("parse", "", None, None).of_url(&format!("http://site.example{path}").parse().unwrap())
    }

    #[test]
    fn spellings_of_one_url_are_the_same() {
        for (one, other) in
            [("/s?b=2&a=1", "/x/../s?a=1&b=2#top"), ("/%7ea/%e4%b8%ad", "/~a/中"), ("/p?", "/p"), (":80/", "")]
        {
            assert_eq!(of(one), of(other), "{one}");
        }
    }

    #[test]
    fn urls_that_a_server_may_tell_apart_differ() {
        let pairs = [
            ("/a%2Fb", "/a/b"),
            ("/aB", "/Ab"),
            ("/a", "/a/"),
            ("/?x=1&x=2", "/?x=2&x=1"),
            ("/?a", "/?a="),
            ("/?a=%26b", "/?a=&b"),
        ];
        for (one, other) in pairs {
            assert_ne!(of(one), of(other), "{one}");
        }
    }
}
