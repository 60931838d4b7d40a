//! A spider can hurt nothing but its own page.

use crate::support::{Project, Reply, Site, eventually, leaf, numbers, page};

#[test]
fn each_misdeed_costs_only_its_page_and_is_named() {
    let misdeeds = [
        ("loop", "`limits.time`"),
        ("allocate", "`limits.memory`"),
        ("recurse", "stack overflowed"),
        ("panic", "panicked at src/lib.rs:"),
        ("panic", "the spider's own words"),
        ("error", r"red \u{1b}[31m\nforged line"),
        ("items", "`limits.output`"),
        ("requests", "`limits.output`"),
        ("logs", "`limits.log`"),
        ("channel", "can't log to `../escape`"),
        ("handle", "4711"),
        ("handles", "`limits.memory`"),
        ("selector", "`limits.time`"),
        ("undeclared", "item `Visit` doesn't declare a field `titel`"),
    ];
    let site = Site::new(move |hit| match &hit.target[1..] {
        "" => page("home", misdeeds.iter().map(|(misdeed, _)| *misdeed).chain(["fine"])),
        "fine" => leaf("fine"),
        misdeed => Reply::html(format!("<title>{misdeed}</title><a href=/never></a>{}", "<p>text</p>".repeat(3000))),
    });
    let project = Project::new();
    project.spider(
        "h",
        "hostile",
        &site.url,
        "limits = { time = '4s', memory = '8MiB', output = '256KiB', log = '16KiB' }",
    );
    let done = project.run(&["run", "--once"]).exits(1).says("15 requests: 2 done, 13 failed");

    assert_eq!(project.titles("h"), ["fine", "home"]);
    assert!(!site.asked().contains(&"/never".to_owned()) && !done.stderr.contains('\x1b'));
    for (misdeed, words) in misdeeds {
        project.assert_failed("h", misdeed, words);
    }
}

#[test]
fn a_neighbour_finishes_while_spiders_loop_in_every_thread_they_have() {
    let looping = Site::new(|hit| match hit.target.as_str() {
        "/" => page("home", (0..64).map(|number| format!("/{number}"))),
        target => Reply::html(format!(
            "<title>{}</title>{}",
            ["loop", "selector"][target.len() % 2],
            "<p>text</p>".repeat(3000)
        )),
    });
    let (site, project) = (Site::tree(200), Project::new());
    project.spider("looping", "hostile", &looping.url, "limits.time = '1h'");
    project.spider("stuck", "hostile", &looping.url, "limits.time = '1h'\nsettings.hang_at_load = true");
    let host = project.spider("good", "rules", &site.url, "fetch.delay = '10ms'").start(&["run"]);
    eventually("the neighbour finishes", || host.stderr().contains("good: run 1 finished") && looping.hit_count() > 4);
    assert_eq!(project.titles("good"), numbers(200));
    host.signal("INT").finish().exits(0);
}

#[test]
fn a_spider_can_fill_only_its_share_of_the_store() {
    let site =
        Site::new(|hit| page("t", (0..200).map(|number| format!("{}/{number}", hit.target.trim_end_matches('/')))));
    let project = Project::new();
    project
        .spider("s", "rules", &site.url, "limits.queue = '30KiB'")
        .run(&["run", "--once", "--set", "limits.run_time=2s"])
        .exits(1)
        .says("`limits.queue`");
}
