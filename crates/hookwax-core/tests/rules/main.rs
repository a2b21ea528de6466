//! The rules, by example and by seeded properties.

mod addresses;
mod events;
mod filters;
mod lanes;
mod names;
mod waits;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(8470), failure_persistence: None, ..Config::default() }
}
