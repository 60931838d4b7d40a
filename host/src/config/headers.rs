//! `fetch.headers`: names that ignore letter case, and values that may be secret.

use std::mem;

use reqwest::header::{CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, TRANSFER_ENCODING, USER_AGENT};

use super::reader::Reader;
use super::secrets::HIDDEN;
use super::tree::{Node, Table, join};
use super::values::{Parsed, word};

const KEY: &str = "fetch.headers";

/// Gives each header one spelling in a layer, so that it replaces the same header of a lower one.
pub fn normalise(layer: &mut Node) {
    let Some(fetch) = layer.get_mut("fetch").and_then(Node::table_mut) else { return };
    let has_agent = fetch.contains_key("user_agent");
    let Some(headers) = fetch.get_mut("headers").and_then(Node::table_mut) else { return };
    *headers =
        mem::replace(headers, Table::new()).into_iter().map(|(name, node)| (name.to_lowercase(), node)).collect();
    // robots.txt is matched against `user_agent`, so that must be what is sent.
    if !has_agent && let Some(agent) = headers.remove(USER_AGENT.as_str()) {
        fetch.insert("user_agent".into(), agent);
    }
}

pub fn user_agent(text: &str) -> Parsed<HeaderValue> {
    HeaderValue::from_str(&word(text)?).map_err(|_| "must be ASCII text".into())
}

pub fn read(reader: &Reader<'_>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, node) in reader.entries(KEY) {
        let key = join(KEY, name);
        if let Some(Err(why)) = reader.text(&key, node).map(|text| add(&mut headers, name, &text)) {
            reader.problem(node, &key, &why);
        }
    }
    headers
}

fn add(headers: &mut HeaderMap, name: &str, text: &str) -> Parsed<()> {
    let name: HeaderName = name.parse().map_err(|_| "is not a header's name, which has no colon or space in it")?;
    if name == USER_AGENT {
        return Err("repeats fetch.user_agent; keep one of the two".into());
    }
    if name == CONTENT_LENGTH || name == TRANSFER_ENCODING {
        return Err("is worked out for each request; remove it".into());
    }
    let mut value = HeaderValue::from_bytes(text.trim().as_bytes())
        .map_err(|_| "can't be sent with a line break or a control character in it")?;
    value.set_sensitive(is_secret_name(name.as_str()));
    headers.try_insert(name, value).map(drop).map_err(|_| "is one header too many".into())
}

/// Whether a header of this lower-case name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    ["auth", "cookie", "credential", "key", "passw", "secret", "session", "sign", "token"]
        .iter()
        .any(|w| name.contains(w))
}

/// The secret values, and the parts that may turn up alone: the token after `Bearer`, and each cookie's value.
pub fn secrets(headers: &HeaderMap) -> Vec<String> {
    let mut secrets = Vec::new();
    for value in headers.values().filter(|value| value.is_sensitive()) {
        let text = String::from_utf8_lossy(value.as_bytes());
        let token = text.split_once(' ').map(|(_, token)| token);
        let cookies = text.split(';').filter_map(|pair| Some(pair.split_once('=')?.1));
        // Shorter cookies are preferences, such as `theme=light`.
        secrets.extend(token.into_iter().chain(cookies.filter(|value| value.len() >= 8)).map(String::from));
        secrets.push(text.into_owned());
    }
    secrets
}

/// Blanks the secret headers for showing, however short they are.
pub fn mask(tree: &mut Node) {
    let headers = tree.get_mut(KEY).and_then(Node::table_mut).into_iter().flatten();
    headers
        .filter(|(name, _)| is_secret_name(name))
        .for_each(|(_, node)| *node = Node::new(HIDDEN.into(), &node.origin));
}
