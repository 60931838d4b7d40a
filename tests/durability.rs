//! Stops of every kind lose nothing and repeat nothing.

use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::support::{Project, Site, eventually, leaf, numbers};

const PAUSE: Duration = Duration::from_millis(4);

#[test]
fn fifty_kills_leave_each_item_once_in_json_lines_and_in_csv() {
    const PAGES: usize = 4000;
    let ((site, open), project) = (Site::gated_tree(PAGES, PAUSE), Project::new());
    project.spider(
        "s",
        "rules",
        &site.url,
        "fetch.per_host = 8\noutput = [{ file = 'out/s.jsonl' }, { file = 'out/s.csv' }]",
    );
    let mut random = fastrand::Rng::with_seed(9);
    for kill in 0..50 {
        let (before, host) = (site.hit_count(), project.start(&["run", "--once"]));
        // Every fifth kill falls into the start-up.
        if kill % 5 != 0 {
            eventually("the crawl resumes", || site.hit_count() > before);
        }
        std::thread::sleep(Duration::from_millis(random.u64(0..150)));
        drop(host);
    }
    open.store(true, Ordering::SeqCst);
    project.run(&["run", "--once"]).exits(0).says("resuming run 1").says("4,000 requests: 4,000 done");

    assert_eq!(project.titles("s"), numbers(PAGES));
    let row =
        |item: &serde_json::Value| format!("{},{}\r\n", item["url"].as_str().unwrap(), item["title"].as_str().unwrap());
    assert_eq!(
        project.read("out/s.csv"),
        format!("\u{feff}url,title\r\n{}", project.items("out/s.jsonl").iter().map(row).collect::<String>())
    );
}

#[test]
fn ctrl_c_stops_cleanly_and_the_next_crawl_resumes() {
    let ((site, open), project) = (Site::gated_tree(300, PAUSE), Project::new());
    let arguments = [
        "crawl",
        &site.url,
        "--field",
        "title=title",
        "--set",
        "fetch.delay=0s",
        "--state",
        "state",
        "-o",
        "out/c.jsonl",
    ];
    let host = project.start(&arguments);
    eventually("the crawl is under way", || site.hit_count() > 50);
    host.signal("INT").finish().exits(1).says("still queued").says("the next start resumes");
    assert!(project.titles("c").len() >= 40);
    project.run(&["status", "--state", "state"]).exits(0).prints("unfinished");

    open.store(true, Ordering::SeqCst);
    project.run(&arguments).exits(0);
    assert_eq!(project.titles("c"), numbers(300));
    assert!(site.hits().len() <= 302, "only what was in flight is fetched again");
}

#[test]
fn after_a_finished_run_once_starts_afresh_and_a_host_that_stays_up_does_not() {
    let (site, project) = (Site::tree(3), Project::new());
    project.spider("s", "probe", &site.url, "settings.label = ''");
    let host = project.start(&["run"]);
    eventually("the first run finishes", || host.stderr().contains("run 1 finished"));
    project.run(&["status"]).exits(0).prints("3 requests: 3 done");
    project.run(&["run", "--once"]).exits(1).says("another Silkpen is running");
    host.signal("TERM").finish().exits(0);

    project.run(&["run", "--once"]).exits(0).says("run 2 finished");
    let host = project.start(&["run"]);
    eventually("the host is idle", || host.stderr().contains("waits for work"));
    host.signal("INT").finish().exits(0);
    assert_eq!(
        project.items("out/s.jsonl").iter().map(|item| item["run"].as_u64().unwrap()).collect::<Vec<_>>(),
        [1, 1, 1, 2, 2, 2]
    );
}

#[test]
fn a_run_that_is_resumed_with_another_start_url_crawls_that_too() {
    let ((first, open), second, project) = (Site::gated_tree(2, PAUSE), Site::new(|_| leaf("second")), Project::new());
    let host = project.spider("s", "rules", &first.url, "").start(&["run", "--once"]);
    eventually("the first page is saved", || !project.read("out/s.jsonl").is_empty());
    drop(host);
    open.store(true, Ordering::SeqCst);
    project.run(&["run", "--once", "--set", &format!("start_urls=['{}', '{}']", first.url, second.url)]).exits(0);
    assert_eq!(project.titles("s"), ["0", "1", "second"]);
}

#[test]
fn a_mistyped_start_url_costs_an_unfinished_run_nothing() {
    let ((site, open), other, project) = (Site::gated_tree(2, PAUSE), Site::new(|_| leaf("other")), Project::new());
    let host = project.spider("s", "rules", &site.url, "").start(&["run", "--once"]);
    eventually("the first page is saved", || !project.read("out/s.jsonl").is_empty());
    drop(host);
    open.store(true, Ordering::SeqCst);
    project
        .run(&["run", "--once", "--set", &format!("start_urls={}", other.url)])
        .exits(1)
        .says("1 failed: out-of-scope");
    project.run(&["retry"]).exits(0);
    project.run(&["run", "--once"]).exits(0);
    assert_eq!(project.titles("s"), ["0", "1", "other"]);
}
