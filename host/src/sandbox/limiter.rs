//! Caps an instance's memories and tables together. Wasmtime's own limiter caps each one alone.

use bytesize::ByteSize;
use wasmtime::{ResourceLimiter, Result};

pub struct Limiter {
    limit: usize,
    pub used: usize,
}

impl Limiter {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: 0 }
    }

    /// Refusing with an error, and not with `false`, ends the call with a message that names the limit.
    fn grow(&mut self, bytes: usize) -> Result<bool> {
        self.used = self.used.saturating_add(bytes);
        if self.used > self.limit {
            return Err(OutOfMemory(self.limit).into());
        }
        Ok(true)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it needed more than {} of memory (`limits.memory`)", ByteSize(*.0 as u64))]
pub struct OutOfMemory(pub usize);

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }
}
