//! Pending deliveries, as lanes read them and operators change them.

use bytes::Bytes;
use hookwax_core::{DeliveryId, EndpointId, EventSeq, Time};

#[derive(Clone, Debug)]
pub struct DueQuery {
    pub endpoint: EndpointId,
    /// Only deliveries due at this time or earlier.
    pub now: Time,
    /// Sorted. The deliveries that the lane holds already: up to a few thousand.
    pub skip: Vec<EventSeq>,
    pub limit: u32,
    /// The page ends once its bodies reach this size, so it has at least one delivery if any is due.
    pub max_bytes: usize,
    /// For the breaker's probe: if any due delivery is not `tripped`, only such.
    pub untripped_first: bool,
}

#[derive(Clone, Debug, Default)]
pub struct DuePage {
    pub work: Vec<Work>,
    /// The earliest due time, past or future, among those neither skipped nor in `work`.
    pub next_due: Option<Time>,
}

/// All that is needed to try a delivery.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    pub event: EventSeq,
    pub event_id: String,
    /// The corrected body, if there is one.
    pub body: Bytes,
    pub traceparent: Option<String>,
    /// 0 when new; raised by each replay and discard.
    pub generation: u32,
    /// Of the last outcome applied in this generation; 0 for none.
    pub step: u32,
    /// Attempts since it was accepted or last replayed.
    pub budget_used: u32,
    /// Attempts in its whole life.
    pub attempt_count: u32,
    /// It has counted toward opening the breaker, or failed as a probe.
    pub tripped: bool,
    pub in_line: bool,
    /// Its `last_error`, while `generation` and `step` are both 0.
    pub fault: Option<String>,
}

/// Raises the generation and sets `step` to 0 on each delivery that it changes.
#[derive(Clone, Debug)]
pub struct Revision {
    pub now: Time,
    /// Different from each other, and at most 1,000.
    pub targets: Vec<Target>,
    pub change: Change,
    /// Written with the change, if it changes anything.
    pub audit: Option<super::AuditEntry>,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub delivery: DeliveryId,
    /// Passed over unless it still has this status: a bulk replay of dead letters must not resend
    /// one that was delivered meanwhile.
    pub status: hookwax_core::Status,
    /// For a replay, the line to join if it is in none.
    pub line: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Change {
    /// Pending, with `budget_used` 0 and no time of finishing. Due at `now`, unless it waits in a
    /// line; cause and `last_error` stay. Passes over a delivery whose payload is erased and, with
    /// a `body`, one that was ever delivered. The `body` replaces any earlier correction, for this
    /// delivery alone.
    Replay { body: Option<Bytes> },
    /// Only for pending and dead ones. A `reason` becomes the `last_error`.
    Discard { reason: Option<String> },
}
