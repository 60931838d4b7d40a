//! What is hidden, and what is left alone.

use std::borrow::Cow;

use super::*;

#[test]
fn values_from_the_environment_and_secret_headers_are_hidden() {
    let text = "[settings]\ndb = '${DB}'\nn = '${COUNT}'\n[fetch.headers]\nAuthorization = 'Bearer abc.def'\n\
                Cookie = 'theme=light; sid=0123456789'\nAccept = 'text/html'";
    let secrets = good(text).secrets;
    assert_eq!(secrets.hide("hunter@2 abc.def 0123456789, 7 light text/html"), "*** *** ***, 7 light text/html");
    assert_eq!(format!("{secrets:?}"), "Secrets");
}

#[test]
fn a_short_secret_is_hidden_only_as_a_whole_word() {
    assert_eq!(Secrets::new(["prod".into(), "en".into()]).hide("prod product en"), "*** product en");
}

#[test]
fn the_password_of_any_url_is_hidden() {
    for (text, shown) in [
        ("a redis://:pw@h/0 b http://u:p@ss@h:80/", "a redis://:***@h/0 b http://u:***@h:80/"),
        ("mysql://u:a/b#c@h/db", "mysql://u:***@h/db"),
        ("http://h/?to=http://u:pw@i/", "http://h/?to=http://u:***@i/"),
    ] {
        assert_eq!(Secrets::default().hide(text), shown);
    }
}

#[test]
fn text_without_secrets_is_not_copied() {
    let secrets = Secrets::new(["s3cr3t".into()]);
    for text in ["GET http://h:80/@me", "http://[::1]:80/a@b", "http://user@h:80/", "http://h/a:b@c me@h"] {
        assert!(matches!(secrets.hide(text), Cow::Borrowed(_)), "{text}");
    }
}

#[test]
fn neither_errors_nor_the_effective_config_show_a_secret() {
    let text = "start_urls = 'http://u:pw1@a.example'\nsettings = { a = '${TOKEN}', b = '${PIN}' }\nfetch.headers.Cookie = 'q=1'";
    let error = bad("start_urls = 'ftp://u:pw1@a'\nfetch.delay = '${PIN}'\nfetch.headers.Cookie = \"q=1\\n2\"");
    let shown = good(text).effective + &error;
    assert_has(&shown, "${TOKEN}");
    assert_eq!(error.lines().count(), 3);
    for secret in ["pw1", "s3cr3t", "x9", "q=1"] {
        assert!(!shown.contains(secret), "{shown}");
    }
}
