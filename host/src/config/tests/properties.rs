//! What holds for any input.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;

use super::*;

const KEY: &str = "(fetch|scope|limits|log|output|settings|start_urls|component)\
                   (\\.(delay|headers|hosts|deny|memory|file|format|allow_private|user_agent|x)){0,2}";
const VALUE: &str =
    "-?[0-9]{1,22}(s|years|EiB|\\.5)?|\\[\\]|\\{\\}|\\[\\{\\}\\]|nan|'[${}:/@\\[\\]a-c.]{0,12}'|\\PC{0,9}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, ..crate::seeded::seeded() })]

    #[test]
    fn any_config_loads_or_is_refused_with_a_place_on_each_line(
        (key, value) in (KEY, VALUE),
        sets in prop::collection::vec((KEY, VALUE), 0..4),
    ) {
        let sets: Vec<_> = sets.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let sets: Vec<_> = sets.iter().map(String::as_str).collect();
        for outcome in [load(&format!("{key} = {value}"), &[]), load("", &sets)] {
            match outcome {
                Ok(config) => prop_assert!(config.effective.parse::<toml::Table>().is_ok()),
                Err(Usage(error)) => {
                    let placed = |line: &str| line.starts_with("books.toml:1: ") || line.starts_with("--set: ");
                    prop_assert!(error.lines().all(placed), "{error}");
                }
            }
        }
    }

    #[test]
    fn any_text_reaches_the_spider_once_it_is_escaped(key in "\\PC{0,6}", text in "[${}a\"\\\\é]{0,12}") {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let config = load("", &[&format!("settings.{}={}", quoted(&key), quoted(&text.replace("${", "$${")))]).unwrap();
        prop_assert_eq!(config.settings, serde_json::json!({ key: text }).to_string());
    }

    #[test]
    fn a_secret_is_hidden_in_each_encoding(secret in "[a-z]{3}[ -$&-~é书]{1,12}[a-z]{3}") {
        let secrets = Secrets::new([secret.clone()]);
        let mut url = url::Url::parse("http://h/").unwrap();
        url.set_query(Some(&secret));
        for spelling in [
            &*secret,
            url.query().unwrap(),
            &utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string(),
            &url::form_urlencoded::byte_serialize(secret.as_bytes()).collect::<String>(),
            serde_json::Value::from(&*secret).to_string().trim_matches('"'),
        ] {
            prop_assert_eq!(secrets.hide(&format!("k={spelling}&")).into_owned(), "k=***&");
        }
    }

    #[test]
    fn a_password_is_hidden_whatever_surrounds_its_url(password in "\\PC{1,12}", around in "[a:/@ é\"]{0,12}") {
        let mut url = url::Url::parse("redis://me@db.example/0").unwrap();
        url.set_password(Some(&password)).unwrap();
        let shown = Secrets::default().hide(&format!("{around} {url} {around}")).into_owned();
        prop_assert!(shown.contains(" redis://me:***@db.example/0 "), "{shown}");
    }
}
