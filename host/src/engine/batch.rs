//! Finished work, gathered so that many pages share one transaction.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::state::Stake;
use crate::memory::Hold;
use crate::store::{Commit, Lease};

/// The longest that finished work waits for company.
const LINGER: Duration = Duration::from_millis(15);

#[derive(Default)]
pub struct Batch {
    state: Mutex<State>,
    grown: Notify,
}

/// What stays behind while a commit goes to the store.
#[derive(Default)]
pub struct Rider {
    pub _hold: Option<Hold>,
    /// For a call that used the saved state: its stake in that, and how to run it again after a conflict.
    pub rerun: Option<(Stake, Rerun)>,
}

pub type Rerun = Box<dyn FnOnce(Lease) + Send>;

#[derive(Default)]
struct State {
    commits: Vec<Commit>,
    riders: Vec<Rider>,
    /// The size at which to wake the run. Waking it for every page would cost more than the commit.
    wanted: usize,
}

impl Batch {
    pub fn push(&self, commit: Commit, rider: Rider) {
        let mut state = self.state.lock();
        state.commits.push(commit);
        state.riders.push(rider);
        if state.commits.len() == state.wanted {
            self.grown.notify_one();
        }
    }

    pub fn take(&self) -> (Vec<Commit>, Vec<Rider>) {
        let State { commits, riders, .. } = std::mem::take(&mut *self.state.lock());
        (commits, riders)
    }

    /// Waits until half of the `out` leases have finished, or until one has waited long enough.
    pub async fn gathered(&self, out: usize) {
        self.reaches(1).await;
        let _ = timeout_at(Instant::now() + LINGER, self.reaches(out.div_ceil(2))).await;
    }

    async fn reaches(&self, wanted: usize) {
        loop {
            {
                let mut state = self.state.lock();
                if state.commits.len() >= wanted {
                    return;
                }
                state.wanted = wanted;
            }
            self.grown.notified().await;
        }
    }
}
