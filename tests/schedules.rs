//! When runs start, and the commands that show and steer them, on both stores.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{Fleet, Project, Redis, Running, Site, eventually, leaf, on_both_stores, tree_page};

/// Longer than an idle host takes to notice work.
fn give_it_time() {
    sleep(Duration::from_millis(1500));
}

fn millisecond(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<Timestamp>().unwrap().as_millisecond()
}

/// A tree of three pages, whose leaves don't answer until the flag is set.
fn gated_site() -> (Site, Arc<AtomicBool>) {
    let gate = Arc::new(AtomicBool::new(false));
    let is_open = gate.clone();
    let site = Site::new(move |hit| {
        eventually("the gate opens", || hit.target == "/" || is_open.load(Ordering::Relaxed));
        tree_page(hit, 3)
    });
    (site, gate)
}

#[test]
fn a_firing_starts_one_run_with_an_empty_seen_set_however_many_hosts_there_are() {
    on_both_stores(|fleet| {
        let site = Site::tree(3);
        fleet.project.spider("s", "rules", &site.url, "schedule.cron = '*/2 * * * * *'");
        let _hosts = fleet.hosts();
        let runs = fleet.ended(3);
        assert!(runs.iter().all(|run| run["items"] == 3 && run["outcome"] == "finished"), "{runs:?}");
        for pair in runs.windows(2) {
            assert!(millisecond(&pair[0]["ended"]) / 2000 < millisecond(&pair[1]["started"]) / 2000, "{pair:?}");
        }
    });
}

#[test]
fn every_starts_at_once_and_then_that_long_after_the_last_run_ended() {
    on_both_stores(|fleet| {
        let site = Site::new(|_| {
            sleep(Duration::from_millis(700));
            leaf("slow")
        });
        fleet.project.spider("s", "rules", &site.url, "schedule.every = '1h'");
        let hosts = fleet.hosts();
        let first = fleet.ended(1).remove(0);
        assert_eq!(millisecond(&fleet.status()["next_start"]), millisecond(&first["ended"]) + 3_600_000);
        assert_eq!(fleet.status()["last_start"], first["started"]);
        drop(hosts);

        fleet.project.spider("s", "rules", &site.url, "schedule.every = '500ms'");
        let _hosts = fleet.hosts();
        for pair in fleet.ended(3).windows(2) {
            assert!(millisecond(&pair[1]["started"]) >= millisecond(&pair[0]["ended"]) + 500, "{pair:?}");
        }
    });
}

#[test]
fn runs_never_overlap_and_an_unfinished_one_is_resumed_and_not_seeded_again() {
    on_both_stores(|fleet| {
        let (site, gate) = gated_site();
        fleet.project.spider("s", "rules", &site.url, "schedule.cron = '* * * * * *'");
        let hosts = fleet.hosts();
        eventually("a leaf is asked for", || site.hits().len() > 1);
        give_it_time();
        fleet.project.run(&["start"]).exits(0).says("already under way");
        assert_eq!(fleet.runs().iter().map(|run| &run["outcome"]).collect::<Vec<_>>(), ["running"]);
        hosts.into_iter().for_each(|(host, _folder)| drop(host.signal("TERM").finish()));

        gate.store(true, Ordering::Relaxed);
        let _hosts = fleet.hosts();
        let first = fleet.ended(1).remove(0);
        assert_eq!((&first["id"], &first["requests"], &first["items"]), (&json!(1), &json!(3), &json!(3)));
    });
}

#[test]
fn firings_that_were_missed_give_one_run() {
    on_both_stores(|fleet| {
        let site = Site::tree(1);
        fleet.project.spider("s", "rules", &site.url, "").run(&["run", "--once"]).exits(0);
        let seconds = [1, 2].map(|later| (Timestamp::now().as_second() + later) % 60);
        let cron = format!("schedule.cron = '{},{} * * * * *'", seconds[0], seconds[1]);
        fleet.project.spider("s", "rules", &site.url, &cron);
        sleep(Duration::from_secs(2));
        fleet.project.run(&["status"]).prints("next start: due now");
        let _hosts = fleet.hosts();
        fleet.ended(2);
        give_it_time();
        assert_eq!((fleet.runs().len(), site.hits().len()), (2, 2));
    });
}

#[test]
fn cron_waits_for_its_first_firing_which_once_and_start_ignore() {
    on_both_stores(|fleet| {
        let site = Site::tree(1);
        fleet.project.spider("s", "rules", &site.url, "schedule = { cron = '0 8 29 2 *', timezone = 'Asia/Shanghai' }");
        let host = fleet.project.start(&["run"]);
        eventually("it waits", || host.stderr().contains("its next run starts"));
        let status = fleet.status();
        assert!(status["next_start"].as_str().unwrap().ends_with("-02-29T00:00:00Z") && status["run"].is_null());
        assert_eq!(status["nodes"], 1);
        fleet.project.run(&["start", "s"]).exits(0).says("a run starts now");
        fleet.ended(1);
        host.signal("TERM").finish().exits(0);
        fleet.project.run(&["run", "--once"]).exits(0);
        assert_eq!(site.hits().len(), 2);
        let listed = fleet.project.run(&["runs", "--limit", "1"]).prints("run 2").prints("finished").prints("1 item");
        assert_eq!(listed.stdout.lines().count(), 1);
    });
}

#[test]
fn without_a_schedule_only_the_first_run_starts_by_itself_until_a_reset() {
    on_both_stores(|fleet| {
        let site = Site::tree(1);
        fleet.project.spider("s", "rules", &site.url, "");
        let hosts = fleet.hosts();
        fleet.ended(1);
        drop(hosts);
        let _hosts = fleet.hosts();
        fleet.project.run(&["reset"]).exits(2);
        fleet.project.run(&["reset", "s", "--saved-state"]).exits(0).says("s: forgot its saved state\n");
        give_it_time();
        assert_eq!(site.hits().len(), 1);
        fleet.project.run(&["reset", "s"]).exits(0).says("forgot its run, its saved state, its sessions");
        assert_eq!(fleet.ended(2)[1]["items"], 1);
    });
}

#[test]
fn a_live_spider_can_be_paused_and_resumed() {
    on_both_stores(|fleet| {
        let gate = Arc::new(AtomicBool::new(false));
        let is_open = gate.clone();
        let site = Site::new(move |hit| {
            eventually("the gate opens", || is_open.load(Ordering::Relaxed));
            tree_page(hit, 3)
        });
        fleet.project.spider("s", "rules", &site.url, "");
        let _hosts = fleet.hosts();
        eventually("the first page is asked for", || site.hits().len() == 1);
        fleet.project.run(&["pause", "s"]).exits(0).says("s: paused");
        gate.store(true, Ordering::Relaxed);
        give_it_time();
        assert_eq!((site.hits().len(), &fleet.status()["paused"]), (1, &json!(true)));
        fleet.project.run(&["resume", "s"]).exits(0).says("s: resumed");
        assert_eq!(fleet.ended(1)[0]["items"], 3);
    });
}

#[test]
fn a_reset_ends_a_live_run_and_keeps_its_undelivered_items() {
    on_both_stores(|fleet| {
        let (site, gate) = gated_site();
        fleet.project.spider("s", "rules", &site.url, "schedule.cron = '0 0 29 2 *'\n[[output]]\nfile = 'bad/s.jsonl'");
        let host = fleet.project.start(&["run"]);
        eventually("it waits", || host.stderr().contains("its next run starts"));
        let _ = std::fs::remove_dir_all(fleet.project.path("bad"));
        fleet.project.write("bad", "a file where a folder should be").run(&["start"]).exits(0);
        eventually("an item waits", || fleet.status()["outputs"][0]["error"].is_string());
        fleet.project.run(&["reset", "s"]).exits(0);
        assert_eq!(fleet.ended(1)[0]["outcome"], "reset");
        gate.store(true, Ordering::Relaxed);
        std::fs::remove_file(fleet.project.path("bad")).unwrap();
        eventually("the item arrives", || fleet.project.read("bad/s.jsonl").contains(r#""title":"0""#));
    });
}

#[test]
fn hosts_in_different_zones_go_by_that_of_the_first() {
    let fleet = Fleet::new(Some(Redis::start()));
    fleet.project.spider("s", "rules", &Site::tree(1).url, "schedule.cron = '0 8 29 2 *'");
    let start = |zone: &str, command: &str| {
        let mut command = fleet.project.command(&[command]);
        command.env("TZ", zone);
        Running::new(command)
    };
    start("Europe/Berlin", "status").finish().exits(0);
    for (zone, local) in [("Asia/Shanghai", "-02-29 08:00:00"), ("UTC", "-02-29 00:00:00")] {
        let host = start(zone, "run");
        eventually("it waits", || host.stderr().contains("its next run starts"));
        assert!(host.stderr().contains(local));
    }
    assert_eq!(fleet.status()["timezone"], "Asia/Shanghai");
}

#[test]
fn a_schedule_that_cannot_be_kept_is_a_config_error() {
    for (schedule, words) in [
        ("cron = '@daily'\nevery = '1h'", "keep one of them"),
        ("cron = '61 * * * *'", "is not a cron expression"),
        ("cron = '0 0 30 2 *'", "never fires"),
        ("cron = '@daily'\ntimezone = 'Asia/Beijing'", "is not a time zone"),
        ("every = '0s'", "at least 1ms"),
    ] {
        let project = Project::new();
        project.write("plugins/s.toml", format!("component = 'rules'\n[schedule]\n{schedule}"));
        project.run(&["check"]).exits(2).says(words);
    }
}
