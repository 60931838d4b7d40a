//! A host that stays up follows changes to `plugins/`.

use std::fs;

use crate::support::{Project, Redis, Running, Site, eventually, numbers};

const SLOW: &str = "fetch.delay = '20ms'\nsettings.label = ";

#[track_caller]
fn until_said(host: &Running, words: &str, times: usize) {
    eventually(words, || host.stderr().matches(words).count() >= times);
}

fn until_label(project: &Project, label: &str) {
    eventually(label, || project.read("out/s.jsonl").contains(&format!("\"label\":\"{label}\"")));
}

#[test]
fn a_changed_config_takes_over_the_queue_and_a_broken_file_leaves_the_old_version_running() {
    let (site, other, project) = (Site::tree(1500), Site::tree(3), Project::new());
    project.spider("s", "probe", &site.url, &format!("{SLOW}'old'")).spider("calm", "rules", &other.url, "");
    let host = project.start(&["run"]);
    until_label(&project, "old");

    let (config, component) = (project.read("plugins/s.toml"), fs::read(project.path("plugins/probe.wasm")).unwrap());
    let breakages = [
        ("s.toml", b"start_urls = [".to_vec()),
        ("s.toml", b"component = 'probe.wasm'\nsettings.label = 'cut'".to_vec()),
        ("probe.wasm", component[..9000].to_vec()),
    ];
    for (times, (file, content)) in (1..).zip(breakages) {
        project.write("plugins/s.toml", &config).write(&format!("plugins/{file}"), content);
        until_said(&host, "The version that was running goes on", times);
        let before = site.hit_count();
        eventually("the crawl goes on", || site.hit_count() > before + 3);
    }
    assert!(project.read("logs/s/errors.log").contains("probe.wasm"));

    project
        .write("plugins/probe.wasm", component)
        .write("plugins/s.toml", config.replace("'old'", "'new'").replace("20ms", "0s"));
    until_said(&host, "s: run 1 finished", 1);
    until_label(&project, "new");
    assert_eq!(project.titles("s"), numbers(1500));
    assert!(!host.signal("TERM").finish().exits(0).stderr.contains("calm: reloaded"));
}

#[test]
fn a_spider_that_is_dropped_in_starts_and_one_that_is_removed_stops_with_its_queue_kept() {
    let (site, other, project) = (Site::tree(600), Site::tree(1), Project::new());
    let host = project.spider("calm", "rules", &other.url, "").start(&["run"]);
    until_said(&host, "calm: run 1 finished", 1);
    for (times, file) in (1..).zip(["plugins/s.toml", "plugins/probe.wasm"]) {
        let before = site.hit_count();
        project.spider("s", "probe", &site.url, &format!("{SLOW}''"));
        eventually("it crawls", || site.hit_count() > before + 3);
        fs::remove_file(project.path(file)).unwrap();
        until_said(&host, "s: it was removed", times);
    }
    project.spider("s", "probe", &site.url, "settings.label = ''");
    until_said(&host, "s: run 1 finished", 1);
    assert_eq!(project.titles("s"), numbers(600));
}

#[test]
fn requests_for_a_callback_that_is_gone_become_failures() {
    let (site, project) = (Site::tree(500), Project::new());
    let host = project.spider("s", "requests", &site.url, "fetch.delay = '2s'").start(&["run"]);
    eventually("the start page is done", || project.run(&["status"]).stdout.contains("1 done"));
    project.spider("s", "rules", &site.url, "");
    until_said(&host, "run 1 finished", 1);
    project.run(&["failures"]).prints("no page callback `report`");
}

#[test]
fn in_a_rolling_deploy_the_old_node_leaves_the_work_to_the_new_until_it_is_upgraded() {
    let (redis, site) = (Redis::start(), Site::tree(100_000));
    let config = format!("store.redis = '{}'\n{SLOW}", redis.url);
    let [old, new] = ["old", "new"].map(|label| {
        let project = Project::new();
        project.spider("s", "probe", &site.url, &format!("{config}'{label}'"));
        project
    });
    let hosts = [old.start(&["run"]), new.start(&["run"])];
    eventually("both work", || [&old, &new].iter().all(|node| node.read("logs/s/titles.log").contains(" for ")));
    // A custom section makes it another component.
    let next = [&fs::read(new.path("plugins/probe.wasm")).unwrap()[..], b"\0\x02\x01v"].concat();
    new.write("plugins/probe.wasm", &next);
    until_said(&hosts[0], "leaves the work to it", 1);

    let (handled, before) = (old.read("logs/s/titles.log"), site.hit_count());
    eventually("the new node goes on", || site.hit_count() > before + 30);
    assert_eq!(old.read("logs/s/titles.log"), handled);
    old.write("plugins/probe.wasm", &next);
    eventually("the old node joins again", || old.read("logs/s/titles.log") != handled);
}
