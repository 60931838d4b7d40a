//! Samples what the steady host and the stores use, and judges whether that stays flat.

use std::fs;
use std::time::Duration;

use super::fleet::{Fleet, Role};

const INTERVAL: Duration = Duration::from_millis(250);
/// In a shorter soak, one reload or outage can fill a quarter, so only gross growth counts.
const SETTLED: Duration = Duration::from_secs(180);

struct Gauge {
    name: &'static str,
    /// `None` while it can't be read.
    read: fn(&Fleet) -> Option<u64>,
    /// How far the last quarter's median may be above the second quarter's.
    slack: u64,
    /// A store keeps a record of each of a spider's last 1,000 runs.
    slack_per_run: u64,
}

const GAUGES: [Gauge; 6] = [
    Gauge { name: "memory, KiB", read: |fleet| status(fleet, "RssAnon:"), slack: 16 << 10, slack_per_run: 0 },
    Gauge { name: "open files", read: open_files, slack: 8, slack_per_run: 0 },
    Gauge { name: "threads", read: |fleet| status(fleet, "Threads:"), slack: 8, slack_per_run: 0 },
    Gauge { name: "SQLite, KiB", read: |fleet| stores(fleet, ".db"), slack: 512, slack_per_run: 1 },
    Gauge { name: "its WAL, KiB", read: |fleet| stores(fleet, ".db-wal"), slack: 8 << 10, slack_per_run: 0 },
    Gauge { name: "Redis, KiB", read: redis_memory, slack: 512, slack_per_run: 1 },
];

fn figure_after(text: &str, label: &str) -> Option<u64> {
    text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

fn status(fleet: &Fleet, label: &str) -> Option<u64> {
    figure_after(&fs::read_to_string(format!("/proc/{}/status", fleet.host(Role::Steady).id())).ok()?, label)
}

fn open_files(fleet: &Fleet) -> Option<u64> {
    Some(fs::read_dir(format!("/proc/{}/fd", fleet.host(Role::Steady).id())).ok()?.count() as u64)
}

fn stores(fleet: &Fleet, suffix: &str) -> Option<u64> {
    let folders = [Role::Steady, Role::Lone].map(|role| fs::read_dir(fleet.project(role).path("state")).unwrap());
    let files = folders.into_iter().flatten().flatten().filter(|file| file.path().to_string_lossy().ends_with(suffix));
    files.map(|file| Some(file.metadata().ok()?.len() >> 10)).sum()
}

fn redis_memory(fleet: &Fleet) -> Option<u64> {
    Some(figure_after(&fleet.backends.redis.as_ref()?.call::<String>(&["INFO", "memory"]), "used_memory:")? >> 10)
}

#[derive(Default)]
pub struct Samples {
    readings: [Vec<u64>; GAUGES.len()],
    /// How many runs the stores have on record.
    runs: Vec<u64>,
}

impl Samples {
    pub fn take_for(&mut self, time: Duration, fleet: &Fleet) {
        let turns = time.div_duration_f64(INTERVAL).ceil().max(1.0) as u32;
        for _ in 0..turns {
            std::thread::sleep(time / turns);
            self.take(fleet);
        }
    }

    fn take(&mut self, fleet: &Fleet) {
        self.readings.iter_mut().zip(&GAUGES).for_each(|(readings, gauge)| readings.extend((gauge.read)(fleet)));
        let recorded = fleet.spiders.iter().map(|spider| spider.site.ledger.lock().crawled.len().min(1000) as u64);
        self.runs.push(recorded.sum());
    }

    /// Prints the figures, and returns what grew.
    pub fn judge(&self, length: Duration) -> Vec<String> {
        let [_, early, _, late] = quarters(&self.runs).map(median);
        let leniency = if length < SETTLED { 6 } else { 1 };
        let mut grown = Vec::new();
        println!("{:14}{:>40}{:>10}{:>10}", "", "the median of each quarter", "limit", "peak");
        for (gauge, readings) in GAUGES.iter().zip(&self.readings) {
            let (limit, is_flat) = limit(readings, gauge.slack * leniency + gauge.slack_per_run * (late - early));
            let medians = quarters(readings).map(|quarter| format!("{:10}", median(quarter))).concat();
            println!("{:14}{medians}{limit:10}{:10}", gauge.name, readings.iter().max().unwrap());
            grown.extend((!is_flat).then(|| format!("{} grew past {limit}", gauge.name)));
        }
        grown
    }
}

/// The limit for the last quarter, and whether it holds. The first quarter is for warming up.
fn limit(readings: &[u64], slack: u64) -> (u64, bool) {
    let [_, early, _, late] = quarters(readings);
    let limit = median(early) + slack;
    (limit, median(late) <= limit)
}

fn quarters(readings: &[u64]) -> [&[u64]; 4] {
    [0, 1, 2, 3].map(|at| &readings[readings.len() * at / 4..readings.len() * (at + 1) / 4])
}

fn median(readings: &[u64]) -> u64 {
    *readings.to_vec().select_nth_unstable(readings.len() / 2).1
}

#[test]
fn a_steady_climb_is_growth_but_warming_up_and_a_spike_are_not() {
    let is_flat = |reading: fn(u64) -> u64| limit(&(0..100).map(reading).collect::<Vec<_>>(), 8).1;
    assert!(!is_flat(|time| 50 + time / 3));
    assert!(is_flat(|time| time.min(25) * 10));
    assert!(is_flat(|time| if time == 90 { 500 } else { 50 }));
}
