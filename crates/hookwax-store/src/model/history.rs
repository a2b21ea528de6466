//! The log of events and deliveries. Every query here takes about as long with millions of rows
//! as with a thousand, for any one filter and for status together with endpoint or partner.

use bytes::Bytes;
use hookwax_core::{Attempt, Cause, DeliveryId, EndpointId, EventSeq, Status, Time};

#[derive(Clone, Debug, Default)]
pub struct EventQuery {
    /// With no `partner`, this finds the id under every partner.
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    /// The empty string selects events without a partner.
    pub partner: Option<String>,
    /// Only events that have no delivery.
    pub unrouted: bool,
    /// Accepted at this time or later.
    pub since: Option<Time>,
    /// Accepted before this time.
    pub until: Option<Time>,
    /// The cursor: only events past this one in the order of the answer.
    pub after: Option<EventSeq>,
    /// Turns the order round, for a backfill.
    pub oldest_first: bool,
    /// With `Some`, bodies are read too, and the page ends once they reach this size.
    pub body_bytes: Option<usize>,
    pub limit: u32,
}

impl EventQuery {
    /// The query behind [`crate::Store::event`].
    pub(crate) fn one(partner: &str, event_id: &str) -> EventQuery {
        let (partner, event_id) = (Some(partner.into()), Some(event_id.into()));
        EventQuery { partner, event_id, body_bytes: Some(usize::MAX), limit: 1, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct EventRow {
    pub seq: EventSeq,
    pub partner: String,
    pub event_id: String,
    pub event_type: String,
    pub ordering_key: Option<String>,
    pub accepted_at: Time,
    /// With those added later.
    pub delivery_count: u32,
    pub erased: bool,
    /// `None` if erased or not asked for.
    pub body: Option<Bytes>,
}

/// `event_id`, `event_type`, `partner`, `since` and `until` are as in [`EventQuery`].
#[derive(Clone, Debug, Default)]
pub struct DeliveryQuery {
    pub status: Option<Status>,
    pub cause: Option<Cause>,
    /// Only deliveries to any of these. With `partner` the caller gives that partner's endpoints,
    /// so that a store can choose the better index.
    pub endpoints: Option<Vec<EndpointId>>,
    pub event: Option<EventSeq>,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub partner: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// The cursor: only deliveries past this one in the order of the answer.
    pub after: Option<DeliveryId>,
    /// Turns the order round, so that a bulk replay goes in the order of acceptance.
    pub oldest_first: bool,
    pub limit: u32,
}

impl DeliveryQuery {
    /// The filters that apply to a delivery's event.
    pub(crate) fn of_events(&self) -> EventQuery {
        EventQuery {
            event_id: self.event_id.clone(),
            event_type: self.event_type.clone(),
            partner: self.partner.clone(),
            since: self.since,
            until: self.until,
            oldest_first: self.oldest_first,
            limit: self.limit,
            ..EventQuery::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeliveryRow {
    pub id: DeliveryId,
    pub partner: String,
    pub event_id: String,
    pub event_type: String,
    /// The event's.
    pub ordering_key: Option<String>,
    pub accepted_at: Time,
    pub status: Status,
    pub attempt_count: u32,
    pub cause: Option<Cause>,
    pub last_error: Option<String>,
    /// `None` unless it is pending and not waiting in a line.
    pub due_at: Option<Time>,
    /// `None` while it is pending.
    pub finished_at: Option<Time>,
    /// Dead, and still the head of its line.
    pub holds_line: bool,
    pub ever_delivered: bool,
    pub corrected: bool,
    pub erased: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeliveryDetail {
    pub row: DeliveryRow,
    /// The event's own; `None` if erased.
    pub body: Option<Bytes>,
    pub corrected_body: Option<Bytes>,
    /// Oldest first; only the latest [`MAX_ATTEMPTS_SHOWN`].
    pub attempts: Vec<Attempt>,
}

/// Three days of probes can pile up on one delivery.
pub const MAX_ATTEMPTS_SHOWN: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pruned {
    pub deleted: u64,
    /// Where to go on, or `None` if the walk reached `cutoff` or the end of the log.
    pub resume_after: Option<EventSeq>,
}
