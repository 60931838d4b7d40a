//! From what a spider wants followed to entries for the queue.

use foldhash::HashSet;
use parking_lot::RwLock;
use url::Url;

use super::fingerprint;
use crate::config::{Scope, SpiderConfig};
use crate::fetch::{host_and_port, judge_link, without_credentials};
use crate::problem::Reason;
use crate::sandbox::Follow;
use crate::store::{Counts, Entry, Fingerprint, Group};
use crate::task::{Request, Task, Work};

/// How many fingerprints each of the cache's two generations holds: the most that fit a table of 2^18.
const GENERATION: usize = 229_000;

/// Most links have been seen before. This remembers recent fingerprints that the store has committed, so that such
/// links never reach it.
#[derive(Default)]
pub struct Frontier {
    generations: RwLock<[HashSet<Fingerprint>; 2]>,
}

/// The entry that opens a run. A run that is resumed with other start URLs gets these too.
pub fn start(config: &SpiderConfig) -> Entry {
    let (fingerprint, task) = (Some(fingerprint::of_start(&config.start_urls)), Task::new(Work::Start, "").encode());
    Entry { lane: Entry::STEPS.to_owned(), priority: 0, fingerprint, due: None, task }
}

impl Frontier {
    /// The entries for a call's follows, and the count of the links that were left out. The call was at `depth`,
    /// and handled `page` if it had one.
    pub fn admit(
        &self,
        scope: &Scope,
        follows: Vec<Follow>,
        malformed: i64,
        depth: u32,
        page: Option<&Url>,
    ) -> (Vec<Entry>, Counts) {
        let (mut entries, mut counts, mut duplicates) = (Vec::new(), Counts::default(), 0);
        let depth = depth + u32::from(page.is_some());
        let referrer = page.map(|page| String::from(without_credentials(page)));
        for Follow { urls, callback, options } in follows {
            let entry = |lane, fingerprint, work| {
                let task = Task { state: options.state.clone(), depth, ..Task::new(work, &callback) };
                Entry { lane, priority: options.priority, fingerprint, due: None, task: task.encode() }
            };
            let Some(urls) = urls else {
                entries.push(entry(Entry::STEPS.to_owned(), None, Work::Step));
                continue;
            };
            for mut url in urls {
                url.set_fragment(None);
                if let Err(reason) = judge_link(scope, &url, depth) {
                    counts.add(Group::Links, reason.label(), 1);
                    continue;
                }
                let fingerprint = fingerprint::of_url(&url, &callback);
                if self.generations.read().iter().any(|known| known.contains(&fingerprint)) {
                    duplicates += 1;
                    continue;
                }
                let lane = host_and_port(&url);
                entries.push(entry(
                    lane,
                    Some(fingerprint),
                    Work::Fetch(Box::new(Request { url, referrer: referrer.clone() })),
                ));
            }
        }
        counts.add(Group::Links, Reason::Duplicate.label(), duplicates);
        counts.add(Group::Links, Reason::Malformed.label(), malformed);
        (entries, counts)
    }

    pub fn remember(&self, fingerprints: impl Iterator<Item = Fingerprint>) {
        let [young, old] = &mut *self.generations.write();
        for fingerprint in fingerprints {
            if young.len() >= GENERATION {
                std::mem::swap(young, old);
                young.clear();
            }
            young.insert(fingerprint);
        }
    }
}
