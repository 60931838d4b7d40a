//! `silkpen try`, fixtures and the response cache.

use std::path::{Path, PathBuf};

use crate::support::{Done, Project, Reply, Running, Site, leaf, page, redirect};

const HOME: &str = "http://127.0.0.1:9/";

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn all_text(folder: &Path) -> String {
    files(folder).iter().map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()).collect()
}

fn with_token(project: &Project, token: &str, arguments: &[&str]) -> Done {
    let mut command = project.command(arguments);
    command.env("TOKEN", token);
    Running::new(command).finish()
}

#[test]
fn try_shows_items_requests_and_logs_and_leaves_nothing_behind() {
    let project = Project::new();
    project.spider("p", "probe", HOME, "settings.label = 'x'");
    project.write("a.html", "<title>中\u{202e}</title><a href=next></a><a href=//127.0.0.2:9/></a>");
    let before = files(&project.path("")).len();
    let done = project.run(&["try", "p", "a.html", "--state", "7", "--url", "http://127.0.0.1:9/d/"]).exits(0);
    let done = done.says("request: GET http://127.0.0.1:9/d/next -> parse\n").says("(dropped: off-site)");
    let done = done.says("log: [titles] 中\\u{202e} for x").prints("中\\u202e");
    assert_eq!((&done.items()[0]["number"], done.titles()), (&7.into(), vec!["中\u{202e}".to_owned()]));
    assert_eq!(files(&project.path("")).len(), before);

    project.write("bad.html", "<title>t</title><a></a>");
    project.run(&["try", "p", "bad.html"]).exits(1).says("handling t").says("no href");
    project.run(&["try", "p", "a.html", "--callback", "prase"]).exits(2).says("it has: parse");
    project.run(&["try", "p", "a.html", "--state", "{"]).exits(2).says("--state is not JSON");
    project.run(&["try", "p", "gone.html"]).exits(2).says("gone.html can't be read");
    project.run(&["try", "p", "a.html", "--set", "fetch.max_body=9"]).exits(2).says("fetch.max_body");
    project.run(&["try", "p", "a.html", "--save", "../up"]).exits(2).says("can't name a fixture");
}

#[test]
fn try_fetches_a_url_with_the_spiders_headers_and_hook_and_tells_a_ban() {
    let site = Site::new(|hit| if hit.nth == 0 { Reply::new(500, "") } else { leaf("captcha") });
    let project = Project::new();
    project.spider("r", "requests", HOME, "fetch.headers.x-own = 'yes'");
    let done = project.run(&["try", "r", &format!("{}signed", site.url), "--callback", "report"]);
    assert_eq!(done.exits(0).says("verdict: a ban page (it shows a captcha)").stdout, "");
    let hit = site.hits().pop().unwrap();
    assert_eq!((hit.header("x-own"), hit.header("x-signed")), (Some("yes"), Some("GET 0")));
}

#[test]
fn a_fixture_passes_until_the_result_changes_and_can_be_updated() {
    let project = Project::new();
    project.spider("s", "rules", HOME, "settings.fields.title = 'h1::text'");
    project.run(&["test"]).exits(1).says("no fixtures");
    project.run(&["test", "s"]).exits(1).says("s has no fixtures");
    let gbk = b"<meta charset=gbk>\n<h1>\xd6\xd0\nb</h1><h2>other</h2>";
    project.write("a.html", gbk).run(&["try", "s", "a.html", "--save", "one"]).exits(0);
    project.run(&["try", "s", "a.html", "--save", "--set", "settings.fields.more=h2"]).exits(0);
    assert_eq!(std::fs::read(project.path("fixtures/s/one/page.html")).unwrap(), gbk);

    for file in files(&project.path("fixtures")) {
        let bytes = std::fs::read(&file).unwrap();
        let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').collect();
        std::fs::write(file, ["\u{feff}".as_bytes(), &lines.join(&b"\r\n"[..])].concat()).unwrap();
    }
    project.run(&["test"]).exits(0).says("2 fixtures: 2 passed, 0 failed");

    project.spider("s", "rules", HOME, "settings.fields.title = 'h2'");
    project.run(&["test"]).exits(1).prints("-  title: \"中\\nb\"\n+  title: \"other\"").says("2 failed");
    project.run(&["test", "--update"]).exits(0).says("2 updated");
    project.write("fixtures/s/one/fixture.toml", "damaged").run(&["test"]).exits(1).says("1 passed, 1 failed");
}

#[test]
fn a_fixture_holds_no_secret_and_replays_with_another() {
    let site = Site::new(|_| leaf("first-token cookie-value-123").header("Set-Cookie: id=cookie-value-123; Path=/"));
    let project = Project::new();
    project.spider("p", "probe", HOME, "settings.label = '${TOKEN}'");
    let url = format!("http://ada:url-password@{}/?k=first-token", site.host);
    let save = ["try", "p", &url, "--save", "--set", "fetch.headers.authorization=Bearer header-value"];
    with_token(&project, "first-token", &save).exits(0).says("the page holds a secret");
    let saved = all_text(&project.path("fixtures"));
    assert!(saved.contains("label: \"***\""), "{saved}");
    for secret in ["first-token", "cookie-value", "url-password", "header-value"] {
        assert!(!saved.contains(secret), "{saved}");
    }
    let hits = site.hit_count();
    with_token(&project, "second-token", &["test"]).exits(0).says("1 passed");
    assert_eq!(site.hit_count(), hits);
}

#[test]
fn a_site_from_the_environment_gets_a_stand_in_that_is_in_scope() {
    let project = Project::new();
    project.spider("s", "rules", "${TOKEN}", "").write("a.html", "<a href=/a></a>");
    with_token(&project, HOME, &["try", "s", "a.html", "--save"]).exits(0).says("http://hidden.invalid/a -> parse\n");
    assert!(!all_text(&project.path("fixtures")).contains("127.0.0.1"));
    with_token(&project, "http://127.0.0.2:9/", &["test"]).exits(0);
}

#[test]
fn a_fixture_sees_the_same_time_and_random_bytes_at_each_replay() {
    let project = Project::new();
    project.spider("r", "requests", HOME, "").write("a.html", "<title>t</title>");
    let draw = |more: &[&str]| project.run(&[&["try", "r", "a.html", "--callback", "chance"], more].concat()).exits(0);
    assert_ne!(draw(&[]).stdout, draw(&[]).stdout);
    draw(&["--save"]);
    project.run(&["test"]).exits(0).says("1 passed");
}

#[test]
fn a_cached_crawl_is_rerun_without_a_request_or_a_delay() {
    let site = Site::raw("127.0.0.1", |hit| match hit.target.as_str() {
        "/robots.txt" => Reply::new(200, "User-agent: *\nDisallow: /private"),
        "/" => page("home", ["/moved", "/gone", "/png", "/private", "/away"]).header("Set-Cookie: id=cookie-value"),
        "/moved" => redirect(301, "/new"),
        "/away" => redirect(302, "http://127.0.0.2:9/"),
        "/new" => leaf("new"),
        "/png" => Reply::new(200, b"\x89PNG"),
        _ => Reply::missing(),
    });
    let project = Project::new();
    project.spider("s", "rules", &site.url, "fetch.cache = true");
    project.run(&["run", "--once"]).exits(0).says("1 failed, 3 skipped");
    let hits = site.hit_count();
    project.run(&["run", "--once", "--set", "fetch.delay=1h"]).exits(0).says("1 failed, 3 skipped");
    assert_eq!((site.hit_count(), project.titles("s").join(" ")), (hits, "home home new new".to_owned()));
    assert_eq!(project.read("logs/s/responses.log").matches("cache=hit").count(), hits);
    assert!(!all_text(&project.path("cache/s")).contains("cookie-value"));

    project.run(&["run", "--once", "--set", "fetch.cache_age=1ms"]).exits(0);
    assert_eq!(site.hit_count(), hits * 2);
    for file in files(&project.path("cache/s")) {
        let bytes = std::fs::read(&file).unwrap();
        std::fs::write(file, &bytes[..bytes.len() - 1]).unwrap();
    }
    project.run(&["run", "--once"]).exits(0);
    assert_eq!(site.hit_count(), hits * 3);
}

#[test]
fn failures_and_ban_pages_are_not_served_from_the_cache() {
    let site = Site::new(|hit| match (hit.target.as_str(), hit.nth) {
        ("/", _) => page("home", ["/flaky", "/guarded"]),
        ("/flaky", 0) => Reply::new(500, ""),
        ("/guarded", 0) => redirect(302, "/captcha"),
        (target, _) => leaf(&target[1..]),
    });
    let project = Project::new();
    project.spider("r", "requests", &site.url, "fetch.cache = 'kept'\nfetch.retries = 0");
    project.run(&["run", "--once"]).says("2 failed");
    project.run(&["run", "--once"]).exits(0);
    assert_eq!(project.titles("r"), ["200 flaky", "200 guarded"]);
    assert_eq!(site.asked(), ["/", "/captcha", "/flaky", "/flaky", "/guarded", "/guarded"]);
}
