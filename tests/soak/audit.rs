//! Compares what each output holds with what the sites are owed.

use std::collections::{BTreeSet, HashSet};

use super::backends::TOPIC;
use super::fleet::{Fleet, Spider};
use super::site::title_in;
use crate::servers::Database;
use crate::support::{Project, Record};

#[derive(Debug, Default, PartialEq, Eq)]
struct Tally {
    lost: usize,
    repeated: usize,
    /// Items of no page that counted.
    stray: usize,
}

impl Tally {
    fn of(owed: &HashSet<String>, items: &[String]) -> Self {
        let titles: HashSet<_> = items.iter().map(|item| title_in(item)).collect();
        let arrived = titles.iter().filter(|title| owed.contains(**title)).count();
        Self { lost: owed.len() - arrived, repeated: items.len() - titles.len(), stray: titles.len() - arrived }
    }

    fn keeps(&self, promise: Promise) -> bool {
        self.lost == 0 && self.stray == 0 && (self.repeated == 0 || promise == Promise::AtLeastOnce)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Promise {
    ExactlyOnce,
    AtLeastOnce,
}

/// Prints the figures, and returns the promises that were broken.
pub fn audit(fleet: &Fleet) -> Vec<String> {
    let (records, mut broken) = (fleet.backends.kafka.records(TOPIC), Vec::new());
    let mut totals = [0; 6];
    let row =
        |name: &str, cells: [String; 6]| println!("{name:14}{}", cells.map(|cell| format!("{cell:>10}")).concat());
    row("spider", ["runs", "pages", "faults", "items", "lost", "repeated"].map(String::from));
    for spider @ Spider { name, roles, site, .. } in &fleet.spiders {
        let (owed, mut lost, mut repeated) = (site.owed(), 0, 0);
        for (output, promise, items) in arrivals(fleet, spider, &records) {
            let tally = Tally::of(&owed, &items);
            if !tally.keeps(promise) {
                broken.push(format!("{name}: {output} promises {promise:?}, and has {tally:?}"));
            }
            (lost, repeated) = (lost.max(tally.lost), repeated + tally.repeated);
        }
        let status = fleet.project(roles[0]).run(&["status", name, "--json"]).exits(0).items();
        let (runs, ledger) = (status[0]["run"]["id"].as_u64().unwrap() as usize, site.ledger.lock());
        if runs != ledger.crawled.len() {
            broken.push(format!("{name}: it had {runs} runs, and its site saw {}", ledger.crawled.len()));
        }
        let figures = [runs, ledger.pages, ledger.faulted.len(), owed.len(), lost, repeated];
        totals.iter_mut().zip(figures).for_each(|(total, figure)| *total += figure);
        row(name, figures.map(|figure| figure.to_string()));
    }
    row("all", totals.map(|figure| figure.to_string()));
    broken
}

fn arrivals(fleet: &Fleet, spider: &Spider, records: &[Record]) -> [(&'static str, Promise, Vec<String>); 6] {
    let Spider { name, roles, .. } = spider;
    let in_files = if roles.len() > 1 { Promise::AtLeastOnce } else { Promise::ExactlyOnce };
    let files = |read: fn(&Project, &str) -> Vec<String>| {
        roles.iter().flat_map(|role| read(fleet.project(*role), name)).collect()
    };
    let (header, select) = (format!("spider:{name},"), format!("SELECT * FROM {name}"));
    let messages = records.iter().filter(|record| record.headers.starts_with(&header));
    let messages: Vec<_> = messages.map(|record| format!("{} {}", record.headers, record.value)).collect();
    [
        ("JSON Lines", in_files, files(json_lines)),
        ("CSV", in_files, files(csv_rows)),
        ("MariaDB", Promise::ExactlyOnce, fleet.backends.mariadb.rows(&select)),
        ("PostgreSQL", Promise::ExactlyOnce, fleet.backends.postgres.rows(&select)),
        ("Kafka, by `id`,", Promise::ExactlyOnce, BTreeSet::from_iter(messages.clone()).into_iter().collect()),
        ("Kafka", Promise::AtLeastOnce, messages),
    ]
}

/// Like `csv_rows`, this fails on a torn line.
fn json_lines(project: &Project, spider: &str) -> Vec<String> {
    project.items(&format!("out/{spider}.jsonl")).iter().map(ToString::to_string).collect()
}

fn csv_rows(project: &Project, spider: &str) -> Vec<String> {
    let text = project.read(&format!("out/{spider}.csv"));
    csv::Reader::from_reader(text.as_bytes()).records().map(|row| row.unwrap().as_slice().to_owned()).collect()
}

#[test]
fn a_lost_a_repeated_and_a_stray_item_each_break_a_promise() {
    let owed = HashSet::from(["第1版0页", "第1版1页"].map(String::from));
    let kept = |items: &str| {
        let tally = Tally::of(&owed, &items.split(' ').map(|title| format!("[{title}]")).collect::<Vec<_>>());
        [Promise::ExactlyOnce, Promise::AtLeastOnce].map(|promise| tally.keeps(promise))
    };
    assert_eq!(kept("第1版1页 第1版0页"), [true, true]);
    assert_eq!(kept("第1版1页 第1版0页 第1版1页"), [false, true]);
    assert_eq!(kept("第1版1页 第1版1页"), [false, false]);
    assert_eq!(kept("第1版1页 第1版0页 panic"), [false, false]);
}
