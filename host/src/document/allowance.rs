//! The time and memory that the host may spend on one call of a spider, where wasmtime's limits don't reach.

use std::borrow::Cow;
use std::cell::Cell;
use std::time::Instant;

use super::Error;

/// A step takes some nanoseconds, and so does a look at the clock.
const STEPS_BETWEEN_CHECKS: usize = 4096;
/// Searching or copying this many bytes counts as a step.
const BYTES_PER_STEP: usize = 16;

#[derive(Debug)]
pub struct Allowance {
    deadline: Instant,
    bytes: Cell<usize>,
    steps: Cell<usize>,
    expired: Cell<bool>,
}

impl Allowance {
    pub fn new(deadline: Instant, bytes: usize) -> Self {
        Self { deadline, bytes: Cell::new(bytes), steps: Cell::new(0), expired: Cell::new(false) }
    }

    /// Takes `bytes` out of the allowance for good.
    #[inline]
    pub fn charge(&self, bytes: usize) -> Result<(), Error> {
        self.bytes.set(self.bytes.get().checked_sub(bytes).ok_or(Error::OutOfMemory)?);
        self.scan(bytes)
    }

    /// The bytes that are left.
    pub fn room(&self) -> usize {
        self.bytes.get()
    }

    /// Looks at the clock.
    pub fn check(&self) -> Result<(), Error> {
        if Instant::now() >= self.deadline {
            self.expired.set(true);
            // From here on, every step fails.
            self.steps.set(STEPS_BETWEEN_CHECKS);
            return Err(Error::OutOfTime);
        }
        self.steps.set(0);
        Ok(())
    }

    /// Counts work, and looks at the clock when enough has been done.
    #[inline]
    pub(super) fn step(&self, steps: usize) -> Result<(), Error> {
        self.count(steps);
        if self.steps.get() < STEPS_BETWEEN_CHECKS { Ok(()) } else { self.check() }
    }

    /// `step`, for a pass over `bytes` bytes.
    #[inline]
    pub(super) fn scan(&self, bytes: usize) -> Result<(), Error> {
        self.step(1 + bytes / BYTES_PER_STEP)
    }

    /// Counts work that can't be interrupted; the next `step` makes up for it.
    #[inline]
    pub(super) fn count(&self, steps: usize) {
        self.steps.set(self.steps.get().saturating_add(steps));
    }

    /// Whether a look at the clock has found the deadline passed.
    #[inline]
    pub(super) fn expired(&self) -> bool {
        self.expired.get()
    }

    /// Runs `work`, and gives back what it was charged, which it has freed or the caller charges anew.
    #[inline]
    pub(super) fn briefly<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let bytes = self.bytes.get();
        let result = work();
        self.bytes.set(bytes);
        result
    }

    /// Charges for a string that the caller is going to copy.
    pub(super) fn lend<'a>(&self, text: &'a str) -> Result<Cow<'a, str>, Error> {
        self.charge(text.len())?;
        Ok(Cow::Borrowed(text))
    }
}
