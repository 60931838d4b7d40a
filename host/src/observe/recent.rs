//! What this host has lately seen of a spider: its traffic, its last items and its last log lines. All of it is
//! bounded, and none of it is durable.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{Shape, shortened, shown_json};
use crate::config::Secrets;
use crate::store::Item;

pub const ITEMS: usize = 10;
const LINES: usize = 50;
const TRAFFIC_SHOWN: usize = 50;
/// Past this many hosts or proxies, the half that was used longest ago is forgotten.
const TRAFFIC_KEPT: usize = 1000;

/// Of a larger item, only the beginning is shown.
const ITEM_BYTES: usize = 16 << 10;
const TEXT_BYTES: usize = 2 << 10;

/// This process's name among the nodes.
pub static NODE: LazyLock<String> =
    LazyLock::new(|| format!("{}:{}", gethostname::gethostname().display(), std::process::id()));

#[derive(Clone, Default)]
pub struct Recent(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    changes: u64,
    hosts: HashMap<String, Traffic>,
    proxies: HashMap<String, Traffic>,
    items: VecDeque<Glimpse>,
    log: VecDeque<LogLine>,
}

/// What nodes tell each other, with no secret in it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pulse {
    pub nodes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<Shape>,
    /// The busiest first.
    pub hosts: Vec<Traffic>,
    pub proxies: Vec<Traffic>,
    /// The newest first.
    pub items: Vec<ShownItem>,
    /// The oldest first.
    pub log: Vec<LogLine>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Traffic {
    name: String,
    requests: u64,
    errors: u64,
    /// The mean time to an answer.
    ms: f64,
    /// The last status, or the reason that there was none.
    last: String,
    at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogLine {
    at: Timestamp,
    node: String,
    channel: String,
    text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ShownItem {
    at: Timestamp,
    r#type: String,
    item: Box<RawValue>,
}

/// An item, or as much of it as is kept.
#[derive(Clone)]
pub struct Glimpse {
    at: Timestamp,
    kind: String,
    json: String,
    is_whole: bool,
}

impl Glimpse {
    pub fn of(item: &Item) -> Self {
        let json = shortened(&item.json, ITEM_BYTES).into_owned();
        Self { at: Timestamp::now(), kind: item.kind.clone(), json, is_whole: item.json.len() <= ITEM_BYTES }
    }

    fn show(self, secrets: &Secrets) -> Option<ShownItem> {
        let item = if self.is_whole {
            RawValue::from_string(shown_json(&self.json, secrets))
        } else {
            // Cutting again drops the half of a secret that the first cut may have left.
            to_raw_value(&shortened(&secrets.hide(&self.json), TEXT_BYTES))
        };
        Some(ShownItem { at: self.at, r#type: self.kind, item: item.ok()? })
    }
}

impl Recent {
    /// `last` is the status or the reason that there is none.
    pub fn answer(&self, host: &str, proxy: Option<&str>, ms: u64, last: &str, is_error: bool) {
        let (at, seen) = (Timestamp::now(), &mut *self.change());
        for (all, name) in [(&mut seen.hosts, Some(host)), (&mut seen.proxies, proxy)] {
            let Some(name) = name else { continue };
            let traffic = match all.get_mut(name) {
                Some(known) => known,
                None => make_room(all).entry(name.to_owned()).or_default(),
            };
            traffic.add(1, is_error.into(), ms as f64, last, at);
        }
    }

    pub fn items(&self, oldest_first: impl IntoIterator<Item = Glimpse>) {
        oldest_first.into_iter().for_each(|item| push(&mut self.change().items, item, ITEMS));
    }

    /// The text has had its secrets hidden.
    pub(super) fn log(&self, channel: &str, text: &str) {
        let (at, text) = (Timestamp::now(), shortened(text, TEXT_BYTES).into_owned());
        push(&mut self.change().log, LogLine { at, node: NODE.clone(), channel: channel.to_owned(), text }, LINES);
    }

    /// It grows with each change.
    pub fn changes(&self) -> u64 {
        self.0.lock().changes
    }

    pub fn pulse(&self, shapes: Vec<Shape>, secrets: &Secrets) -> Pulse {
        let copy = |all: &HashMap<String, Traffic>| {
            busiest(all.iter().map(|(name, traffic)| Traffic { name: name.clone(), ..traffic.clone() }))
        };
        let seen = self.0.lock();
        let (mut hosts, mut proxies) = (copy(&seen.hosts), copy(&seen.proxies));
        let (items, log) = (seen.items.clone(), seen.log.clone().into());
        drop(seen);
        hosts
            .iter_mut()
            .chain(&mut proxies)
            .for_each(|traffic| traffic.name = secrets.hide(&traffic.name).into_owned());
        let items = items.into_iter().rev().filter_map(|item| item.show(secrets)).collect();
        Pulse { nodes: vec![NODE.clone()], shapes, hosts, proxies, items, log }
    }

    fn change(&self) -> parking_lot::MutexGuard<'_, Seen> {
        let mut seen = self.0.lock();
        seen.changes += 1;
        seen
    }
}

impl Pulse {
    /// As if one node had seen it all.
    pub fn join(mut self, other: Self) -> Self {
        self.nodes.extend(other.nodes);
        self.nodes.sort();
        if self.shapes.is_empty() {
            self.shapes = other.shapes;
        }
        (self.hosts, self.proxies) = (sum(self.hosts, other.hosts), sum(self.proxies, other.proxies));
        self.items.extend(other.items);
        self.items.sort_by_key(|item| std::cmp::Reverse(item.at));
        self.items.truncate(ITEMS);
        self.log.extend(other.log);
        self.log.sort_by_key(|line| line.at);
        self.log.drain(..self.log.len().saturating_sub(LINES));
        self
    }
}

impl Traffic {
    fn add(&mut self, requests: u64, errors: u64, ms: f64, last: &str, at: Timestamp) {
        (self.requests, self.errors) = (self.requests + requests, self.errors + errors);
        self.ms += (ms - self.ms) * requests as f64 / self.requests as f64;
        if at >= self.at {
            last.clone_into(&mut self.last);
            self.at = at;
        }
    }
}

fn sum(mut all: Vec<Traffic>, more: Vec<Traffic>) -> Vec<Traffic> {
    for other in more {
        match all.iter_mut().find(|known| known.name == other.name) {
            Some(known) => known.add(other.requests, other.errors, other.ms, &other.last, other.at),
            None => all.push(other),
        }
    }
    busiest(all)
}

fn busiest(all: impl IntoIterator<Item = Traffic>) -> Vec<Traffic> {
    let mut all = Vec::from_iter(all);
    all.sort_by(|a, b| b.requests.cmp(&a.requests).then_with(|| a.name.cmp(&b.name)));
    all.truncate(TRAFFIC_SHOWN);
    all
}

fn make_room(all: &mut HashMap<String, Traffic>) -> &mut HashMap<String, Traffic> {
    if all.len() >= TRAFFIC_KEPT {
        let mut times: Vec<_> = all.values().map(|traffic| traffic.at).collect();
        let median = *times.select_nth_unstable(TRAFFIC_KEPT / 2).1;
        all.retain(|_, traffic| traffic.at > median);
    }
    all
}

fn push<T>(ring: &mut VecDeque<T>, value: T, most: usize) {
    if ring.len() == most {
        ring.pop_front();
    }
    ring.push_back(value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_nodes_traffic_adds_up_and_endless_hosts_are_forgotten() {
        let (one, two, secrets) = (Recent::default(), Recent::default(), Secrets::default());
        one.answer("a:80", None, 10, "200", false);
        (0..3).for_each(|_| two.answer("a:80", Some("p"), 50, "timeout", true));
        let both = one.pulse(Vec::new(), &secrets).join(two.pulse(Vec::new(), &secrets));
        let [Traffic { requests: 4, errors: 3, ms, last, .. }] = &both.hosts[..] else { panic!("{both:?}") };
        assert_eq!((*ms, last.as_str(), both.proxies[0].requests), (40.0, "timeout", 3));

        (0..5 * TRAFFIC_KEPT).for_each(|number| one.answer(&number.to_string(), None, 1, "200", false));
        assert!(one.0.lock().hosts.len() <= TRAFFIC_KEPT);
    }

    #[test]
    fn a_large_item_is_cut_without_leaving_part_of_a_secret() {
        let json = format!(r#"{{"a":"hunter2-secret {} hunter2-secret"}}"#, "x".repeat(ITEM_BYTES - 30));
        let glimpse = Glimpse::of(&Item { json, ..Item::default() });
        assert!(glimpse.json.ends_with("hunter2-…"));
        let shown = glimpse.show(&Secrets::new(["hunter2-secret".to_owned()])).unwrap().item;
        assert!(shown.get().starts_with(r#""{\"a\":\"*** xx"#) && !shown.get().contains("hunter"));
    }
}
