//! A spider's private store, on both stores.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use crate::support::{Project, Redis, Site, eventually, leaf, numbers, page, tree_page};

const BUSY: &str = "settings.does = 'count'\nfetch.per_host = 64";

fn on_both_stores(test: impl Fn(&Project)) {
    test(&Project::new());
    test(&Project::on_store(Some(&Redis::start())));
}

/// Pages titled 0 to `count - 1`, each of which leads to the next.
fn chain(count: usize) -> Site {
    Site::new(move |hit| {
        let number: usize = hit.target[1..].parse().unwrap_or(0);
        page(&number.to_string(), (number + 1 < count).then(|| format!("/{}", number + 1)))
    })
}

/// Each count once, since a file on the Redis store may get an item again.
fn counts(projects: &[&Project]) -> Vec<String> {
    let mut counts: Vec<_> = projects.iter().flat_map(|project| project.titles("s")).collect();
    counts.sort();
    counts.dedup();
    counts
}

#[test]
fn pages_that_share_a_counter_lose_no_update_and_are_fetched_once() {
    on_both_stores(|project| {
        let site = Site::tree(600);
        project.spider("s", "keeper", &site.url, BUSY).run(&["run", "--once"]).exits(0);
        assert_eq!((project.titles("s"), site.hits().len()), (numbers(600), 600));
    });
}

#[test]
fn two_nodes_that_share_a_counter_lose_no_update_and_fetch_each_page_once() {
    let (redis, agents) = (Redis::start(), Mutex::new(HashSet::new()));
    let site = Site::new(move |hit| {
        agents.lock().unwrap().insert(hit.header("user-agent").unwrap().to_owned());
        // It queues more pages than one node leases at a time, so the other finds work however late it is.
        if hit.target == "/" {
            return page("0", (1..600).map(|number| format!("/{number}")));
        }
        eventually("both nodes take part", || agents.lock().unwrap().len() == 2);
        tree_page(hit, 600)
    });
    let projects = [Project::on_store(Some(&redis)), Project::on_store(Some(&redis))];
    for (project, name) in projects.iter().zip(["one", "two"]) {
        let config = format!("{BUSY}\nfetch.concurrency = 24\nfetch.user_agent = '{name}'");
        project.spider("s", "keeper", &site.url, &config);
    }
    for node in projects.each_ref().map(|project| project.start(&["run", "--once"])) {
        node.finish().exits(0);
    }
    assert_eq!((counts(&projects.each_ref()), site.hits().len()), (numbers(600), 600));
}

#[test]
fn a_counter_stays_in_step_with_the_items_through_kills() {
    on_both_stores(|project| {
        let site = Site::new(|hit| {
            std::thread::sleep(Duration::from_millis(40));
            tree_page(hit, 600)
        });
        project.spider("s", "keeper", &site.url, BUSY);
        for _ in 0..2 {
            let (before, _host) = (site.hit_count(), project.start(&["run", "--once"]));
            eventually("the crawl goes on", || site.hit_count() > before + 100);
        }
        project.run(&["run", "--once"]).exits(0).says("600 done");
        assert_eq!(counts(&[project]), numbers(600));
    });
}

#[test]
fn state_lasts_across_runs_is_not_shared_and_has_nothing_from_a_failed_page() {
    on_both_stores(|project| {
        let site = Site::new(|hit| if hit.target == "/" { page("good", ["/bad"]) } else { leaf("bad") });
        project.spider("s", "keeper", &site.url, BUSY).spider("other", "keeper", &site.url, BUSY);
        for name in ["s", "s", "other"] {
            project.run(&["run", "--once", name]).exits(1).says("a bad page");
        }
        assert_eq!((project.titles("s"), project.titles("other")), (numbers(2), numbers(1)));
    });
}

#[test]
fn values_keep_their_types_and_a_removed_key_is_gone() {
    on_both_stores(|project| {
        let site = chain(2);
        project.spider("s", "keeper", &site.url, "settings.does = 'types'").run(&["run", "--once"]).exits(0);
        let expected = [r#"["丝", "丝"]"#, r#"["丝"]"#];
        let expected = expected.map(|names| format!("{names} false None the saved state's `names` is not a u32"));
        assert_eq!(project.titles("s"), expected);
    });
}

#[test]
fn prepare_reads_what_earlier_pages_saved() {
    on_both_stores(|project| {
        let site = chain(3);
        project.spider("s", "keeper", &site.url, "settings.does = 'sign'").run(&["run", "--once"]).exits(0);
        let sent: Vec<_> = site.hits().iter().map(|hit| hit.header("x-count").unwrap().to_owned()).collect();
        assert_eq!(sent, numbers(3));
    });
}

#[test]
fn the_limit_stops_growth_whatever_a_page_reads_and_lets_a_value_be_replaced() {
    on_both_stores(|project| {
        let site = chain(10);
        project.spider("s", "keeper", &site.url, "settings.does = 'hoard'\nlimits.state = '4KiB'");
        project.spider("same", "keeper", &site.url, "settings.does = 'overwrite'\nlimits.state = '4KiB'");
        project.run(&["run", "--once", "s"]).exits(1).says("`limits.state`");
        assert_eq!(project.titles("s"), numbers(3));
        project.run(&["run", "--once", "same"]).exits(0).says("10 done");
    });
}
