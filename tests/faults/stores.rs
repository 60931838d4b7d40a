//! Embedded stores whose files were harmed.

use std::fs;

use super::{held_tree, until_delivered};
use crate::support::{Project, Site, eventually, numbers};

#[test]
fn a_damaged_store_says_what_to_do_and_its_neighbour_goes_on() {
    let (site, project) = (Site::tree(3), Project::new());
    project.spider("s", "rules", &site.url, "").spider("good", "rules", &site.url, "");
    project.run(&["run", "--once"]).exits(0);
    let sound = rusqlite::Connection::open(project.path("state/s.db")).unwrap();
    let sql = "SELECT rootpage * 4096 FROM sqlite_schema WHERE name = 'outputs'";
    let page_end = sound.query_one(sql, [], |row| row.get::<_, u32>(0)).unwrap() as usize;
    drop(sound);
    let sound = fs::read(project.path("state/s.db")).unwrap();
    let garbled = |from: usize, to: usize| [&sound[..from], &vec![0xaa; to - from], &sound[to..]].concat();
    for damaged in [garbled(0, 100), sound[..10_000].to_vec(), garbled(page_end - 4096, page_end)] {
        let done = project.write("state/s.db", damaged).run(&["run", "--once"]).exits(1);
        done.says("s: the store state/s.db").says("It is damaged. Put back a backup").says("good: 3 requests: 3 done");
    }
    assert_eq!(project.titles("s"), numbers(3));
    fs::remove_file(project.path("state/s.db")).unwrap();
    project.run(&["run", "--once"]).exits(0).says("s: run 1 finished");
}

#[test]
fn a_store_that_has_gone_back_in_time_is_refused_until_its_files_are_back() {
    let ((site, open), project) = (held_tree(20), Project::new());
    let host = project.spider("s", "rules", &site.url, "").start(&["run", "--once"]);
    until_delivered(&project);
    eventually("the tally is noted", || project.read("state/s.db-tally").ends_with(" 1\n"));
    drop(host);
    open();
    let [database, log] = ["state/s.db", "state/s.db-wal"].map(|file| fs::read(project.path(file)).unwrap());
    let refused = || project.run(&["run", "--once"]).exits(1).says("missing or stale").says("state/s.db-tally");

    fs::remove_file(project.path("state/s.db-wal")).unwrap();
    refused();
    project.write("state/s.db", "");
    refused();
    project.write("state/s.db", database).write("state/s.db-wal", &log).run(&["run", "--once"]).exits(0);
    assert_eq!(project.titles("s"), numbers(20));

    project.write("state/s.db-wal", log);
    refused();
    fs::remove_file(project.path("state/s.db-tally")).unwrap();
    project.run(&["run", "--once"]).exits(0).says("resuming run 1");
}
