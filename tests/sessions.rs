//! Logins, with the `members` example against a site whose sessions expire.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::support::{Project, Reply, Site, eventually, leaf, redirect};

#[derive(Default)]
struct Desk {
    logins: usize,
    /// How many more pages the current session opens.
    pages_left: usize,
    /// Requests for pages that came while a login was under way.
    intruders: usize,
    login_began: Option<std::time::Instant>,
}

/// 60 pages behind a login that lasts for `lifetime` of them and takes `login_time`.
fn site(lifetime: usize, login_time: Duration) -> (Site, Arc<Mutex<Desk>>) {
    let desk = Arc::<Mutex<Desk>>::default();
    let shared = desk.clone();
    let site = Site::new(move |hit| {
        let form =
            || Reply::html("<form id=login method=post action=/login><input name=user><input name=password></form>");
        if hit.method == "POST" {
            shared.lock().unwrap().login_began = Some(hit.at);
            std::thread::sleep(login_time);
        }
        let mut desk = shared.lock().unwrap();
        if hit.method == "POST" {
            (desk.logins, desk.login_began) = (desk.logins + 1, None);
            if hit.body != b"user=ada&password=right" {
                return form();
            }
            desk.pages_left = lifetime;
            return leaf("welcome").header(format!("Set-Cookie: session={}", desk.logins));
        } else if hit.target == "/login" {
            return form();
        }
        // What was sent before the spider could know has a moment to arrive.
        desk.intruders +=
            usize::from(desk.login_began.is_some_and(|began| hit.at > began + Duration::from_millis(500)));
        if desk.pages_left == 0 || hit.header("cookie") != Some(&format!("session={}", desk.logins)) {
            return redirect(302, "/login");
        }
        desk.pages_left -= 1;
        match &hit.target[1..] {
            "" => Reply::html(format!(
                "<p class=stock>{}",
                (0..60).map(|id| format!("<a href=/{id}></a>")).collect::<String>()
            )),
            id => Reply::html(format!("<h1>{id}</h1><p class=metres>1")),
        }
    });
    (site, desk)
}

fn project(site: &Site, password: &str, config: &str) -> Project {
    let project = Project::new();
    project.spider(
        "m",
        "members",
        &site.url,
        &format!("settings = {{ user = 'ada', password = '{password}' }}\n{config}"),
    );
    project
}

#[track_caller]
fn assert_each_page(project: &Project, times: usize) {
    let mut ids: Vec<usize> =
        project.items("out/m.jsonl").iter().map(|item| item["name"].as_str().unwrap().parse().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, (0..60 * times).map(|id| id / times).collect::<Vec<_>>());
}

#[test]
fn a_cached_crawl_behind_a_login_is_rerun_without_the_site() {
    let (site, _) = site(25, Duration::ZERO);
    let project = project(&site, "right", "fetch.cache = true");
    project.run(&["run", "--once"]).exits(0);
    let hits = site.hit_count();
    project.run(&["run", "--once"]).exits(0);
    assert_each_page(&project, 2);
    assert_eq!(site.hit_count(), hits);
}

#[test]
fn each_expiry_runs_one_login_while_the_other_requests_wait() {
    let (site, desk) = site(25, Duration::from_millis(2500));
    let project = project(&site, "right", "fetch.per_host = 8");
    project.run(&["run", "--once"]).exits(0).says("0 failed, 0 skipped");
    assert_each_page(&project, 1);
    let desk = desk.lock().unwrap();
    assert_eq!((desk.logins, desk.intruders), (3, 0));
}

#[test]
fn a_login_survives_a_kill_and_a_new_run_until_it_is_reset() {
    let (site, desk) = site(1000, Duration::ZERO);
    let project = project(&site, "right", "fetch.delay = '20ms'");
    let host = project.start(&["run", "--once"]);
    eventually("some items are out", || !project.read("out/m.jsonl").is_empty());
    drop(host);
    for (times, logins) in [(1, 1), (2, 1), (3, 2)] {
        if logins == 2 {
            project.run(&["reset", "m", "--sessions"]).exits(0);
        }
        project.run(&["run", "--once", "--set", "fetch.delay=0s"]).exits(0);
        assert_each_page(&project, times);
        assert_eq!(desk.lock().unwrap().logins, logins);
    }
}

#[test]
fn a_kill_in_the_middle_of_a_login_leaves_nothing_stuck() {
    let (site, desk) = site(1000, Duration::from_millis(600));
    let project = project(&site, "right", "fetch.concurrency = 1");
    let host = project.start(&["run", "--once"]);
    eventually("the login is under way", || desk.lock().unwrap().login_began.is_some());
    drop(host);
    project.run(&["run", "--once"]).exits(0);
    assert_each_page(&project, 1);
}

#[test]
fn a_wrong_password_is_tried_only_a_few_times_and_the_pages_are_kept() {
    let (site, desk) = site(1000, Duration::ZERO);
    let project = project(&site, "wrong", "");
    let starts = format!("start_urls=[{}]", (0..60).map(|id| format!("'{}{id}',", site.url)).collect::<String>());
    project
        .run(&["run", "--once", "--set", &starts])
        .exits(1)
        .says("60 failed: session-expired")
        .says("refused the password");
    assert_eq!(desk.lock().unwrap().logins, 3);

    project.run(&["retry", "--reason", "session-expired"]).exits(0);
    project.run(&["run", "--once", "--set", &starts, "--set", "settings.password=right"]);
    assert_each_page(&project, 1);
}
