//! Parquet, CSV for Excel, and paths that change with the run.

use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Project, Running, Site, eventually, leaf, numbers, tree_page};

fn parquet_titles(project: &Project, folder: &str) -> Vec<String> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/read-parquet");
    let done = Command::new(script).arg(project.path(folder)).output().unwrap();
    let rows: Vec<Value> = serde_json::from_slice(&done.stdout).unwrap_or_else(|_| panic!("{done:?}"));
    let mut titles: Vec<_> = rows.iter().map(|row| row["title"].as_str().unwrap().to_owned()).collect();
    titles.sort();
    titles
}

#[test]
fn kills_leave_each_item_once_in_the_files_and_the_parquet_of_its_run() {
    const PAGES: usize = 600;
    let site = Site::new(|hit| {
        std::thread::sleep(Duration::from_millis(4));
        tree_page(hit, PAGES)
    });
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(6));
    project.spider(
        "s",
        "rules",
        &site.url,
        "output = [{ file = 'out/{run}/s.jsonl' }, { file = 'out/{run}.parquet' }]",
    );
    // The kills fall into two runs, and perhaps between them.
    while site.hit_count() < PAGES * 3 / 2 {
        let (before, mut host) = (site.hit_count(), project.start(&["run", "--once"]));
        eventually("the crawl resumes", || site.hit_count() > before || !host.is_running());
        std::thread::sleep(Duration::from_millis(random.u64(0..200)));
    }
    project.run(&["run", "--once"]).exits(0);
    for run in [1, 2] {
        let lines = project.items(&format!("out/{run}/s.jsonl"));
        let mut titles: Vec<_> = lines.iter().map(|item| item["title"].as_str().unwrap()).collect();
        titles.sort();
        assert_eq!(titles, numbers(PAGES));
        assert_eq!(parquet_titles(&project, &format!("out/{run}.parquet")), numbers(PAGES));
        assert_eq!(project.path(&format!("out/{run}.parquet")).read_dir().unwrap().count(), 1);
    }
}

#[test]
fn the_date_in_a_path_is_the_local_one() {
    let (site, project) = (Site::tree(1), Project::new());
    // These are more than a day apart, so at most one has the date of UTC.
    for (zone, hours) in [("EAST-14", 14), ("WEST+12", -12)] {
        let zone_offset = jiff::tz::TimeZone::fixed(jiff::tz::offset(hours));
        let today = || jiff::Timestamp::now().to_zoned_datetime(zone_offset.clone()).date();
        let (before, mut command) =
            (today(), project.command(&["crawl", &site.url, "-o", &format!("{zone}/{{date}}.csv")]));
        command.env("TZ", zone);
        Running::new(command).finish().exits(0);
        assert!([before, today()].iter().any(|date| project.read(&format!("{zone}/{date}.csv")).contains(&site.url)));
    }
}

#[test]
fn unknown_placeholders_and_patterns_that_can_meet_are_refused() {
    let (site, project) = (Site::tree(1), Project::new());
    let spider =
        |name, file: &str| project.spider(name, "rules", &site.url, &format!("output = [{{ file = {file:?} }}]"));
    spider("a", "out/{time}.csv").run(&["check"]).exits(2).says("unknown placeholder");
    spider("a", "out/shop{run}.csv");
    for file in ["out/../out/shop{run}.csv", "out/shop2{run}.csv", "out/shop7.csv"] {
        spider("b", file).run(&["check"]).exits(2).says("write one file");
    }
    spider("b", "out/shop2-{run}.csv").run(&["check"]).exits(0);
}

#[test]
fn codes_are_plain_in_csv_and_kept_from_becoming_numbers_in_the_excel_format() {
    let (site, project) = (Site::new(|_| leaf("0069012345678")), Project::new());
    project.spider("s", "rules", &site.url, "output = [{ file = 'a.csv' }, { file = 'b.csv', format = 'excel' }]");
    project.run(&["run", "--once"]).exits(0);
    let with_cell = |cell| format!("\u{feff}url,title\r\n{},{cell}\r\n", site.url);
    assert_eq!(project.read("a.csv"), with_cell("0069012345678"));
    assert_eq!(project.read("b.csv"), with_cell(r#""=""0069012345678""""#));
}
