//! The host's side of the WIT's `state` interface. Reads and writes are buffered with the call's other effects.

use std::time::Instant;

use bytesize::ByteSize;
use wasmtime::{Result, bail};

use super::call::Call;
use super::imports::OVERHEAD;
use super::wit::silkpen::spider::state;
use crate::document;

const MAX_KEY: usize = 4 << 10;
const MAX_VALUE: usize = 1 << 20;

/// Where a call reads the saved state from. It may block until the deadline.
pub trait Recall: Send + Sync {
    fn recall(&self, key: &str, deadline: Instant) -> Result<Option<String>, Unreachable>;
}

pub struct Unreachable;

impl state::Host for Call {
    fn get(&mut self, key: String) -> Result<Option<String>> {
        check(&key, None)?;
        if let Some(value) = self.effects.writes.get(&key).or_else(|| self.effects.reads.get(&key)) {
            return Ok(value.clone());
        }
        let value = match &self.occasion()?.setting.state {
            Some(state) => state.recall(&key, self.deadline).map_err(|Unreachable| document::Error::OutOfTime)?,
            None => None,
        };
        self.produce(OVERHEAD + key.len() + value.as_ref().map_or(0, String::len))?;
        self.effects.reads.insert(key, value.clone());
        Ok(value)
    }

    fn set(&mut self, key: String, value: Option<String>) -> Result<()> {
        self.occasion()?;
        check(&key, value.as_deref())?;
        self.produce(OVERHEAD + key.len() + value.as_ref().map_or(0, String::len))?;
        self.effects.writes.insert(key, value);
        Ok(())
    }
}

fn check(key: &str, value: Option<&str>) -> Result<()> {
    if key.starts_with('\0') {
        bail!("keys of its state that begin with NUL are the host's");
    }
    if key.len() > MAX_KEY || value.is_some_and(|value| value.len() > MAX_VALUE) {
        bail!(
            "its state takes keys of up to {} and values of up to {}",
            ByteSize(MAX_KEY as u64),
            ByteSize(MAX_VALUE as u64)
        );
    }
    Ok(())
}
