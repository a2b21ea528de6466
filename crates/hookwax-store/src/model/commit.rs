//! The group commit: new events and finished attempts.

use bytes::Bytes;
pub use hookwax_core::lane::Next;
use hookwax_core::{Attempt, Cause, DeliveryId, EndpointId, EventSeq, Time};

use super::{AlertNote, AlertRow};

#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub now: Time,
    /// The version that `batches` were routed with. If there are any and it is not the current
    /// one, the commit fails with [`crate::Error::Stale`].
    pub config_version: u64,
    /// Each is stored whole or not at all, whatever becomes of the others. Events get rising
    /// [`EventSeq`]s in this order, above those of every commit that returned before this began.
    pub batches: Vec<Vec<NewEvent>>,
    /// At most one for a delivery.
    pub outcomes: Vec<Outcome>,
    /// Alerts that `batches` report. If an alert's `serial` still stands, its `count` is
    /// subtracted, its `serial` raised and its time of sending set to `now`.
    pub alerts_sent: Vec<AlertRow>,
}

/// Text fields hold no NUL. An event is accepted, and its deliveries due, at the commit's `now`.
#[derive(Clone, Debug, Default)]
pub struct NewEvent {
    /// Empty for none. Unique together with `event_id`.
    pub partner: String,
    pub event_id: String,
    pub event_type: String,
    pub ordering_key: Option<String>,
    pub traceparent: Option<String>,
    /// Of type and data. The same id with the same fingerprint is a duplicate, and with another
    /// a conflict, also within one batch or commit.
    pub fingerprint: [u8; 16],
    pub body: Bytes,
    /// To different endpoints.
    pub deliveries: Vec<NewDelivery>,
    /// Counted only if the event is stored as new.
    pub alert: Option<AlertNote>,
}

#[derive(Clone, Debug)]
pub struct NewDelivery {
    pub endpoint: EndpointId,
    /// The line to join, which may be the empty string.
    pub line: Option<String>,
    /// Why it must not be sent. Stored as its `last_error`, and given back in [`super::Work`].
    pub fault: Option<String>,
}

/// What became of one try at a delivery.
///
/// If the delivery exists, `attempts` join its log and `attempt_count` rises by `counts`. The rest
/// applies only if it is pending, `generation` and `epoch` still stand, and its `step` is one less
/// than this one's. An outcome with the delivery's own `generation` and a `step` no higher than its
/// own is a repeat after a commit whose result was unknown, and writes nothing at all.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub delivery: DeliveryId,
    pub generation: u32,
    /// Rises by one with each outcome of a generation. Stored.
    pub step: u32,
    /// Of the lease on the endpoint's shard. Only a [`crate::Cluster`] has any to check.
    pub epoch: i64,
    /// None for a fault; several when a request was sent again at once, as in a rotation.
    pub attempts: Vec<Attempt>,
    /// Whether this counts as one attempt, in `attempt_count` and in `budget_used`.
    pub counts: bool,
    /// Sets the delivery's `tripped` mark, which is never cleared.
    pub trips: bool,
    pub next: Next,
    /// Becomes the delivery's cause and `last_error`; `None` clears them.
    pub failure: Option<(Cause, String)>,
    /// Counted only if the outcome applies.
    pub alerts: Vec<AlertNote>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Committed {
    /// One for each of the commit's batches.
    pub batches: Vec<BatchResult>,
    /// For each of the commit's outcomes, whether it applied.
    pub applied: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BatchResult {
    Stored(Vec<Stored>),
    /// The indexes of all events whose id is taken by another type or data.
    Conflict(Vec<usize>),
}

/// For a duplicate, `seq` and `deliveries` are the original's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stored {
    pub seq: EventSeq,
    pub duplicate: bool,
    pub deliveries: u32,
}
