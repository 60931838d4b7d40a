//! Between runs: waits for the next one to fall due, to be asked for, or to be begun by another host.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::{Mode, Spider, Timetable, frontier};
use crate::store::{Opened, Opening};

/// How often an idle spider looks for work that another process has given it.
const POLL: Duration = Duration::from_secs(1);

/// How long a spider is idle before it gives back memory. A steady trickle of pushes shouldn't make it do so each time.
const REST: Duration = Duration::from_secs(2);

/// How often an idle node looks for items that another node has left undelivered.
const SWEEP: Duration = Duration::from_secs(3);

/// Why a spider has no run to work on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Idleness {
    Paused,
    Superseded,
    /// Its next run is due then.
    Until(Timestamp),
    /// Only a push or the operator will give it work.
    Unscheduled,
}

impl Spider {
    /// Waits until there is a run to work on. `on_idle` hears of each new reason why there is none.
    pub async fn next_run(&self, on_idle: impl Fn(Idleness)) -> Result<Opened> {
        let (start, mut told) = (frontier::start(&self.config), None);
        let timetable = Timetable::agree(&self.config.schedule, &*self.store).await?;
        self.feeder.drain().await;
        let (began, mut has_rested) = (Instant::now(), false);
        let mut swept = began;
        loop {
            let standing = self.store.standing().await?;
            let due = timetable.next_start(&standing);
            let opening = match due {
                _ if self.mode == Mode::Once => Opening::Always,
                Some(due) if due <= standing.now => Opening::After(standing.seeded_end),
                _ => Opening::ForWork,
            };
            let idleness = match due {
                _ if standing.is_superseded => Idleness::Superseded,
                _ if standing.is_paused => Idleness::Paused,
                _ if standing.has_work || opening != Opening::ForWork => {
                    match self.store.open_run(start.clone(), opening).await? {
                        Some(opened) => return Ok(opened),
                        None => continue,
                    }
                }
                Some(due) => Idleness::Until(due),
                None => Idleness::Unscheduled,
            };
            match idleness {
                Idleness::Paused if self.mode == Mode::Once => bail!("it is paused. `silkpen resume` lets it run"),
                Idleness::Superseded if self.mode == Mode::Once => {
                    bail!("another host runs a newer component, and has the work")
                }
                _ if told.replace(idleness) != Some(idleness) => on_idle(idleness),
                _ => {}
            }
            if !has_rested && began.elapsed() >= REST {
                has_rested = true;
                self.plugin.rest();
                return_freed_memory();
            }
            if self.config.store.is_some() && idleness != Idleness::Superseded && swept.elapsed() >= SWEEP {
                swept = Instant::now();
                if self.store.status().await?.outputs.iter().any(|output| output.backlog > 0 && !output.removed) {
                    self.delivery.wake();
                }
            }
            let until_due = match idleness {
                Idleness::Until(due) => due.duration_since(standing.now).unsigned_abs(),
                _ => POLL,
            };
            let _ = tokio::time::timeout(until_due.min(POLL), self.feeder.fed.notified()).await;
        }
    }
}

/// Left alone, our allocator does so only as it goes on being used. That of the C libraries, such as SQLite and
/// librdkafka, keeps the most that each of its arenas has ever held.
fn return_freed_memory() {
    mimalloc::collect(true);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and any thread may call it at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}
