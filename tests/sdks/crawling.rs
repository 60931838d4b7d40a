//! What a spider queues, and what it hears back.

use std::time::Duration;

use serde_json::{Value, json};

use super::{crawl, once, project, take_error, told};
use crate::support::{Hit, Reply, Site, leaf, page};

/// Some of the facts that the `report` callback told of each page, sorted.
fn reported(told: &[Value], facts: &[&str]) -> Vec<String> {
    let show = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line = |page: &Value| facts.iter().map(|fact| show(&page[fact])).collect::<Vec<_>>().join(" ");
    let mut lines: Vec<_> = told.iter().map(line).collect();
    lines.sort();
    lines
}

pub fn steps_pass_on_settings_and_state(component: &str) {
    let site = Site::tree(1);
    assert_eq!(crawl(component, "steps", &site, ""), [json!({ "label": null, "steps": [0, 1] })]);
    let told = crawl(component, "steps", &site, "settings.count = 3\nsettings.label = '丝'");
    assert_eq!((told, site.hits().len()), (vec![json!({ "label": "丝", "steps": [0, 1, 2] })], 2));
}

pub fn each_request_option_and_prepare_reach_the_site(component: &str) {
    let site = Site::new(|hit| match hit.target.as_str() {
        "/" => Reply::html("<a href=/outside></a><nav><a href=/inside></a></nav>"),
        "/404" => Reply::new(404, "gone"),
        "/png" => Reply::new(200, b"\x89PNG\r\n\x1a\n").header("Content-Type: image/png"),
        "/signed?try=1" => Reply::new(500, ""),
        _ => Reply::html("<p>"),
    });
    let mut answers = reported(&crawl(component, "requests", &site, ""), &["status", "bytes"]);
    answers.dedup();
    assert_eq!(answers, ["200 3", "200 8", "404 4"]);

    let show = |hit: &Hit| {
        // Whether a text body has a type by default is each SDK's own choice.
        let header = hit.header("x-own").or(hit.header("content-type")).unwrap_or_default();
        format!("{} {} {header} {}", hit.method, hit.target, hit.body.escape_ascii()).trim().to_owned()
    };
    let mut sent: Vec<_> = site.hits().iter().map(show).collect();
    sent.sort();
    let expected = [
        "GET /",
        "GET /404",
        "GET /again",
        "GET /again",
        "GET /inside",
        "GET /keyed?t=1",
        "GET /once",
        "GET /png",
        "GET /query?q=%E4%B8%AD&n=1 mine",
        "POST /form application/x-www-form-urlencoded q=%E4%B8%AD+%26&q=2",
        r#"POST /json application/json {\"q\":1}"#,
        "POST /signed?try=1 POST report four!",
        "POST /signed?try=2 POST report four!",
        r"PUT /raw application/x-raw \xff\x00",
    ];
    assert_eq!(sent, expected);
}

pub fn requests_go_by_priority_and_wait_for_their_time(component: &str) {
    let site = Site::new(|_| leaf("page"));
    crawl(component, "order", &site, "fetch.concurrency = 1");
    let (later, hits): (Vec<_>, Vec<_>) = site.hits().into_iter().partition(|hit| hit.target == "/later");
    assert_eq!(Vec::from_iter(hits.iter().map(|hit| &hit.target)), ["/", "/high", "/plain", "/low"]);
    assert!(later[0].at - hits[0].at >= Duration::from_millis(990));
}

pub fn a_form_is_filled_in_and_sent(component: &str) {
    let form = "<meta charset=gbk><form method=post action=/s><input type=hidden name=token value=t><input name=q>\
                <input type=checkbox name=spam checked><button name=do value=stop></button>\
                <button id=go name=do value=go></button></form>";
    let site = Site::new(move |_| Reply::html(form));
    crawl(component, "form", &site, "");
    assert_eq!(String::from_utf8_lossy(&site.hits()[1].body), "token=t&q=%D6%D0%CE%C4&do=go");
}

pub fn sessions_keep_their_own_cookies(component: &str) {
    let site = Site::new(|hit| match hit.header("cookie") {
        Some(cookie) => leaf(cookie),
        None => page("new", ["/inside"]).header(format!("Set-Cookie: from={}", hit.target)),
    });
    let told = crawl(component, "jars", &site, "");
    assert_eq!(reported(&told, &["session", "title"]), ["a from=/a", "a new", "b from=/b", "b new"]);
}

pub fn an_expired_session_logs_in_and_a_ban_page_is_tried_again(component: &str) {
    let site = Site::new(|hit| match (hit.target.as_str(), hit.header("cookie")) {
        ("/login", _) if hit.body == b"user=ada" => leaf("welcome").header("Set-Cookie: user=ada"),
        ("/login", _) => Reply::html("<form method=post><input name=user></form>"),
        (_, None) => leaf("expired"),
        ("/", _) => page("home", ["/guarded"]),
        ("/guarded", _) if hit.nth == 0 => leaf("captcha"),
        (target, _) => leaf(target),
    });
    assert_eq!(reported(&crawl(component, "report", &site, ""), &["title"]), ["/guarded", "/news", "home"]);
    assert_eq!(site.asked(), ["/", "/", "/guarded", "/guarded", "/login", "/login", "/news"]);
}

pub fn a_failure_callback_hears_why_with_the_requests_state(component: &str) {
    let site =
        Site::new(|hit| if hit.target == "/broken" { Reply::new(500, "") } else { page("", ["/broken", "/fine"]) });
    let project = project(component, "failures", &site, "fetch.retries = 1");
    once(&project).says("1 failed");
    let mut told = told(&project);
    told.sort_by_key(|told| told.get("reason").is_none());
    take_error(&mut told[0], "message", "500");
    let url = format!("{}broken", site.url);
    let failure = json!({ "number": 7, "url": url, "reason": "http-500", "status": 500, "attempts": 2 });
    assert_eq!(told, [failure, json!({ "number": 7 })]);
}

pub fn a_sitemap_callback_chooses_by_lastmod(component: &str) {
    let site = Site::new(|hit| {
        let host = hit.header("host").unwrap();
        let xml = match hit.target.as_str() {
            "/" => format!(
                "<sitemapindex><sitemap><loc>http://{host}/map</loc><lastmod>2026-01-01</lastmod></sitemap>\
                 </sitemapindex>"
            ),
            "/map" => format!(
                "<urlset><url><loc>http://{host}/undated</loc></url>\
                 <url><loc>http://{host}/new</loc><lastmod>2026-05-01</lastmod></url></urlset>"
            ),
            target => return leaf(target),
        };
        Reply::new(200, xml).header("Content-Type: application/xml")
    });
    let (told, url) = (crawl(component, "report", &site, ""), |path| format!("{}{path}", site.url));
    let entries =
        json!([[url("map"), "2026-01-01", true], [url("undated"), null, false], [url("new"), "2026-05-01", false]]);
    assert_eq!(json!(told[..3]), entries);
    assert_eq!(reported(&told[3..], &["title", "lastmod"]), ["/new null"]);
}
