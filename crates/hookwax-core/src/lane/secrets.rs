//! Which secret signs during a rotation, for a receiver that knows one at a time.

use std::time::Duration;

use crate::Time;

const TRY_NEW_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Which {
    New,
    Old,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SecretChoice {
    /// Set while the old secret is the one that works.
    try_new_at: Option<Time>,
}

impl SecretChoice {
    /// The secrets to try, each only after the one before it is refused.
    pub fn order(&mut self, now: Time) -> &'static [Which] {
        match self.try_new_at {
            Some(at) if now < at => &[Which::Old, Which::New],
            waiting => {
                self.try_new_at = waiting.map(|_| now + TRY_NEW_EVERY);
                // A receiver that switches between the first two requests refuses both.
                &[Which::New, Which::Old, Which::New]
            }
        }
    }

    pub fn worked(&mut self, which: Which, now: Time) {
        self.try_new_at = match which {
            Which::New => None,
            Which::Old => self.try_new_at.or(Some(now + TRY_NEW_EVERY)),
        };
    }
}
