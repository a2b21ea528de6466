//! Counts that stand in for scans: tallies, roll-ups and alerts.

use hookwax_core::alert::AlertKind;
use hookwax_core::{Cause, EndpointId, Time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    pub endpoint: EndpointId,
    /// `None` counts the pending deliveries; a cause counts the dead letters with it.
    pub dead_of: Option<Cause>,
    /// Never 0.
    pub count: u64,
}

/// The upper bounds of [`Rollup::latency`]'s buckets, in milliseconds. The last has none.
pub const LATENCY_BOUNDS_MS: [u32; 11] = [2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000];

/// What happened in one period.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rollup {
    /// `None` for the whole server.
    pub endpoint: Option<EndpointId>,
    pub start: Time,
    pub accepted: u64,
    pub delivered: u64,
    /// Attempts that failed.
    pub failed: u64,
    pub dead: u64,
    /// Attempts by how long they took.
    pub latency: [u64; LATENCY_BOUNDS_MS.len() + 1],
}

/// One occurrence of something to alert about: adds 1 to the count of its kind and endpoint.
#[derive(Clone, Debug, PartialEq)]
pub struct AlertNote {
    pub kind: AlertKind,
    pub endpoint: Option<EndpointId>,
    /// The id of what it is about. The latest is kept.
    pub example: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AlertRow {
    pub note: AlertNote,
    /// Occurrences not yet reported.
    pub count: u64,
    /// Changes each time the alert is sent. A new row's is the store's choice, but never one that
    /// its kind and endpoint had before: it becomes part of an event id.
    pub serial: i64,
}
