//! What a spider can ask for, and what it hears back.

use crate::support::{Done, Hit, Project, Reply, Site, eventually, leaf, page, redirect};

/// Runs a scenario of the `requests` spider. The site's start page links to `/1` and `/2`.
fn scenario(
    name: &'static str,
    config: &str,
    route: impl Fn(&Hit) -> Reply + Send + Sync + 'static,
) -> (Site, Project, Done) {
    let (site, project) =
        (Site::new(move |hit| if hit.target == "/" { page(name, ["/1", "/2"]) } else { route(hit) }), Project::new());
    let done = project.spider("s", "requests", &site.url, config).run(&["run", "--once"]);
    (site, project, done)
}

fn echo(hit: &Hit) -> Reply {
    leaf(&format!(
        "{} {} {} {}",
        hit.method,
        hit.target,
        hit.header("content-type").unwrap_or("-"),
        hit.body.escape_ascii()
    ))
}

#[test]
fn any_method_and_body_is_sent_and_is_part_of_the_fingerprint() {
    let (site, project, _) = scenario("bodies", "", echo);
    let expected = [
        "200 DELETE /api -",
        "200 GET /api?q=%E4%B8%AD&n=1 -",
        "200 POST /api -",
        r#"200 POST /api application/json {\"q\":1}"#,
        "200 POST /api application/x-www-form-urlencoded q=%E4%B8%AD+%26&q=2",
        r"200 PUT /api application/x-raw \xff\x00",
    ];
    assert_eq!(project.titles("s"), expected);
    assert!(site.hits().iter().all(|hit| hit.method != "POST" || hit.header("content-length").is_some()));
}

#[test]
fn a_spider_sees_the_statuses_and_the_files_that_it_asks_for() {
    let (_, project, _) = scenario("statuses", "", |hit| match hit.target.as_str() {
        "/404" => Reply::new(404, "<title>gone</title>"),
        "/302" => redirect(302, "/elsewhere"),
        _ => Reply::new(200, b"\x89PNG\r\n\x1a\n").header("Content-Type: image/png"),
    });
    assert_eq!(project.titles("s"), ["200 8 bytes", "302 0 bytes", "404 gone"]);
}

#[test]
fn redirects_change_methods_as_a_browser_does_and_keep_headers_within_the_origin() {
    let other = Site::new(echo);
    let away = other.url.clone();
    let config = "scope.hosts = ['127.0.0.1']\nfetch = { allow_private = ['127.0.0.1'], headers = { X-Key = 'k', Accept-Language = 'zh' } }";
    let (site, project, _) = scenario("redirects", config, move |hit| match hit.target[1..].parse() {
        Ok(status) => redirect(status, "/end"),
        Err(_) if hit.target == "/away" => redirect(307, &away),
        Err(_) => echo(hit),
    });
    let (get, post) = ("200 GET /end -", "200 POST /end application/x-www-form-urlencoded a=b");
    assert_eq!(project.titles("s"), [get, get, get, "200 POST / application/x-www-form-urlencoded a=b", post, post]);
    let own = |hit: &Hit| ["authorization", "x-own", "x-key", "accept-language"].map(|name| hit.header(name).is_some());
    assert!(site.hits().iter().filter(|hit| hit.target == "/end").all(|hit| own(hit) == [true; 4]));
    assert_eq!(own(&other.hits()[0]), [false, false, false, true]);
}

#[test]
fn each_attempt_is_signed_afresh_and_the_hook_cannot_send_it_elsewhere() {
    let (site, _, done) =
        scenario("signed", "", |hit| if hit.target.ends_with("try=1") { Reply::new(500, "") } else { echo(hit) });
    done.exits(1).says("may change only the query");
    assert_eq!(site.asked(), ["/", "/signed?a=1&try=1", "/signed?a=1&try=2"]);
    assert_eq!(site.hits()[2].header("x-signed"), Some("POST 4"));
}

#[test]
fn a_form_is_filled_in_and_sent_in_its_pages_charset() {
    let form = "<meta charset=gbk><title>form</title><form method=post action=/s><input type=hidden name=token value=t>\
                <input name=q><input type=checkbox name=spam checked><select name=sort><option>a<option selected>b</select>\
                <button name=do value=stop></button><button name=do value=go></button></form>";
    let (site, project) =
        (Site::new(move |hit| if hit.target == "/" { Reply::html(form) } else { echo(hit) }), Project::new());
    project.spider("s", "requests", &site.url, "").run(&["run", "--once"]).exits(0);
    let sent = &site.hits()[1];
    assert_eq!(String::from_utf8_lossy(&sent.body), "token=t&q=%D6%D0%CE%C4&sort=b&do=go");
    assert_eq!((sent.header("referer"), sent.header("origin")), (Some(&*site.url), site.url.strip_suffix('/')));
}

#[test]
fn scraped_text_cannot_forge_a_header() {
    let (site, _, done) = scenario("forged", "", echo);
    done.exits(1).says("`X-Text` has a line break");
    assert_eq!(site.asked(), ["/"]);
}

#[test]
fn a_failure_callback_hears_of_the_last_attempt_with_the_requests_state() {
    let (_, project, done) =
        scenario("failures", "fetch.retries = 1", |hit| Reply::new(if hit.target == "/1" { 404 } else { 500 }, ""));
    done.exits(0).says("1 done, 2 failed");
    assert_eq!(project.titles("s"), ["http-404 Some(404) after 1 with 7", "http-500 Some(500) after 2 with 7"]);
}

#[test]
fn a_ban_page_is_tried_again_and_none_of_it_counts() {
    let (_, project, done) = scenario("links", "fetch.retries = 1", |hit| {
        leaf(if hit.target == "/1" && hit.nth > 0 { "real" } else { "captcha" })
    });
    done.exits(0).says("1 failed: banned").says("it shows a captcha");
    assert_eq!(project.titles("s"), ["200 real"]);
}

#[test]
fn failures_are_listed_and_retried_also_while_a_host_runs() {
    let site = Site::new(|hit| match (hit.target.as_str(), hit.nth) {
        ("/", _) => page("home", ["/shut", "/gone"]),
        ("/shut", 0) => Reply::new(403, ""),
        ("/gone", 0) => Reply::missing(),
        (target, _) => page(target, ["/"]),
    });
    let project = Project::new();
    let host = project.spider("s", "rules", &site.url, "").start(&["run"]);
    eventually("the run finishes", || host.stderr().contains("1 done, 2 failed"));
    project.run(&["failures"]).exits(0).prints(&format!("http-403  {}shut  the server answered 403", site.url));
    let listed = project.run(&["failures", "s", "--json", "--reason", "http-404"]).items();
    assert_eq!((listed.len(), &listed[0]["from"]), (1, &site.url.as_str().into()));

    project.run(&["retry", "--reason", "http-403"]).exits(0).says("1 failure queued again");
    eventually("the host takes it up", || host.stderr().contains("2 done, 1 failed"));
    host.signal("TERM").finish().exits(0);
    project.run(&["retry"]).exits(0);
    project.run(&["run", "--once"]).exits(0).says("resuming run 1").says("3 requests: 3 done");
    assert_eq!(project.titles("s"), ["/gone", "/shut", "home"]);
    assert_eq!(project.run(&["failures"]).stdout, "");
}
