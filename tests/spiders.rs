//! Each spider has a world of its own, and a broken one stops no other.

use crate::support::{Project, Running, Site, leaf, numbers};

#[test]
fn two_configs_run_one_component_and_share_nothing() {
    let (site, project) = (Site::tree(20), Project::new());
    project.write("silkpen.toml", "[defaults]\nfetch.delay = '0s'\nsettings.label = 'shared'\n");
    project.spider("a", "probe", &site.url, "fetch.user_agent = 'a-bot'").spider(
        "b",
        "probe",
        &site.url,
        "settings.label = 'own'",
    );
    project.run(&["run", "--once"]).exits(0);
    for (spider, label) in [("a", "shared"), ("b", "own")] {
        assert_eq!(project.titles(spider), numbers(20));
        assert!(project.items(&format!("out/{spider}.jsonl")).iter().all(|item| item["label"] == label));
        assert_eq!(project.read(&format!("logs/{spider}/titles.log")).matches(label).count(), 20);
    }
    assert_eq!(site.hits().iter().filter(|hit| hit.header("user-agent") == Some("a-bot")).count(), 20);
}

#[test]
fn each_broken_plugin_is_reported_by_name_and_stops_no_other() {
    let (site, project) = (Site::tree(5), Project::new());
    project.spider("good", "probe", &site.url, "settings.label = ''");
    project.spider("typo", "rules", &site.url, "fetch.dely = '1s'").spider("unset", "probe", &site.url, "");
    let good = std::fs::read(project.path("plugins/probe.wasm")).unwrap();
    let future = regex::bytes::Regex::new(r"@1\.0\.0").unwrap().replace_all(&good, b"@2.0.0");
    let components: [(&str, &[u8]); 4] = [
        ("cut", &good[..good.len() / 2]),
        ("text", b"<html>404</html>"),
        ("future", &future),
        ("other", b"\0asm\x0d\0\x01\0"),
    ];
    for (name, bytes) in components {
        project.write(&format!("plugins/{name}.wasm"), bytes).write(&format!("plugins/{name}.toml"), "");
    }
    project.write("plugins/absent.toml", "").write("plugins/lone.wasm", &good);

    let faults = [
        ("typo", "fetch.delay"),
        ("unset", "label"),
        ("cut", "cut.wasm"),
        ("text", "not a WebAssembly"),
        ("future", "another WIT"),
        ("other", "another WIT"),
        ("absent", "silkpen build"),
        ("lone", "lone.toml"),
    ];
    for done in [project.run(&["check"]).exits(2).says("good: ok"), project.run(&["run", "--once"]).exits(1)] {
        for (name, words) in faults {
            let line = done.stderr.lines().find(|line| line.starts_with(&format!("error: {name}: ")));
            assert!(line.is_some_and(|line| line.contains(words)), "{name} in:\n{}", done.stderr);
        }
    }
    assert_eq!(project.titles("good"), numbers(5));
    project.run(&["run", "--once", "typo"]).exits(2);
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    let project = Project::new();
    project.spider("books", "rules", "http://127.0.0.1:1/", "").spider("news", "rules", "http://127.0.0.1:1/", "");
    for command in ["run", "check", "status"] {
        project.run(&[command, "boks"]).exits(2).says("books, news");
    }
}

#[test]
fn check_shows_the_effective_config_and_touches_nothing() {
    let (site, project) = (Site::tree(1), Project::new());
    project.spider("s", "probe", &site.url, "settings.label = 'x'");
    let done = project.run(&["check", "--set", "fetch.retries=7"]).exits(0);
    done.prints("delay = \"0s\"").prints("retries = 7").prints("per_host = 2").prints("number: integer, optional");
    assert!(site.hit_count() == 0 && ["out", "state", "logs"].iter().all(|folder| !project.path(folder).exists()));
}

#[test]
fn a_store_of_a_newer_format_is_refused_untouched() {
    let (site, project) = (Site::tree(1), Project::new());
    project.spider("s", "rules", &site.url, "").write("state/s.db", "");
    rusqlite::Connection::open(project.path("state/s.db")).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = std::fs::read(project.path("state/s.db")).unwrap();
    project.run(&["run", "--once"]).exits(1).says("format 999");
    assert_eq!(std::fs::read(project.path("state/s.db")).unwrap(), before);
}

#[test]
fn secrets_are_sent_but_never_shown() {
    let (site, project) = (Site::new(|_| leaf("t")), Project::new());
    let url = format!("http://user:url-password@{}/?key=${{API_KEY}}", site.host);
    project.spider("s", "probe", &url, "settings.label = '${LABEL}'");
    let mut shown = String::new();
    for arguments in [&["check"][..], &["run", "--once"]] {
        let mut command = project.command(arguments);
        command.env("API_KEY", "env-key-123").env("LABEL", "env-label-456");
        let done = Running::new(command).finish().exits(0);
        shown += &(done.stdout + &done.stderr);
    }
    for log in std::fs::read_dir(project.path("logs/s")).unwrap() {
        shown += &std::fs::read_to_string(log.unwrap().path()).unwrap();
    }
    assert!(["url-password", "env-key", "env-label"].iter().all(|secret| !shown.contains(secret)), "{shown}");
    let hit = &site.hits()[0];
    assert_eq!(
        (hit.target.as_str(), hit.header("authorization")),
        ("/?key=env-key-123", Some("Basic dXNlcjp1cmwtcGFzc3dvcmQ="))
    );
}

#[test]
fn source_that_was_edited_after_the_build_is_pointed_out() {
    let (site, project) = (Site::tree(1), Project::new());
    project.write("plugins/probe/Cargo.toml", "").spider("s", "probe", &site.url, "settings.label = ''");
    assert!(!project.run(&["run", "--once"]).stderr.contains("warning"));
    project
        .write("plugins/probe/src/deep/more.rs", "")
        .run(&["run", "--once"])
        .exits(0)
        .says("changed since `silkpen build`");
}
