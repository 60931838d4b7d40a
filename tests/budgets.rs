//! A host's politeness budget holds across nodes, as the site measures it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::support::{Project, Redis, Reply, Running, Site, eventually, tree_page};

const ENDLESS: usize = 1 << 20;

/// Each node has a spider of its own, so the budget is all that they share.
fn node(redis: &Redis, site: &Site, name: &str, fetch: &str) -> (Running, Project) {
    let config = format!("store.redis = '{}'\nfetch = {{ user_agent = '{name}', robots = false, {fetch} }}", redis.url);
    let project = Project::new();
    (project.spider(name, "rules", &site.url, &config).start(&["run"]), project)
}

fn until_served(site: &Site, names: &[&str], pages: usize) {
    let before = site.hit_count();
    eventually("each node gets its turns", || {
        let hits = site.hits();
        names
            .iter()
            .all(|name| hits[before..].iter().filter(|hit| hit.header("user-agent") == Some(name)).count() >= pages)
    });
}

#[test]
fn three_nodes_keep_one_delay_and_take_turns() {
    let (redis, site) = (Redis::start(), Site::tree(ENDLESS));
    let _nodes = ["a", "b", "c"].map(|name| node(&redis, &site, name, "delay = '150ms'"));
    until_served(&site, &["a", "b", "c"], 6);
    // The site's own threads may be late in noting a request.
    assert!(site.gaps().iter().all(|gap| gap.as_millis() >= 100), "{:?}", site.gaps());
    assert!(site.gaps().iter().sum::<Duration>().as_millis() >= 149 * site.gaps().len() as u128);
    let left: i64 = redis.call(&["PTTL", &format!("silkpen:{{/hosts}}:{}", site.host)]);
    assert!((1..=12_000).contains(&left), "{left}");
}

#[test]
fn three_nodes_keep_one_limit_of_requests_in_flight() {
    let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let site = Site::new(move |hit| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        sleep(Duration::from_millis(20));
        now.fetch_sub(1, SeqCst);
        tree_page(hit, ENDLESS)
    });
    let redis = Redis::start();
    let _nodes = ["a", "b", "c"].map(|name| node(&redis, &site, name, "per_host = 4"));
    until_served(&site, &["a", "b", "c"], 60);
    assert_eq!(most.load(SeqCst), 4);
}

#[test]
fn a_bold_node_does_not_starve_a_careful_one() {
    let site = Site::new(|hit| {
        sleep(Duration::from_millis(20));
        tree_page(hit, ENDLESS)
    });
    let redis = Redis::start();
    let _bold = node(&redis, &site, "bold", "per_host = 16");
    until_served(&site, &["bold"], 50);
    let _careful = node(&redis, &site, "careful", "per_host = 1, delay = '50ms'");
    until_served(&site, &["bold", "careful"], 10);
}

#[test]
fn retry_after_holds_back_a_node_that_was_not_told() {
    let site = Site::new(|hit| match hit.nth {
        0 if hit.target == "/" => Reply::new(429, "").header("Retry-After: 3"),
        _ => tree_page(hit, 3),
    });
    let redis = Redis::start();
    let _told = node(&redis, &site, "a", "per_host = 1");
    eventually("it is refused", || site.hit_count() == 1);
    let _other = node(&redis, &site, "b", "per_host = 1");
    until_served(&site, &["b"], 1);
    assert!(site.gaps()[0] >= Duration::from_secs(3), "{:?}", site.gaps());
}

#[test]
fn a_dead_nodes_slots_come_back() {
    let site = Site::new(|hit| {
        sleep(Duration::from_secs(if hit.header("user-agent") == Some("a") { 30 } else { 0 }));
        tree_page(hit, 3)
    });
    let redis = Redis::start();
    let doomed = node(&redis, &site, "a", "per_host = 1");
    eventually("it holds the slot", || site.hit_count() == 1);
    drop(doomed);
    let (died, _heir) = (Instant::now(), node(&redis, &site, "b", "per_host = 1"));
    until_served(&site, &["b"], 1);
    assert!((8..20).contains(&died.elapsed().as_secs()), "{:?}", died.elapsed());
}

#[test]
fn a_node_that_ends_leaves_no_slot_taken_and_one_that_is_alone_seldom_asks() {
    let (shared, own, site) = (Redis::start(), Redis::start(), Site::tree(1000));
    let project = Project::new();
    project.write("silkpen.toml", format!("store.redis = '{}'\ndefaults.fetch.delay = '0s'", shared.url));
    project.spider("s", "rules", &site.url, &format!("store.redis = '{}'\nfetch.per_host = 16", own.url));
    project.run(&["run", "--once"]).exits(0);

    let held = "for _, node in pairs(cmsgpack.unpack(redis.call('GET', KEYS[1])).nodes) do return node.held end";
    assert_eq!(shared.call::<usize>(&["EVAL", held, "1", &format!("silkpen:{{/hosts}}:{}", site.host)]), 0);
    let stats: String = shared.call(&["INFO", "commandstats"]);
    let calls = stats.split("cmdstat_evalsha:calls=").nth(1).and_then(|rest| rest.split(',').next()).unwrap();
    assert!(calls.parse::<usize>().unwrap() < 500, "{calls} calls");
}
