//! Keeps an outage from turning a whole backlog into dead letters.

use std::time::Duration;

use crate::answer::Failure;
use crate::{Cause, Time};

const OPEN_AFTER_RETRYABLE: u32 = 5;
const OPEN_AFTER_REFUSALS: u32 = 20;
const FIRST_PROBE: Duration = Duration::from_secs(1);
const SLOWEST_PROBE: Duration = Duration::from_secs(60);

/// An endpoint whose breaker stays open this long is disabled.
pub const DISABLE_AFTER: Duration = Duration::from_secs(72 * 3600);

#[derive(Clone, Debug, PartialEq)]
pub enum Breaker {
    /// Counts different deliveries that failed since the last success.
    Closed {
        retryable: u32,
        refused: u32,
    },
    Open {
        since: Time,
        pause: Duration,
        next_probe: Time,
    },
}

impl Default for Breaker {
    fn default() -> Self {
        Breaker::Closed { retryable: 0, refused: 0 }
    }
}

impl Breaker {
    pub fn open(since: Time, now: Time) -> Breaker {
        Breaker::Open { since, pause: FIRST_PROBE, next_probe: now + FIRST_PROBE }
    }

    pub fn open_since(&self) -> Option<Time> {
        match self {
            Breaker::Open { since, .. } => Some(*since),
            Breaker::Closed { .. } => None,
        }
    }

    /// Someone has changed or replayed something, so the next probe need not wait.
    pub fn hurry(&mut self, now: Time) {
        if let Breaker::Open { pause, next_probe, .. } = self {
            (*pause, *next_probe) = (FIRST_PROBE, now);
        }
    }

    /// Whether a failure speaks of the endpoint, where others speak of one event.
    pub(super) fn watches(failure: &Failure) -> bool {
        failure.retryable
            || matches!(failure.cause, Cause::Unauthorized | Cause::NotFound | Cause::Blocked)
    }

    pub(super) fn count(&mut self, failure: &Failure, now: Time) {
        if let Breaker::Closed { retryable, refused } = self {
            *(if failure.retryable { &mut *retryable } else { &mut *refused }) += 1;
            if *retryable >= OPEN_AFTER_RETRYABLE || *refused >= OPEN_AFTER_REFUSALS {
                *self = Breaker::open(now, now);
            }
        }
    }

    pub(super) fn probe_failed(&mut self, now: Time) {
        if let Breaker::Open { pause, next_probe, .. } = self {
            *pause = (*pause * 2).min(SLOWEST_PROBE);
            *next_probe = now + *pause;
        }
    }
}
