//! Keeps a spider's secrets out of logs, errors and anything else that is shown.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Regex, RegexBuilder};
use url::Url;

pub const HIDDEN: &str = "***";

/// Values below this length, such as `en` or `30s`, are everywhere in ordinary text and are left in it.
const SHORTEST: usize = 4;
/// Values below this length are hidden only where they make a whole word.
const SHORTEST_INSIDE_WORDS: usize = 6;

#[derive(Clone, Default)]
pub struct Secrets(Option<Regex>);

impl Secrets {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut values: Vec<String> =
            values.into_iter().flat_map(with_url_forms).filter(|v| v.len() >= SHORTEST).collect();
        // The first alternative wins, so a secret must come before any other that it begins with.
        values.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        values.dedup();
        let pattern = values.iter().map(|value| spellings(value)).collect::<Vec<_>>().join("|");
        let build = || RegexBuilder::new(&pattern).size_limit(usize::MAX).build().expect("all of it is escaped");
        Self((!values.is_empty()).then(build))
    }

    /// The text with `***` for each secret, and for the password of any URL.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.hide_values(text) {
            Cow::Owned(text) => Cow::Owned(hide_passwords(&text).into_owned()),
            Cow::Borrowed(text) => hide_passwords(text),
        }
    }

    /// The text with `***` for each secret, and otherwise as it is.
    pub fn hide_values<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.as_ref().map_or(text.into(), |values| values.replace_all(text, HIDDEN))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secrets")
    }
}

/// A URL is logged in its normal form, and a driver may quote its password alone.
fn with_url_forms(value: String) -> Vec<String> {
    let mut forms = vec![value.trim().to_owned()];
    if let Ok(url) = Url::parse(&value) {
        forms.extend(url.password().map(|password| percent_decode_str(password).decode_utf8_lossy().into_owned()));
        forms.push(url.into());
    }
    forms
}

/// A pattern for the value with any of its characters percent-encoded or escaped for JSON, since encoders differ.
fn spellings(value: &str) -> String {
    let edge =
        if value.len() < SHORTEST_INSIDE_WORDS { (r"(?-u:\b{start-half})", r"(?-u:\b{end-half})") } else { ("", "") };
    let mut pattern = String::from(edge.0);
    for character in value.chars() {
        if character.is_ascii_alphanumeric() {
            pattern.push(character);
            continue;
        }
        let plain = character.to_string();
        let percent: String = plain.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let json = serde_json::Value::from(&*plain).to_string();
        let other = if character == ' ' { "+" } else { &json[1..json.len() - 1] };
        let _ = write!(pattern, "(?:(?i-u:{percent})|{}|{})", regex::escape(other), regex::escape(&plain));
    }
    pattern + edge.1
}

pub fn hide_passwords(text: &str) -> Cow<'_, str> {
    static OPTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([?&](?:sentinel_)?password=)[^&\s"]+"#).expect("the pattern is valid"));
    match OPTION.replace_all(text, |found: &regex::Captures| format!("{}{HIDDEN}", &found[1])) {
        Cow::Owned(text) => Cow::Owned(hide_logins(&text).into_owned()),
        Cow::Borrowed(text) => hide_logins(text),
    }
}

fn hide_logins(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'@', text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    let (mut shown, mut copied) = (String::new(), 0);
    let mut starts = memchr::memmem::find_iter(text.as_bytes(), "://").map(|at| at + 3).peekable();
    while let Some(start) = starts.next() {
        if let Some(password) = password(&text[start..starts.peek().copied().unwrap_or(text.len())]) {
            shown.extend([&text[copied..start + password.start], HIDDEN]);
            copied = start + password.end;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(shown + &text[copied..]) }
}

/// Where the password is in what follows a URL's `://`.
fn password(rest: &str) -> Option<Range<usize>> {
    let url = rest.split(|c: char| c.is_whitespace() || c == '"').next()?;
    let authority = url.split(['/', '?', '#']).next()?;
    let start = authority.find(':')? + 1;
    // A password typed with a bare `/`, `?` or `#` ends the authority early, leaving a "port" that is no number.
    let cut_short = !authority.starts_with('[') && !authority[start..].bytes().all(|byte| byte.is_ascii_digit());
    let end = authority.rfind('@').or_else(|| url.rfind('@').filter(|_| cut_short))?;
    (start < end).then_some(start..end)
}
