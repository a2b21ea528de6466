//! The capacity that a lane's attempts in flight hold.

use hookwax_core::{EventSeq, Time};
use rustc_hash::FxHashMap;

use super::capacity::{Holding, Pool};

#[derive(Default)]
pub(super) struct Flights {
    holdings: FxHashMap<EventSeq, Holding>,
    /// When one last ended or, if none was in flight, began.
    last_progress: Time,
}

impl Flights {
    pub fn count(&self) -> usize {
        self.holdings.len()
    }

    pub fn begin(&mut self, event: EventSeq, holding: Holding, now: Time) {
        if self.holdings.is_empty() {
            self.last_progress = now;
        }
        self.holdings.insert(event, holding);
    }

    pub fn end(&mut self, event: EventSeq, now: Time) {
        self.holdings.remove(&event);
        self.last_progress = now;
    }

    pub fn unanswered_since(&self) -> Option<Time> {
        (!self.holdings.is_empty()).then_some(self.last_progress)
    }

    /// Frees what they hold now, as far as `pool` has room for them.
    pub fn move_to(&mut self, pool: &Pool) {
        self.holdings.values_mut().for_each(|holding| pool.take_over(holding));
    }
}
