//! The one place that picks what follows an attempt.

use std::time::Duration;

use super::Breaker;
use crate::answer::Failure;
use crate::endpoint::Endpoint;
use crate::{Cause, Time};

/// The delivery that was tried, as it stood before.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tried {
    pub budget_used: u32,
    /// It has counted toward the breaker before.
    pub tripped: bool,
    pub in_line: bool,
    /// It was sent while the breaker was open.
    pub as_probe: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Also marks it `ever_delivered`. That mark is set even if the outcome does not apply.
    Delivered,
    Retry {
        due_at: Time,
    },
    /// Always comes with a failure.
    Dead {
        holds_line: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub next: Next,
    /// It used up an attempt.
    pub counts: bool,
    pub trips: bool,
    /// Nothing goes to the endpoint before this time.
    pub hold_until: Option<Time>,
    /// The receiver says that the endpoint is gone for good.
    pub disable: bool,
}

pub fn next_step(
    endpoint: &Endpoint,
    breaker: &mut Breaker,
    tried: Tried,
    result: Result<(), &Failure>,
    now: Time,
    random: u64,
) -> Step {
    let mut step = Step {
        next: Next::Delivered,
        counts: true,
        trips: false,
        hold_until: None,
        disable: false,
    };
    let Err(failure) = result else {
        *breaker = Breaker::default();
        return step;
    };
    let dead = Next::Dead { holds_line: tried.in_line && !endpoint.settings.skip_dead };
    if failure.cause == Cause::Filter {
        return Step { next: dead, counts: false, ..step };
    }

    // With no old secret to fall back on, deliveries wait until the receiver has the new one.
    let new_secret_only = endpoint.awaiting_secret && endpoint.overlap(now).is_none();
    if new_secret_only && failure.cause == Cause::Unauthorized && breaker.open_since().is_none() {
        *breaker = Breaker::open(now, now);
    }
    let watched = Breaker::watches(failure);
    // Requests that were under way when it opened are spared as probes are.
    let spared = watched && breaker.open_since().is_some();
    if tried.as_probe {
        breaker.probe_failed(now);
    }
    step.trips = watched && !tried.tripped && (spared || endpoint.settings.breaker);
    if step.trips {
        breaker.count(failure, now);
    }

    // Times are cut to milliseconds, so one more keeps "no sooner than" true.
    let asked = failure.retry_after.map(|wait| now + wait + Duration::from_millis(1));
    let earliest = asked.unwrap_or(now);
    let policy = endpoint.settings.retry().policy();
    step.hold_until = asked.filter(|_| failure.cause == Cause::RateLimited);
    step.disable = failure.cause == Cause::Gone && !failure.retryable;
    step.counts = !spared;
    step.next = if spared {
        Next::Retry { due_at: earliest }
    } else if failure.retryable && tried.budget_used + 1 < policy.max_attempts {
        Next::Retry { due_at: earliest.max(now + policy.wait(tried.budget_used, random)) }
    } else {
        dead
    };
    step
}
