//! What is remembered for each host, without growing with the number of hosts that a crawl has passed.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

pub struct Registry<T> {
    state: Mutex<State<T>>,
    /// How many entries are kept before any is forgotten.
    capacity: usize,
    /// Whether an entry that nobody is using can be forgotten.
    is_spent: fn(&T) -> bool,
}

struct State<T> {
    entries: HashMap<String, Arc<T>>,
    sweep_at: usize,
}

impl<T> Registry<T> {
    pub fn new(capacity: usize, is_spent: fn(&T) -> bool) -> Self {
        Self { state: Mutex::new(State { entries: HashMap::default(), sweep_at: capacity }), capacity, is_spent }
    }

    pub fn entries(&self) -> Vec<Arc<T>> {
        self.state.lock().entries.values().cloned().collect()
    }

    pub fn get(&self, key: &str, new: impl FnOnce() -> T) -> Arc<T> {
        let mut state = self.state.lock();
        if let Some(entry) = state.entries.get(key) {
            return entry.clone();
        }
        if state.entries.len() >= state.sweep_at {
            state.entries.retain(|_, entry| Arc::strong_count(entry) > 1 || !(self.is_spent)(entry));
            state.sweep_at = self.capacity.max(state.entries.len() * 2);
        }
        state.entries.entry(key.to_owned()).or_insert(Arc::new(new())).clone()
    }
}
