//! Files as outputs, and what becomes of items while one is out of order.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;

use crate::support::{Project, Site, eventually, leaf, numbers, tree_page};

#[test]
fn files_are_appended_to_and_a_csv_with_other_columns_is_left_alone() {
    let (site, project) = (Site::new(|_| leaf("=丁丁, \"228G\"")), Project::new());
    let crawl = |field| project.run(&["crawl", &site.url, "--field", field, "-o", "deep/out.csv"]);
    crawl("title=title").exits(0);
    crawl("title=title").exits(0);
    let expected = format!("\u{feff}url,title\r\n{}", format!("{},\"'=丁丁, \"\"228G\"\"\"\r\n", site.url).repeat(2));
    assert_eq!(project.read("deep/out.csv"), expected);

    crawl("name=title").exits(1).says("deep/out.csv").says("no column `name`");
    assert_eq!((project.read("deep/out.csv"), site.hits().len()), (expected, 2));
}

#[test]
fn a_reader_that_has_had_enough_ends_the_crawl_as_a_success() {
    let (site, project) = (Site::tree(usize::MAX / 4), Project::new());
    let mut command = project.command(&["crawl", &site.url, "--set", "fetch.delay=0s"]);
    let mut host = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert!(BufReader::new(host.stdout.take().unwrap()).lines().next().unwrap().unwrap().contains(&site.url));
    assert!(host.wait().unwrap().success());
}

/// Runs a crawl of 200 pages in which `bad/s.jsonl` breaks after the first.
fn break_an_output(config: &str) -> (Site, Project) {
    let (go, wait) = mpsc::channel::<()>();
    let wait = std::sync::Mutex::new(wait);
    let site = Site::new(move |hit| {
        if hit.target != "/" {
            let _ = wait.lock().unwrap().recv();
        }
        tree_page(hit, 200)
    });
    let project = Project::new();
    project.spider(
        "s",
        "rules",
        &site.url,
        &format!("output = [{{ file = 'out/s.jsonl' }}, {{ file = 'bad/s.jsonl' }}]\n{config}"),
    );
    let host = project.start(&["run", "--once"]);
    eventually("the first item arrives", || !project.read("bad/s.jsonl").is_empty());
    // Its acknowledgement must be in too, or the item would rightly be written again.
    eventually("it is acknowledged", || project.run(&["status"]).stdout.contains("bad/s.jsonl is up to date"));
    std::fs::rename(project.path("bad"), project.path("moved")).unwrap();
    project.write("bad", "a file where the folder was");
    drop(go);
    host.finish().exits(1).says("output bad/s.jsonl can't be written");
    (site, project)
}

fn mend_and_finish(project: &Project) {
    std::fs::remove_file(project.path("bad")).unwrap();
    std::fs::rename(project.path("moved"), project.path("bad")).unwrap();
    project.run(&["run", "--once"]).exits(0).says("resuming run 1");
    assert_eq!((project.titles("s"), project.read("bad/s.jsonl")), (numbers(200), project.read("out/s.jsonl")));
}

#[test]
fn a_broken_output_delays_only_itself_and_catches_up() {
    let (_site, project) = break_an_output("");
    assert_eq!(project.titles("s"), numbers(200));
    project.run(&["status"]).prints("199 items waiting: output bad/s.jsonl can't be written");
    mend_and_finish(&project);
}

#[test]
fn past_its_bound_a_broken_output_pauses_the_spider() {
    let (_site, project) = break_an_output("limits.outbox = '1KiB'");
    assert!(project.titles("s").len() < 100);
    mend_and_finish(&project);
}

#[test]
fn a_removed_output_keeps_its_backlog_until_it_is_dropped() {
    let (site, project) = break_an_output("");
    project
        .spider("s", "rules", &site.url, "")
        .run(&["run", "--once"])
        .exits(0)
        .says("199 items kept for the removed output");
    project.run(&["reset", "s", "--output", "out/s.jsonl"]).exits(2);
    project.run(&["reset", "s", "--output", "bad/s.jsonl"]).exits(0);
    assert!(!project.run(&["status"]).stdout.contains("bad/"));
}
