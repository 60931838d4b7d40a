//! Which pages a crawl goes to, in what order and how fast, and what it says afterwards.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::{Project, Reply, Site, crawl, eventually, free_port, leaf, numbers, page, redirect, tree_page};

#[test]
fn each_page_is_fetched_once_however_it_is_linked() {
    let site = Site::new(|_| {
        page("t", ["/s?b=2&a=1", "/s?a=1&b=2", "/x/../s?b=2&a=1#top", "#here", "mailto:a@b.example", "http://["])
    });
    crawl(&site.url, &[]).exits(0);
    assert_eq!(site.asked(), ["/", "/s?b=2&a=1"]);
}

#[test]
fn fields_give_the_first_match_or_all_and_each_gives_an_item_for_each_match() {
    let site = Site::new(|_| Reply::html("<title>t</title><li><b>1</b><b> 2\n3 </b></li><li></li>"));
    let items = crawl(&site.url, &["--each", "li", "--field", "first=b", "--field", "all[]=b"]).exits(0).items();
    let item = |first, all| json!({ "url": site.url, "title": null, "first": first, "all": all });
    assert_eq!(items, [item(json!("1"), json!(["1", "2 3"])), item(json!(null), json!([]))]);
}

#[test]
fn patterns_choose_the_links_but_not_the_start() {
    let site = Site::new(|hit| page(&hit.target, ["/shop/1", "/shop/old", "/blog"]));
    let done = crawl(&site.url, &["--set", "scope.allow=['/shop/']", "--set", "scope.deny=['old$']"]).exits(0);
    assert_eq!(done.says("denied").says("not-allowed").titles(), ["/", "/shop/1"]);
}

#[test]
fn depth_and_page_limits_are_exact() {
    assert_eq!(crawl(&Site::tree(100).url, &["--set", "scope.max_depth=2"]).exits(0).titles(), numbers(7));
    let site = Site::tree(1000);
    let done =
        crawl(&site.url, &["--set", "scope.max_pages=25", "--set", "fetch.per_host=16"]).exits(0).says("max-pages");
    assert_eq!((done.items().len(), site.hits().len()), (25, 25));
}

#[test]
fn run_time_ends_a_run_that_would_go_on() {
    crawl(&Site::tree(usize::MAX / 4).url, &["--set", "limits.run_time=1s"]).exits(0).says("skipped: run-time");
}

#[test]
fn higher_priorities_go_first() {
    let links: String = [1, 9, -3, 5, 0, 7].map(|n| format!("<a href=/{n} data-priority={n}></a>")).concat();
    let site = Site::new(
        move |hit| if hit.target == "/" { Reply::html(format!("<title>t</title>{links}")) } else { leaf("t") },
    );
    Project::new()
        .spider("p", "probe", &site.url, "settings.label = ''\nfetch.per_host = 1")
        .run(&["run", "--once"])
        .exits(0);
    assert_eq!(
        site.hits().iter().map(|hit| &hit.target).collect::<Vec<_>>(),
        ["/", "/9", "/7", "/5", "/1", "/0", "/-3"]
    );
}

#[test]
fn steps_seed_requests_that_carry_their_state() {
    let (site, project) = (Site::new(|hit| leaf(&hit.target[1..])), Project::new());
    project.spider("p", "probe", &site.url, "settings = { label = '', seed = 95 }").run(&["run", "--once"]).exits(0);
    assert_eq!(project.titles("p"), numbers(95));
    assert!(
        project.items("out/p.jsonl").iter().all(|item| item["title"].as_str() == Some(&item["number"].to_string()))
    );
}

#[test]
fn by_default_robots_txt_is_obeyed_and_requests_are_a_quarter_second_apart() {
    let site = Site::raw("127.0.0.1", |hit| match hit.target.as_str() {
        "/robots.txt" => Reply::new(200, "User-agent: silkpen\nDisallow: /private\n"),
        _ => page("t", ["/1", "/2", "/3", "/4", "/private"]),
    });
    let began = std::time::Instant::now();
    Project::new().run(&["crawl", &site.url]).exits(0).says("1 skipped: robots");
    assert_eq!(site.asked(), ["/", "/1", "/2", "/3", "/4"]);
    assert!(site.hits()[4].at - began >= Duration::from_millis(4 * 250));
}

#[test]
fn spiders_share_a_hosts_limit_of_requests_in_flight() {
    let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let site = Site::new(move |hit| {
        seen.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(Duration::from_millis(30));
        now.fetch_sub(1, Ordering::SeqCst);
        tree_page(hit, 15)
    });
    let project = Project::new();
    project.spider("a", "rules", &site.url, "").spider("b", "rules", &site.url, "").run(&["run", "--once"]).exits(0);
    assert_eq!((project.titles("a"), project.titles("b"), most.load(Ordering::SeqCst)), (numbers(15), numbers(15), 2));
}

#[test]
fn a_private_address_is_reached_only_where_the_config_names_it() {
    let inner = Site::raw("127.0.0.2", |hit| if hit.target == "/" { leaf("inner") } else { Reply::missing() });
    let inner_url = inner.url.clone();
    let site =
        Site::new(
            move |hit| if hit.target == "/" { page("outer", ["/away", &inner_url]) } else { redirect(302, &inner_url) },
        );
    let any_port = "scope.hosts=['127.0.0.1', '127.0.0.2']";
    assert_eq!(crawl(&site.url, &[]).says("off-site").titles(), ["outer"]);
    assert_eq!(crawl(&site.url, &["--set", any_port]).says("2 failed: private-address").titles(), ["outer"]);
    assert_eq!(inner.hit_count(), 0);
    assert_eq!(
        crawl(&site.url, &["--set", any_port, "--set", "fetch.allow_private=['127.0.0.2']"]).titles(),
        ["inner", "outer"]
    );
    assert_eq!(
        crawl(&site.url, &["--set", &format!("scope.hosts=['{}', '{}']", site.host, inner.host)]).titles(),
        ["inner", "outer"]
    );
}

#[test]
fn the_summary_accounts_for_every_request_and_dead_links_are_no_failure_of_the_run() {
    let site = Site::new(|hit| match hit.target.as_str() {
        "/" => page("t", ["/gone", "/lost", "/flaky", "/again", "/logo"]),
        "/flaky" if hit.nth == 0 => Reply::new(500, ""),
        "/flaky" => leaf("flaky"),
        "/again" => redirect(301, "/"),
        "/logo" => Reply::new(200, b"\x89PNG\r\n\x1a\n\0\0").header("Content-Type: image/png"),
        _ => Reply::missing(),
    });
    let done = crawl(&site.url, &[]).exits(0).says("6 requests: 2 done, 2 failed, 2 skipped (1 attempt repeated)");
    done.says("2 failed: http-404").says("1 skipped: duplicate").says("1 skipped: binary");
}

#[test]
fn a_run_with_no_items_says_the_likely_cause() {
    let site = Site::raw("127.0.0.1", |hit| match hit.target.as_str() {
        "/robots.txt" => Reply::new(200, "User-agent: *\nDisallow: /private"),
        "/" => leaf("t"),
        _ => Reply::new(403, ""),
    });
    crawl(&site.url, &["--each", ".prodcut"]).exits(0).says("no items, because `.prodcut` matched nothing");
    crawl(&format!("{}private", site.url), &[]).exits(1).says("no items, because").says("robots.txt forbids /private");
    crawl(&format!("{}shut", site.url), &[]).exits(1).says("no items, because").says("403 Forbidden");
    crawl(&format!("http://127.0.0.1:{}/", free_port()), &["--set", "fetch.retries=0"]).exits(1).says("can't connect");
}

#[test]
fn bad_flags_are_refused_before_anything_is_fetched() {
    let site = Site::tree(1);
    crawl(&site.url, &["--field", "a=li[["]).exits(2).says("li[[");
    crawl(&site.url, &["--field", "a[href=x]"]).exits(2).says("NAME=QUERY");
    crawl(&site.url, &["--field", "title=h1"]).exits(2).says("twice");
    crawl(&site.url, &["--set", "fetch.dely=1s"]).exits(2).says("fetch.delay");
    assert_eq!(site.hit_count(), 0);
}

#[test]
fn a_crawl_that_goes_nowhere_says_which_query_found_no_link() {
    crawl(&Site::tree(9).url, &["--follow", "a.nxt"]).exits(0).says("no links were followed: `a.nxt` found none");
    crawl(&Site::tree(9).url, &["--each", ".nope", "--set", "scope.max_pages=2"])
        .says("because `.nope` matched nothing");
}

#[test]
fn a_crawl_that_waits_for_a_retry_says_why() {
    let site = Site::new(|_| Reply::new(429, "").header("Retry-After: 120"));
    let project = Project::new();
    let host = project.start(&["crawl", &site.url]);
    eventually("a progress line comes", || host.stderr().contains("retrying in 120 s, because"));
    host.signal("INT").finish().says("last retry: in 120 s, because the server answered 429");
}

#[test]
fn a_run_in_which_the_site_went_down_is_partial() {
    let site =
        Site::new(
            |hit| if hit.target == "/" { page("t", (0..30).map(|n| n.to_string())) } else { Reply::new(504, "") },
        );
    crawl(&site.url, &["--set", "fetch.retries=0"]).exits(1).says("30 failed: http-504");
}
