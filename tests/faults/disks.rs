//! Disks that are full or can't be written, and files that others change. A limit on the size of files stands for a
//! full disk, since an ordinary user can't always mount one.

use std::fs::{self, File};
use std::time::SystemTime;

use super::{held_tree, start_after, until_delivered, until_it_says};
use crate::support::{Project, Site, eventually, numbers};

#[test]
fn a_store_that_cannot_grow_stops_its_spider_which_resumes() {
    let (site, project) = (Site::tree(300), Project::new());
    project.spider("s", "rules", &site.url, "");
    start_after("ulimit -f 400", &project, &["run", "--once"]).finish().exits(1).says("state/s.db").says("`ulimit -f`");
    project.run(&["run", "--once"]).exits(0).says("resuming run 1");
    assert_eq!(project.titles("s"), numbers(300));
}

#[test]
fn full_logs_cost_no_item_and_a_full_output_has_no_torn_line_and_recovers_when_it_is_moved_away() {
    const LIMIT: usize = 16 << 20;
    let (site, project) = (Site::tree(20), Project::new());
    let filler = "\n".repeat(LIMIT - 100);
    project.spider("s", "rules", &site.url, "").write("out/s.jsonl", &filler).write("logs/s/requests.log", &filler);
    let host = start_after(&format!("ulimit -f {}", LIMIT >> 10), &project, &["run"]);
    until_it_says(&host, "output out/s.jsonl can't be written: File too large");
    until_it_says(&host, "warning: logs/s/requests.log can't be written");
    fs::rename(project.path("out/s.jsonl"), project.path("old")).unwrap();
    eventually("the output is back", || project.read("logs/s/info.log").contains("works again"));
    until_it_says(&host, "run 1 finished");
    host.signal("TERM").finish().exits(0);
    project.write("out/all.jsonl", project.read("old")[filler.len()..].to_owned() + &project.read("out/s.jsonl"));
    assert_eq!(project.titles("all"), numbers(20));
}

#[test]
fn a_host_that_stays_up_starts_spiders_once_their_folder_and_their_store_are_mended() {
    let (site, project) = (Site::tree(3), Project::new());
    project.spider("good", "rules", &site.url, "").spider("damaged", "rules", &site.url, "");
    project.spider("blocked", "rules", &site.url, "output = [{ file = 'shut/blocked.jsonl' }]");
    let host = project.write("shut", "not a folder").write("state/damaged.db", [b'x'; 4096]).start(&["run"]);
    for words in ["output shut/blocked.jsonl can't be written", "It is damaged", "good: run 1 finished"] {
        until_it_says(&host, words);
    }
    ["shut", "state/damaged.db"].iter().for_each(|file| fs::remove_file(project.path(file)).unwrap());
    until_it_says(&host, "blocked: run 1 finished");
    until_it_says(&host, "damaged: run 1 finished");
    assert_eq!((project.items("shut/blocked.jsonl").len(), project.titles("damaged")), (3, numbers(3)));
}

#[test]
fn outputs_and_logs_can_be_rotated_or_deleted_under_a_running_host() {
    let ((site, open), project) = (held_tree(100), Project::new());
    let config = "log.max_size = '1KiB'\noutput = [{ file = 'out/s.jsonl' }, { file = 'out/s.csv' }]";
    project.spider("s", "rules", &site.url, config).write("logs/s/requests.log.1", "old");
    let host = project.start(&["run", "--once"]);
    until_delivered(&project);
    eventually("the row is acknowledged", || project.run(&["status"]).stdout.contains("out/s.csv is up to date"));
    eventually("a request is logged", || !project.read("logs/s/requests.log").is_empty());
    fs::rename(project.path("out/s.jsonl"), project.path("old")).unwrap();
    fs::remove_file(project.path("logs/s/requests.log.1")).unwrap();
    project.write("out/s.csv", "");
    open();
    host.finish().exits(0);
    assert_eq!(project.titles("s"), numbers(100)[1..]);
    let rows = project.read("out/s.csv");
    assert!(rows.starts_with("\u{feff}url,title\r\n") && rows.lines().count() == 100, "{rows}");
}

#[test]
fn what_a_full_disk_left_in_the_compile_cache_does_not_keep_the_code_out() {
    let project = Project::new();
    project.spider("s", "rules", "http://127.0.0.1:1/", "");
    let check = || {
        start_after("export XDG_CACHE_HOME=$PWD/cache", &project, &["check"]).finish().exits(0);
        let files = walkdir::WalkDir::new(project.path("cache")).into_iter().flatten();
        let largest = files.filter(|file| file.path().is_file()).max_by_key(|file| file.metadata().unwrap().len());
        largest.unwrap().into_path()
    };
    let code = check();
    fs::remove_file(&code).unwrap();
    File::create(code.with_extension("wip-atomic-write-mod")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(check(), code);
}
