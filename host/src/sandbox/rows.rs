//! Hands a source's rows to a spider. They share an instance, but each has its own limits and succeeds or fails alone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Effects, Plugin, Recall, Setting, Unreachable};
use crate::source::Row;
use crate::task::Task;

/// What has gathered is handed in after this long, or at this size, and the other rows wait for another call.
const STINT: Duration = Duration::from_secs(2);
const STINT_BYTES: usize = 8 << 20;

pub struct Stint {
    /// Those of the rows that succeeded.
    pub effects: Effects,
    /// How many of the first rows were tried: at least one, if there were any.
    pub tried: usize,
    /// The index and the error of each row that failed.
    pub failed: Vec<(usize, String)>,
}

/// The saved state as the earlier rows left it.
struct Gathered {
    effects: Mutex<Effects>,
    saved: Option<Arc<dyn Recall>>,
}

impl Recall for Gathered {
    fn recall(&self, key: &str, deadline: Instant) -> Result<Option<String>, Unreachable> {
        let effects = self.effects.lock();
        match (effects.writes.get(key).or_else(|| effects.reads.get(key)), &self.saved) {
            (Some(value), _) => Ok(value.clone()),
            (None, Some(saved)) => saved.recall(key, deadline),
            (None, None) => Ok(None),
        }
    }
}

impl Plugin {
    /// Runs on this thread, as `call` does. After a row that fails, the next gets a fresh instance.
    pub fn call_rows(self: &Arc<Self>, setting: Setting, task: &Task, rows: &[Row]) -> Stint {
        let gathered = Arc::new(Gathered { effects: Mutex::default(), saved: setting.state });
        let (began, mut tried, mut failed) = (Instant::now(), 0, Vec::new());
        let goes_on =
            |tried| tried < rows.len() && began.elapsed() < STINT && gathered.effects.lock().bytes < STINT_BYTES;
        while goes_on(tried) {
            let setting = Setting { run: setting.run, state: Some(gathered.clone()) };
            let called = self.enter(Some((setting, task)), None, |guest, store| {
                loop {
                    store.data_mut().call().renew();
                    if let Err(message) = guest.call_handle_row(&mut *store, rows[tried].json.get())? {
                        return Ok(Err(message));
                    }
                    gathered.effects.lock().absorb(std::mem::take(&mut store.data_mut().call().effects));
                    tried += 1;
                    if !goes_on(tried) {
                        return Ok(Ok(()));
                    }
                }
            });
            if let Err(message) = called.and_then(|(returned, _)| returned) {
                failed.push((tried, message));
                tried += 1;
            }
        }
        Stint { effects: std::mem::take(&mut gathered.effects.lock()), tried, failed }
    }
}

impl Effects {
    fn absorb(&mut self, later: Self) {
        for (key, value) in later.reads {
            if !self.writes.contains_key(&key) {
                self.reads.entry(key).or_insert(value);
            }
        }
        self.writes.extend(later.writes);
        self.items.extend(later.items);
        self.follows.extend(later.follows);
        self.malformed += later.malformed;
        self.bytes += later.bytes;
        for (item_type, filled, items) in later.filled {
            match self.filled.iter_mut().find(|(known, ..)| *known == item_type) {
                Some((_, sums, sum)) => {
                    sums.iter_mut().zip(filled).for_each(|(sum, count)| *sum += count);
                    *sum += items;
                }
                None => self.filled.push((item_type, filled, items)),
            }
        }
    }
}
