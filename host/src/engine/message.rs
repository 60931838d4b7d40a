//! From a pushed message, in scrapy-redis's formats, to an entry for the queue.

use serde_json::value::RawValue;
use url::{Position, Url, form_urlencoded};

use super::fingerprint;
use crate::config::SpiderConfig;
use crate::fetch::{host_and_port, judge_link};
use crate::observe::shortened;
use crate::problem::Reason;
use crate::sandbox::fetchable;
use crate::schema::Members;
use crate::store::{Entry, Failure};
use crate::task::{Body, Request, Task, Work};

pub const MAX_MESSAGE: usize = 1 << 20;

/// The entry for a message. A bad one comes with the failure to keep instead, whose task reads it again.
pub fn read_message(config: &SpiderConfig, message: &[u8]) -> (Entry, Option<Failure>) {
    match entry(config, message) {
        Ok(entry) => (entry, None),
        Err(why) => {
            // With one byte too many it stays oversized, and a retry can't take its beginning for the whole.
            let kept = Body::new(message[..message.len().min(MAX_MESSAGE + 1)].to_vec());
            let task = Task::new(Work::Message(kept), "").encode();
            let entry =
                Entry { lane: Entry::STEPS.to_owned(), priority: 0, fingerprint: None, due: None, task: String::new() };
            (entry, Some(Failure { reason: Reason::BadMessage, message: config.secrets.hide(&why).into_owned(), task }))
        }
    }
}

pub fn entry(config: &SpiderConfig, message: &[u8]) -> Result<Entry, String> {
    if message.len() > MAX_MESSAGE {
        return Err("it is longer than 1 MiB, the limit for a message".into());
    }
    let text = str::from_utf8(message)
        .map_err(|_| format!("it is not UTF-8: {}", message[..message.len().min(200)].escape_ascii()))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    let (request, state) =
        if text.starts_with(['{', '[']) { from_json(text)? } else { (Request::get(url(text)?), None) };
    if judge_link(&config.scope, &request.url, 0).is_err() {
        let host = &request.url[Position::BeforeHost..Position::AfterPort];
        return Err(match config.scope.hosts.is_empty() {
            true => format!("a spider without `start_urls` needs `scope.hosts`. Set `scope.hosts = [\"{host}\"]`"),
            false => format!("it is outside `scope.hosts`. To crawl it, add \"{host}\" to that list"),
        });
    }
    let callback = &config.feed.callback;
    let context = fingerprint::Context::new(callback, "", request.method.as_deref(), request.body.as_ref());
    let (lane, fingerprint) = (host_and_port(&request.url), Some(context.of_url(&request.url)));
    let task = Task { state, ..Task::new(Work::Fetch(Box::new(request)), callback) }.encode();
    Ok(Entry { lane, priority: 0, fingerprint, due: None, task })
}

fn url(text: &str) -> Result<Url, String> {
    let is_url = |word: &str| ["http://", "https://"].iter().any(|scheme| word.starts_with(scheme));
    // The URL parser would drop a tab or a line break, and so make one wrong URL of two things.
    if text.contains(char::is_control) || text.split_whitespace().skip(1).any(is_url) {
        return Err("it holds more than a URL. Push each one by itself".into());
    }
    let mut url = Url::parse(text).map_err(|error| match error {
        url::ParseError::RelativeUrlWithoutBase => "it is no URL that begins with https:// or http://".to_owned(),
        error => format!("it is not a URL: {error}"),
    })?;
    url.set_fragment(None);
    fetchable(url)
}

/// The request, and its `meta`.
fn from_json(text: &str) -> Result<(Request, Option<Box<RawValue>>), String> {
    let Members(members) = serde_json::from_str(text)
        .map_err(|error| format!("it is not a JSON object: {error}. A list has one whole object on each line"))?;
    let (mut target, mut method, mut meta, mut form) =
        (None, None, None, form_urlencoded::Serializer::new(String::new()));
    for (name, json) in members {
        let string = || serde_json::from_str::<String>(json).map_err(|_| format!("its `{name}` is not a string"));
        match &*name {
            _ if json == "null" => {}
            "url" => target = Some(url(string()?.trim())?),
            "method" => {
                method = Some(string()?.trim().to_uppercase()).filter(|method| !["", "GET"].contains(&&**method))
            }
            "meta" => meta = RawValue::from_string(json.to_owned()).ok(),
            _ => {
                let list = serde_json::from_str::<Vec<&RawValue>>(json);
                for value in list.map_or_else(|_| vec![json], |list| list.into_iter().map(RawValue::get).collect()) {
                    form.append_pair(&name, &form_value(&name, value)?);
                }
            }
        }
    }
    if let Some(method) = method.as_ref().filter(|name| !name.chars().all(|c| c.is_ascii_uppercase() || c == '-')) {
        return Err(format!("its `method` is {:?}, and must be a word such as GET or POST", shortened(method, 40)));
    }
    let (mut request, form) = (Request { method, ..Request::get(target.ok_or("it has no `url`")?) }, form.finish());
    // As Scrapy's FormRequest has it: the body of a POST, and with any other method in place of the query.
    match request.method.as_deref() {
        _ if form.is_empty() => {}
        Some("POST") => {
            request.headers.push(("Content-Type".into(), "application/x-www-form-urlencoded".into()));
            request.body = Some(Body::Text(form));
        }
        _ => {
            request.url.set_query(Some(&form));
            request.url = fetchable(request.url)?;
        }
    }
    request.message()?;
    Ok((request, meta))
}

/// A number keeps the digits that it was written with.
fn form_value(name: &str, json: &str) -> Result<String, String> {
    let name = shortened(name, 80);
    match json.as_bytes().first() {
        Some(b'"') => serde_json::from_str(json).map_err(|error| format!("its `{name}` is not text: {error}")),
        Some(b'{' | b'[' | b'n') => {
            Err(format!("its `{name}` can't be sent as form data. What is meant for the callback goes under `meta`"))
        }
        _ => Ok(json.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn config() -> SpiderConfig {
        crate::config::standalone("s", toml::toml! { [scope] hosts = "a.example" }, &[]).unwrap()
    }

    fn task(message: &str) -> Task {
        Task::decode(&entry(&config(), message.as_bytes()).unwrap().task).unwrap()
    }

    #[test]
    fn other_keys_are_a_posts_body_and_replace_the_query_of_any_other_method() {
        let sent = |method: &str| {
            let task = task(&format!(r#"{{"url": "http://a.example/?old", {method} "q": "中 &", "n": [1.10, "x"]}}"#));
            let Request { method, url, body, .. } = task.request().unwrap().clone();
            (method.unwrap_or_default(), url.query().unwrap().to_owned(), body)
        };
        let form = "q=%E4%B8%AD+%26&n=1.10&n=x";
        assert_eq!(sent(""), ("".into(), form.into(), None));
        assert_eq!(sent(r#""method": "put","#), ("PUT".into(), form.into(), None));
        assert_eq!(sent(r#""method": "post","#), ("POST".into(), "old".into(), Some(Body::Text(form.into()))));
    }

    #[test]
    fn meta_is_kept_to_the_digit() {
        let meta = r#"{"id": 123456789012345678901234567890}"#;
        assert_eq!(task(&format!(r#"{{"url": "http://a.example/", "meta": {meta}}}"#)).state.unwrap().get(), meta);
    }

    #[test]
    fn what_would_be_misread_is_refused() {
        for (message, why) in [
            ("http://a.example/1\nhttp://a.example/2", "more than a URL"),
            ("http://a.example/1 http://a.example/2", "more than a URL"),
            (r#"["http://a.example/"]"#, "not a JSON object"),
            (r#"{"url": 5}"#, "`url` is not a string"),
            (r#"{"url": "http://a.example/", "method": "a b"}"#, "must be a word"),
            (r#"{"url": "http://a.example/", "headers": {"a": "b"}}"#, "under `meta`"),
        ] {
            let refusal = entry(&config(), message.as_bytes()).unwrap_err();
            assert!(refusal.contains(why), "{message}: {refusal}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, ..crate::seeded::seeded() })]

        #[test]
        fn a_message_is_a_request_in_scope_or_is_kept_as_it_came(
            head in "(\\{\"url\":\")?(https?://a\\.example/?)?", rest in prop::collection::vec(any::<u8>(), 0..4), tail in "(\"\\})?",
        ) {
            let message = [head.as_bytes(), &rest, tail.as_bytes()].concat();
            let (entry, refusal) = read_message(&config(), &message);
            match Task::decode(&refusal.map_or(entry.task, |refusal| refusal.task)).unwrap().work {
                Work::Fetch(request) => prop_assert!(request.url.host_str().unwrap().ends_with("a.example")),
                Work::Message(kept) => prop_assert_eq!(kept.bytes().unwrap(), message),
                other => prop_assert!(false, "{other:?}"),
            }
        }
    }
}
