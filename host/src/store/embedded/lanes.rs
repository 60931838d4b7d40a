//! The host's view of the queue: which lanes have tasks to lend, in what order, and what they have out.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

#[derive(Default)]
pub struct Lanes {
    /// Whether the lanes that the database already had are in here.
    pub loaded: bool,
    /// Whether the host has been told of the sessions' notes.
    pub has_notes: bool,
    lanes: HashMap<Arc<str>, Lane>,
    /// Lanes that may have a task to lend, by the rank of that task and then by whose turn it is.
    ready: BTreeMap<Turn, Arc<str>>,
    /// Numbers both turns and leases.
    clock: u64,
    leased: usize,
    clearings: i64,
}

type Turn = (i64, u64);

#[derive(Default)]
struct Lane {
    turn: Option<Turn>,
    /// Each leased task's id, with the token of its lease.
    leases: HashMap<i64, u64>,
}

impl Lanes {
    pub fn clear(&mut self) {
        *self = Self { clock: self.clock, has_notes: self.has_notes, clearings: self.clearings, ..Self::default() };
    }

    /// Forgets everything if the queue has been emptied since the last look, by whichever process.
    pub fn catch_up(&mut self, clearings: i64) {
        if std::mem::replace(&mut self.clearings, clearings) != clearings {
            self.clear();
        }
    }

    /// Notes that a lane has a task of this rank to lend.
    pub fn offer(&mut self, name: &str, rank: i64) {
        let name = match self.lanes.get_key_value(name) {
            Some((_, Lane { turn: Some((best, _)), .. })) if *best <= rank => return,
            Some((name, _)) => name.clone(),
            None => name.into(),
        };
        self.clock += 1;
        let turn = (rank, self.clock);
        if let Some(old) = self.lanes.entry(name.clone()).or_default().turn.replace(turn) {
            self.ready.remove(&old);
        }
        self.ready.insert(turn, name);
    }

    /// Takes the lane whose turn it is, with its rank. It is out of the order until it is offered again.
    pub fn next(&mut self) -> Option<(Arc<str>, i64)> {
        let ((rank, _), name) = self.ready.pop_first()?;
        self.lanes.get_mut(&name)?.turn = None;
        self.forget_if_idle(&name);
        Some((name, rank))
    }

    pub fn best_rank(&self) -> Option<i64> {
        self.ready.first_key_value().map(|((rank, _), _)| *rank)
    }

    pub fn leased(&self) -> usize {
        self.leased
    }

    pub fn leased_in(&self, name: &str) -> usize {
        self.lanes.get(name).map_or(0, |lane| lane.leases.len())
    }

    pub fn is_leased(&self, name: &str, id: i64) -> bool {
        self.lanes.get(name).is_some_and(|lane| lane.leases.contains_key(&id))
    }

    /// Returns the new lease's token.
    pub fn lend(&mut self, name: &Arc<str>, id: i64) -> u64 {
        self.clock += 1;
        self.leased += 1;
        self.lanes.entry(name.clone()).or_default().leases.insert(id, self.clock);
        self.clock
    }

    pub fn holds(&self, name: &str, id: i64, token: u64) -> bool {
        self.lanes.get(name).is_some_and(|lane| lane.leases.get(&id) == Some(&token))
    }

    pub fn take_back(&mut self, name: &str, id: i64) {
        self.leased -= usize::from(self.lanes.get_mut(name).and_then(|lane| lane.leases.remove(&id)).is_some());
        self.forget_if_idle(name);
    }

    fn forget_if_idle(&mut self, name: &str) {
        if self.lanes.get(name).is_some_and(|lane| lane.turn.is_none() && lane.leases.is_empty()) {
            self.lanes.remove(name);
        }
    }
}
