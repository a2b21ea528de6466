//! The one source of chance.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};

pub struct Dice(Mutex<Xoshiro256PlusPlus>);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(Mutex::new(Xoshiro256PlusPlus::seed_from_u64(seed)))
    }

    pub fn roll(&self, range: Range<u64>) -> u64 {
        self.0.lock().unwrap().random_range(range)
    }

    pub fn percent(&self, chance: u64) -> bool {
        self.roll(0..100) < chance
    }

    pub fn millis(&self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.roll(range))
    }

    pub fn pick<T: Clone>(&self, among: &[T]) -> T {
        among[self.roll(0..among.len() as u64) as usize].clone()
    }
}

impl hookwax_engine::Random for Dice {
    fn fill(&self, bytes: &mut [u8]) {
        self.0.lock().unwrap().fill_bytes(bytes);
    }
}
