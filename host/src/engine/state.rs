//! The spider's saved state, as its calls see it.
//!
//! A commit carries what its call read, and the store refuses it if any of that has changed; the call then runs again
//! on the same page. Calls also see each other's writes that are still on their way to the store. Without that, of
//! all the pages in one commit that touch one key, only the first would get through.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use bytesize::ByteSize;
use foldhash::HashMap;

use super::run::Run;
use crate::problem::{Problem, Reason};
use crate::sandbox::{Recall, Unreachable};
use crate::store::Harvest;

#[derive(Default)]
pub struct Unsettled {
    /// Each key's latest value, and how many commits that write it are under way.
    values: HashMap<String, (Option<String>, usize)>,
    /// Counts how often the values were thrown away.
    generation: u64,
}

/// One commit's share of the unsettled values.
pub struct Stake {
    keys: Vec<String>,
    generation: u64,
}

impl Unsettled {
    /// Takes in a harvest's writes, unless it read what another call has changed since.
    pub fn stake(&mut self, Harvest { reads, writes, .. }: &Harvest) -> Option<Stake> {
        if reads.iter().any(|(key, read)| self.values.get(key).is_some_and(|(value, _)| value != read)) {
            return None;
        }
        for (key, value) in writes {
            let (latest, commits) = self.values.entry(key.clone()).or_default();
            (*latest, *commits) = (value.clone(), *commits + 1);
        }
        Some(Stake { keys: writes.iter().map(|(key, _)| key.clone()).collect(), generation: self.generation })
    }

    /// Later writes may rest on one that wasn't saved, so they all go with it. The store refuses those that did.
    pub fn settle(&mut self, Stake { keys, generation }: Stake, was_saved: bool) {
        if generation != self.generation || keys.is_empty() {
            return;
        } else if !was_saved {
            *self = Self { values: HashMap::default(), generation: generation + 1 };
            return;
        }
        for key in keys {
            match self.values.get_mut(&key) {
                Some((_, commits @ 2..)) => *commits -= 1,
                _ => drop(self.values.remove(&key)),
            }
        }
    }
}

/// Refuses writes that would grow the state past its limit. It may block.
pub fn check_room(run: &Arc<Run>, Harvest { reads, writes, .. }: &Harvest) -> Result<(), Problem> {
    let limits = &run.spider.config.limits;
    let weight = |key: &str, value: &Option<String>| value.as_ref().map_or(0, |value| (key.len() + value.len()) as u64);
    let written: u64 = writes.iter().map(|(key, value)| weight(key, value)).sum();
    let mut room = limits.state.saturating_sub(run.state_bytes.load(Ordering::Relaxed));
    if written <= room {
        return Ok(());
    }
    // Only this near the limit is it worth asking what the writes replace.
    let reads: HashMap<_, _> = reads.iter().map(|(key, value)| (key, value)).collect();
    let (reader, deadline) = (Reader::new(run), Instant::now() + limits.time);
    for (key, _) in writes {
        room += match reads.get(key).map_or_else(|| reader.recall(key, deadline), |read| Ok((*read).clone())) {
            Ok(replaced) => weight(key, &replaced),
            Err(Unreachable) if reader.was_cut_off() => {
                return Err(Problem::new(Reason::NotNow, "the store is out of reach"));
            }
            Err(Unreachable) => break,
        };
        if written <= room {
            return Ok(());
        }
    }
    let message = format!("it would take the saved state past {} (`limits.state`)", ByteSize(limits.state));
    Err(Problem::new(Reason::StateFull, message))
}

/// One call's way to the state.
pub struct Reader {
    run: Arc<Run>,
    was_cut_off: AtomicBool,
}

impl Reader {
    pub fn new(run: &Arc<Run>) -> Arc<Self> {
        Arc::new(Self { run: run.clone(), was_cut_off: AtomicBool::new(false) })
    }

    /// Whether the call failed for want of the store, and so through no fault of its own.
    pub fn was_cut_off(&self) -> bool {
        self.was_cut_off.load(Ordering::Relaxed)
    }
}

impl Recall for Reader {
    fn recall(&self, key: &str, deadline: Instant) -> Result<Option<String>, Unreachable> {
        if let Some((value, _)) = self.run.unsettled.lock().values.get(key) {
            return Ok(value.clone());
        }
        let store = &self.run.spider.store;
        match self.run.workers.block_on(async { tokio::time::timeout_at(deadline.into(), store.recall(key)).await }) {
            Ok(Ok(value)) => Ok(value),
            Err(_) if store.outage().is_none() => Err(Unreachable),
            _ => {
                self.was_cut_off.store(true, Ordering::Relaxed);
                Err(Unreachable)
            }
        }
    }
}
