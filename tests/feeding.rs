//! URLs that are pushed to a spider, through Redis and with `silkpen push`.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Fleet, Redis, Running, Site, eventually, leaf, on_both_stores, page};

/// A site whose pages have their target for a title, and a spider for it that has no start URLs.
fn waiting_spider(fleet: &Fleet, config: &str) -> Site {
    let site = Site::new(|hit| leaf(&hit.target));
    configure(fleet, &format!("scope.hosts = [{:?}]\n{config}", site.host));
    site
}

fn configure(fleet: &Fleet, config: &str) {
    fleet.project.write("plugins/s.toml", format!("component = 'rules'\nsettings.fields.title = 'title'\n{config}"));
}

fn on_redis() -> Fleet {
    Fleet::new(Some(Redis::start()))
}

fn call(fleet: &Fleet, words: &[&str]) {
    fleet.redis.as_ref().unwrap().call::<()>(words);
}

#[test]
fn a_list_a_set_and_a_sorted_set_are_crawled_once_by_several_hosts() {
    let fleet = on_redis();
    let site = waiting_spider(&fleet, "feed.key = 'todo:%(name)s'");
    let hosts = fleet.hosts();
    fleet.ended(1);
    let url = |path: &str| format!("{}{path}", site.url);
    let many: Vec<_> = (0..1200).map(|number| url(&number.to_string())).collect();
    call(&fleet, &["RPUSH", "todo:s"].into_iter().chain(many.iter().map(String::as_str)).collect::<Vec<_>>());
    eventually("the list is crawled", || site.hits().len() >= 1200);
    call(&fleet, &["SADD", "todo:s", &url("set")]);
    eventually("the set is crawled", || site.asked().contains(&"/set".into()));
    call(&fleet, &["ZADD", "todo:s", "1", &url("zset")]);
    eventually("the sorted set is crawled", || site.asked().contains(&"/zset".into()));
    assert_eq!(site.hits().len(), 1202);
    assert!(hosts.iter().all(|(host, _)| !host.stderr().contains("no items, because nothing")));
}

#[test]
fn once_takes_what_was_pushed_before_it_began_and_while_its_last_page_was_fetched() {
    let fleet = on_redis();
    let server = fleet.redis.as_ref().unwrap().url.clone();
    let site = Site::new(move |hit| {
        if hit.target == "/first" {
            let mut connection = redis::Client::open(&*server).unwrap().get_connection().unwrap();
            let url = format!("http://{}/late", hit.header("host").unwrap());
            redis::cmd("RPUSH").arg("s:start_urls").arg(url).exec(&mut connection).unwrap();
        }
        leaf(&hit.target)
    });
    configure(&fleet, &format!("scope.hosts = [{:?}]", site.host));
    call(&fleet, &["RPUSH", "s:start_urls", &format!("{}first", site.url)]);
    fleet.project.run(&["run", "--once"]).exits(0);
    assert_eq!(fleet.project.titles("s"), ["/first", "/late"]);
}

#[test]
fn a_push_bypasses_the_seen_set_and_links_to_it_count_as_seen() {
    on_both_stores(|fleet| {
        let site = Site::new(|hit| page(&hit.target, ["/a", "/b"]));
        configure(fleet, &format!("scope.hosts = [{:?}]\nscope.max_depth = 1", site.host));
        let url = format!("{}a#top", site.url);
        fleet.project.run(&["push", "s", &url, &url]).exits(0).says("pushed 2 URLs. No host is running");
        assert_eq!(fleet.status()["pushed"], 2);
        fleet.project.run(&["run", "--once"]).exits(0);
        assert_eq!(site.asked(), ["/a", "/a", "/b"]);
    });
}

#[test]
fn meta_reaches_the_callback_and_other_keys_are_form_data() {
    let source = include_str!("spiders/plugins/jobs/src/lib.rs");
    assert!(include_str!("../docs/schedules.md").contains(&source[source.find("#[derive(Serialize").unwrap()..]));
    let (fleet, site) = (on_redis(), Site::new(|hit| leaf(&hit.method)));
    let config = format!("component = 'jobs.wasm'\nscope.hosts = [{:?}]", site.host);
    fleet.project.component("jobs").write("plugins/s.toml", config);
    let post = json!({ "url": site.url, "method": "post", "q": "中", "meta": { "job": 7 } }).to_string();
    call(&fleet, &["RPUSH", "s:start_urls", &post, &site.url]);
    fleet.project.run(&["run", "--once"]).exits(0);
    let items = fleet.project.items("out/s.jsonl");
    assert!(items.contains(&json!({ "title": "POST", "job": 7 })), "{items:?}");
    assert!(items.contains(&json!({ "title": "GET", "job": null })), "{items:?}");
    let post = site.hits().into_iter().find(|hit| hit.method == "POST").unwrap();
    assert_eq!(post.body, b"q=%E4%B8%AD");
    assert_eq!(post.header("content-type"), Some("application/x-www-form-urlencoded"));
}

#[test]
fn bad_messages_in_redis_are_set_aside_with_their_reasons() {
    let fleet = on_redis();
    let (site, other) = (waiting_spider(&fleet, ""), Site::tree(1));
    let long = format!("{}{}", site.url, "x".repeat(2 << 20));
    let bad = [
        ("{oops", "not a JSON object"),
        (r#"{"meta": 1}"#, "no `url`"),
        ("ftp://127.0.0.1/", "not an http or https URL"),
        (&other.url, "outside `scope.hosts`"),
        (&long, "longer than 1 MiB"),
    ];
    call(&fleet, &["EVAL", r"redis.call('RPUSH', KEYS[1], 'caf\233')", "1", "s:start_urls"]);
    bad.iter().for_each(|(message, _)| call(&fleet, &["RPUSH", "s:start_urls", message]));
    call(&fleet, &["RPUSH", "s:start_urls", &site.url]);
    fleet.project.run(&["run", "--once"]).exits(0);
    assert_eq!((site.hits().len(), other.hit_count()), (1, 0));

    let listed = fleet.project.run(&["failures", "--reason", "bad-message"]).says("6 failures").stdout;
    for text in [listed, fleet.project.read("logs/s/errors.log")] {
        assert!(text.contains("is not UTF-8: caf") && text.contains("{oops") && text.len() < 10_000, "{text}");
        assert!(bad.iter().all(|(_, why)| text.contains(why)), "{text}");
    }
}

#[test]
fn a_retried_message_is_read_again_under_the_config_of_that_day() {
    on_both_stores(|fleet| {
        let site = Site::new(|hit| leaf(&hit.target));
        configure(fleet, "");
        fleet.project.run(&["push", "s", &site.url, "{oops"]).exits(1).says("needs `scope.hosts`").says("URL 2: {oops");
        configure(fleet, &format!("scope.hosts = [{:?}]", site.host));
        for retried in ["2 failures", "1 failure"] {
            fleet.project.run(&["retry"]).exits(0).says(retried);
            fleet.project.run(&["run", "--once"]).exits(1);
            let failures = fleet.project.run(&["failures", "--json"]).items();
            assert_eq!(failures.iter().map(|failure| &failure["text"]).collect::<Vec<_>>(), ["{oops"]);
        }
        assert_eq!(fleet.project.titles("s"), ["/"]);
    });
}

#[test]
fn a_key_of_the_wrong_type_is_reported_once_and_stops_nothing() {
    let fleet = on_redis();
    let site = waiting_spider(&fleet, "");
    call(&fleet, &["SET", "s:start_urls", &site.url]);
    let host = fleet.project.start(&["run"]);
    eventually("it waits", || host.stderr().contains("waits for work"));
    assert!(host.stderr().contains("run 1 finished: no URLs had been pushed") && !host.stderr().contains("no items"));
    fleet.project.run(&["push", "s", &site.url]).exits(0);
    fleet.ended(2);
    call(&fleet, &["DEL", "s:start_urls"]);
    call(&fleet, &["RPUSH", "s:start_urls", &site.url]);
    fleet.ended(3);
    assert_eq!(fleet.project.read("logs/s/errors.log").matches("it is a string").count(), 1);
}

#[test]
fn the_address_rule_holds_for_pushed_urls() {
    let (fleet, site) = (Fleet::new(None), Site::tree(1));
    configure(&fleet, "scope.hosts = ['localhost']");
    let port = site.host.rsplit(':').next().unwrap();
    fleet.project.run(&["push", "s", &format!("http://localhost:{port}/")]).exits(0);
    fleet.project.run(&["run", "--once"]).exits(1).says("private-address");
    assert_eq!(site.hit_count(), 0);
}

#[test]
fn a_saved_list_is_pushed_and_its_bad_lines_are_named() {
    on_both_stores(|fleet| {
        let site = waiting_spider(fleet, "");
        let list = format!("\u{feff}# to do\r\n{0}a\r\n\r\nnonsense\r\n\"{0}b\"\r\n", site.url);
        fleet.project.write("urls.txt", list.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        let pushed = fleet.project.run(&["push", "s", "--file", "urls.txt"]).exits(1);
        pushed.says("line 4: nonsense").says("pushed 2 URLs, and set aside 1 message");
        fleet.project.run(&["run", "--once"]).exits(0);
        assert_eq!(site.asked(), ["/a", "/b"]);
        fleet.project.run(&["push", "s", "--file", "missing.txt"]).exits(2).says("missing.txt");
    });
}

#[test]
fn lines_from_stdin_are_crawled_while_the_pipe_is_still_open() {
    on_both_stores(|fleet| {
        let site = waiting_spider(fleet, "");
        let _hosts = fleet.hosts();
        let ((reader, mut writer), mut command) = (std::io::pipe().unwrap(), fleet.project.command(&["push", "s"]));
        command.stdin(Stdio::from(reader));
        let push = Running::new(command);
        writeln!(writer, "{}a", site.url).unwrap();
        eventually("it is crawled", || site.asked() == ["/a"]);
        drop(writer);
        push.finish().exits(0).says("pushed 1 URL");
    });
}
