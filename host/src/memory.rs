//! Back-pressure by bytes: a bound on what a stage of one spider's pipeline holds at a time.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Permits are counted in KiB, so that any size fits the semaphore's `u32`.
const UNIT: usize = 1024;

#[derive(Debug, Clone)]
pub struct Pool {
    room: Arc<Semaphore>,
    /// Lets one holder at a time pass the bound. Without it, holders that each have a part of what they need
    /// would wait for each other for ever, and nothing larger than the pool could get through.
    overdraft: Arc<Semaphore>,
}

/// Bytes taken from a [`Pool`], which get back to it on drop.
#[derive(Debug)]
pub struct Hold {
    pool: Pool,
    room: Option<OwnedSemaphorePermit>,
    overdraft: Option<OwnedSemaphorePermit>,
    /// How much more it may hold without drawing on the pool.
    free: usize,
}

impl Pool {
    pub fn new(bytes: usize) -> Self {
        Self { room: Arc::new(Semaphore::new(bytes / UNIT)), overdraft: Arc::new(Semaphore::new(1)) }
    }

    pub fn hold(&self) -> Hold {
        self.hold_beyond(0)
    }

    /// A hold whose first `free` bytes don't count.
    pub fn hold_beyond(&self, free: usize) -> Hold {
        Hold { pool: self.clone(), room: None, overdraft: None, free }
    }
}

impl Hold {
    /// Waits until `bytes` more may be held.
    pub async fn grow(&mut self, bytes: usize) {
        let free = self.free.min(bytes);
        self.free -= free;
        let bytes = bytes - free;
        if bytes == 0 || self.overdraft.is_some() {
            return;
        }
        let units = u32::try_from(bytes.div_ceil(UNIT)).unwrap_or(u32::MAX);
        let more = match self.pool.room.clone().try_acquire_many_owned(units) {
            Ok(more) => more,
            Err(_) => tokio::select! {
                Ok(more) = self.pool.room.clone().acquire_many_owned(units) => more,
                Ok(overdraft) = self.pool.overdraft.clone().acquire_owned() => {
                    self.overdraft = Some(overdraft);
                    return;
                }
            },
        };
        match &mut self.room {
            Some(room) => room.merge(more),
            None => self.room = Some(more),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn one_holder_may_pass_the_bound_and_the_next_waits_for_it() {
        let pool = Pool::new(10 * UNIT);
        let (mut first, mut second, mut third) = (pool.hold(), pool.hold(), pool.hold());
        first.grow(8 * UNIT).await;
        second.grow(100 * UNIT).await;
        assert!(tokio::time::timeout(Duration::from_millis(20), third.grow(8 * UNIT)).await.is_err());
        drop(first);
        third.grow(8 * UNIT).await;
    }
}
