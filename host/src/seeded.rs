//! The settings of every property-based test.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, and no file of failures left in the checkout.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
