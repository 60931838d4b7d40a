//! From what a spider wants followed to entries for the queue.

use foldhash::HashSet;
use parking_lot::RwLock;
use url::Url;

use super::fingerprint;
use crate::config::{Scope, SpiderConfig};
use crate::fetch::{host_and_port, judge_link, robots_url, without_credentials};
use crate::problem::Reason;
use crate::sandbox::{Dedup, Follow};
use crate::store::{Entry, Fingerprint, Group, Harvest};
use crate::task::{Task, Work};

/// How many fingerprints each of the cache's two generations holds: the most that fit a table of 2^18.
const GENERATION: usize = 229_000;

/// Most links have been seen before. This remembers recent fingerprints that the store has committed, so that such
/// links never reach it.
#[derive(Default)]
pub struct Frontier {
    generations: RwLock<[HashSet<Fingerprint>; 2]>,
}

/// What follows take over from the call that made them.
#[derive(Clone, Copy)]
pub struct Parent<'a> {
    pub page: Option<&'a Url>,
    pub session: &'a str,
    /// The follows' own depth.
    pub depth: u32,
    /// The epoch of the login that the follows in `session` go on with.
    pub login: Option<u64>,
}

/// What a spider's `start` is given.
pub fn start_urls(config: &SpiderConfig) -> Vec<Url> {
    let mut urls: Vec<_> = config.start_urls.iter().map(without_credentials).collect();
    if config.scope.sitemaps {
        let mut listed = HashSet::default();
        let robots: Vec<_> = urls.iter().map(robots_url).filter(|url| listed.insert(url.clone())).collect();
        urls.extend(robots);
    }
    urls
}

/// The entry that opens a run. A run that is resumed with other start URLs gets these too.
pub fn start(config: &SpiderConfig) -> Entry {
    let (fingerprint, task) = (Some(fingerprint::of_start(&start_urls(config))), Task::new(Work::Start, "").encode());
    Entry { fingerprint, task, ..Entry::step() }
}

impl Frontier {
    /// Adds a follow's entries to the harvest, and counts the links that are left out. Tells whether any of the
    /// entries is part of a login.
    pub fn admit(&self, scope: &Scope, follow: Follow, parent: Parent, harvest: &mut Harvest) -> bool {
        let Follow { links, callback, options, .. } = follow;
        let session = options.session.as_deref().unwrap_or(parent.session);
        let login = parent.login.filter(|_| session == parent.session);
        // A login has to get through whatever the patterns and the depth limit say.
        let (depth, priority) = if login.is_some() { (0, i32::MAX) } else { (parent.depth, options.priority) };
        let entry = |lane, fingerprint, work| {
            let (state, on_failure, session) = (options.state.clone(), options.on_failure.clone(), session.to_owned());
            let task = Task { state, on_failure, session, login, depth, ..Task::new(work, &callback) };
            Entry { lane, priority, fingerprint, due: options.not_before, task: task.encode() }
        };
        let key = if let Some(Dedup::Key(key)) = &options.dedup { Some(fingerprint::of_key(key)) } else { None };
        let Some(links) = links else {
            harvest.entries.push(entry(Entry::STEPS.to_owned(), key, Work::Step));
            return login.is_some();
        };

        let is_repeatable = login.is_some() || matches!(options.dedup, Some(Dedup::On(false)));
        let context = fingerprint::Context::new(&callback, session, options.method.as_deref(), options.body.as_ref());
        let (before, mut duplicates) = (harvest.entries.len(), 0);
        for mut link in links {
            link.url.set_fragment(None);
            if let Err(reason) = judge_link(scope, &link.url, depth) {
                harvest.counts.add(Group::Links, reason.label(), 1);
                continue;
            }
            let fingerprint = (!is_repeatable).then(|| key.unwrap_or_else(|| context.of_url(&link.url)));
            if fingerprint.is_some_and(|found| self.generations.read().iter().any(|known| known.contains(&found))) {
                duplicates += 1;
                continue;
            }
            // Requests that wait for a login must not fill the lane of the login itself, or of another session.
            let lane = match (login, session) {
                (None, "") => host_and_port(&link.url),
                (None, session) => format!("{} {session}", host_and_port(&link.url)),
                (Some(_), _) => "login".to_owned(),
            };
            let request = options.request(link, parent.page.map(|page| without_credentials(page).into()));
            harvest.entries.push(entry(lane, fingerprint, Work::Fetch(Box::new(request))));
        }
        harvest.counts.add(Group::Links, Reason::Duplicate.label(), duplicates);
        login.is_some() && harvest.entries.len() > before
    }

    pub fn forget(&self) {
        *self.generations.write() = Default::default();
    }

    pub fn remember(&self, fingerprints: Vec<Fingerprint>) {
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
