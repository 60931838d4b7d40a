//! A second run carries only what has changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{Project, Redis, Reply, Site, page};

#[test]
fn only_items_whose_content_changed_are_emitted_on_either_store() {
    let redis = Redis::start();
    for store in [String::new(), format!("store.redis = '{}'", redis.url)] {
        let site = Site::new(|hit| {
            let price = [1, 1, 2, 1, 1][hit.nth];
            Reply::html(format!("<li><b>a</b><i>{price}</i><u>{0}</u><li><b>b</b><i>9</i><u>{0}</u>", hit.nth))
        });
        let config = "incremental = { changed_only = true, ignore = ['seen'] }
                      settings = { each = 'li', key = 'title', fields = { title = 'b', price = 'i', seen = 'u' } }";
        let project = Project::new();
        let run =
            || project.spider("s", "rules", &site.url, &format!("{store}\n{config}")).run(&["run", "--once"]).exits(0);
        run();
        assert!(!run().says("2 items left out as unchanged").stderr.contains("no items"));
        run().says("with 1 item");
        run().says("with 1 item");
        assert_eq!(project.titles("s"), ["a", "a", "a", "b"]);
        project.run(&["reset", "s", "--saved-state"]).exits(0);
        run().says("with 2 items");
    }
}

#[test]
fn changed_only_needs_a_key() {
    let project = Project::new();
    project
        .spider("s", "rules", "http://127.0.0.1:1/", "incremental.changed_only = true")
        .run(&["check"])
        .exits(2)
        .says("settings.key");
}

#[test]
fn an_unchanged_page_is_not_downloaded_and_still_leads_to_its_children() {
    let version = Arc::new(AtomicUsize::new(0));
    let current = version.clone();
    let site = Site::new(move |hit| {
        const DATE: &str = "Tue, 05 Jan 2027 10:00:00 GMT";
        let tag = format!("\"{}\"", if hit.target == "/b" { current.load(Ordering::SeqCst) } else { 0 });
        match hit.target.as_str() {
            _ if hit.header("if-none-match") == Some(&tag) || hit.header("if-modified-since") == Some(DATE) => {
                Reply::new(304, "")
            }
            "/" => page("index", ["/list", "/plain"]).header(format!("Last-Modified: {DATE}")),
            "/plain" => page("plain", ["/"]),
            "/list" => page("list", ["/", "/a", "/b"]).header(format!("ETag: {tag}")),
            target => page(&format!("{target} {}", tag.trim_matches('"')), ["/list"]).header(format!("ETag: {tag}")),
        }
    });
    let project = Project::new();
    project.spider("s", "rules", &site.url, "incremental.revalidate = true");
    let run = |arguments: &[&str]| {
        let _ = std::fs::remove_file(project.path("out/s.jsonl"));
        (
            project.run(&[&["run", "--once"], arguments].concat()).exits(0).says("5 requests: 5 done"),
            project.titles("s"),
        )
    };
    assert_eq!(run(&[]).1.len(), 5);
    version.store(1, Ordering::SeqCst);
    let (done, titles) = run(&[]);
    done.says("3 pages unchanged");
    assert_eq!(titles, ["/b 1", "plain"]);
    assert_eq!(run(&[]).1, ["plain"]);
    assert_eq!(run(&["--set", "settings.fields.more=h1"]).1.len(), 5, "other settings make other items");
}
