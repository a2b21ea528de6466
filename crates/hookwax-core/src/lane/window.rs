//! How many requests an endpoint gets at once.

const INITIAL: u32 = 4;

/// Doubles with each round of good answers until the first trouble, and adds one a round after it.
#[derive(Clone, Debug)]
pub struct Window {
    size: u32,
    cautious: bool,
    good_this_round: u32,
}

impl Default for Window {
    fn default() -> Self {
        Window { size: INITIAL, cautious: false, good_this_round: 0 }
    }
}

impl Window {
    pub fn size(&self, max_in_flight: u32) -> u32 {
        self.size.min(max_in_flight)
    }

    pub fn grow(&mut self, max_in_flight: u32) {
        self.good_this_round += 1;
        if !self.cautious || self.good_this_round >= self.size {
            self.size = (self.size + 1).min(max_in_flight);
            self.good_this_round = 0;
        }
    }

    pub fn shrink(&mut self) {
        *self = Window { size: (self.size / 2).max(1), cautious: true, good_this_round: 0 };
    }

    /// A receiver that has just come back is not met with the whole backlog.
    pub fn after_outage() -> Window {
        Window { size: 1, cautious: true, good_this_round: 0 }
    }
}
