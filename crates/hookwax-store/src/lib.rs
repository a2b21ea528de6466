//! Hookwax's storage: one batch-shaped trait, on SQLite and PostgreSQL. A store decides nothing.

#[cfg(feature = "memory")]
pub mod memory;
mod model;
pub mod postgres;
pub mod sqlite;

use std::time::Duration;

use async_trait::async_trait;
use hookwax_core::{DeliveryId, EndpointId, EventSeq, Shard, Time};
pub use model::*;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was written, because the configuration is no longer the version that was given.
    #[error("the configuration has changed")]
    Stale,
    /// Nothing was written, because the disk is full.
    #[error("the database's disk is full")]
    Full,
    /// The call failed. If it was a write, it may still have been committed.
    #[error("{0}")]
    Unavailable(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Every write is one transaction, and is on disk when it returns. A read sees every write that
/// returned before it began. Times come from the caller, except for leases.
///
/// # Lines
/// Deliveries to one endpoint with the same `line` go one at a time. At most one of a line is its
/// *head*; the others *wait*, pending but with no due time. After any write that adds to a line or
/// takes from it, a line without a head makes its waiting delivery with the lowest [`EventSeq`]
/// the head, due at that write's `now`. A delivery leaves its line when it is delivered,
/// discarded, or dead without `holds_line`; a dead one with it stays the head.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Writes new events and finished attempts together. This is the hot path; one node never
    /// has two of these under way.
    async fn commit(&self, commit: &Commit) -> Result<Committed>;

    /// The next pending deliveries of one endpoint, by due time and then by event.
    async fn due(&self, query: DueQuery) -> Result<DuePage>;

    /// For each endpoint of these shards that has pending deliveries with a due time, the
    /// earliest of them. Its cost follows the number of such endpoints, not the backlog.
    async fn due_endpoints(&self, shards: &[Shard]) -> Result<Vec<(EndpointId, Time)>>;

    /// Replays or discards these deliveries. Answers with those that it changed.
    async fn revise(&self, revision: Revision) -> Result<Vec<DeliveryId>>;

    /// Adds deliveries of stored events, due at `now`. One that exists already, or whose event is
    /// gone, is passed over. Answers with how many were added.
    async fn add_deliveries(&self, new: Vec<(EventSeq, NewDelivery)>, now: Time) -> Result<u64>;

    /// Takes up to `limit` deliveries of this endpoint out of their lines; those that waited
    /// become due at `now`. Answers with how many.
    async fn dissolve_lines(&self, endpoint: EndpointId, now: Time, limit: u32) -> Result<u64>;

    /// The documents changed after `version`, oldest change first. For 0, all that exist.
    async fn config_since(&self, version: u64) -> Result<ConfigChanges>;

    /// Answers with the new version, `expected_version + 1`, or fails with [`Error::Stale`].
    async fn put_config(&self, update: ConfigUpdate) -> Result<u64>;

    /// One event with its body. `partner` is empty for an event without one.
    async fn event(&self, partner: &str, event_id: &str) -> Result<Option<EventRow>>;

    /// Newest first.
    async fn events(&self, query: EventQuery) -> Result<Vec<EventRow>>;

    /// In descending order of id, so newest event first.
    async fn deliveries(&self, query: DeliveryQuery) -> Result<Vec<DeliveryRow>>;

    async fn delivery(&self, id: DeliveryId) -> Result<Option<DeliveryDetail>>;

    /// Exact counts of pending deliveries and dead letters, for one endpoint or for each that has
    /// any. They are kept up by the writes, never counted from the deliveries.
    async fn tallies(&self, endpoint: Option<EndpointId>) -> Result<Vec<Tally>>;

    /// When the oldest event with a pending delivery (to this endpoint) was accepted.
    async fn oldest_pending(&self, endpoint: Option<EndpointId>) -> Result<Option<Time>>;

    /// Adds these counts to those stored for the same endpoint and period.
    async fn add_rollups(&self, rollups: Vec<Rollup>) -> Result<()>;

    /// One endpoint's roll-ups, or the whole server's for `None`, from `since` on, oldest first.
    async fn rollups(&self, endpoint: Option<EndpointId>, since: Time) -> Result<Vec<Rollup>>;

    /// Counts an occurrence of an alert that belongs to no other write.
    async fn raise(&self, note: AlertNote) -> Result<()>;

    /// Alerts with occurrences to report that were never sent, or last sent at `sent_before` or
    /// earlier.
    async fn alerts_due(&self, sent_before: Time, limit: u32) -> Result<Vec<AlertRow>>;

    /// Adds to the audit log an action that belongs to no other write.
    async fn audit(&self, entry: AuditEntry) -> Result<()>;

    /// Newest first, each with its place in the log.
    async fn audit_log(&self, before: Option<i64>, limit: u32) -> Result<Vec<(i64, AuditEntry)>>;

    /// Examines up to `limit` events after `after` in log order, stopping at the first that was
    /// accepted at `cutoff` or later. Deletes, with all that belongs to them, those that have no
    /// pending or dead delivery and none that finished at `cutoff` or later.
    async fn prune(&self, cutoff: Time, after: EventSeq, limit: u32) -> Result<Pruned>;

    /// Deletes roll-ups, and alerts with nothing to report, from before `cutoff`.
    async fn prune_summaries(&self, cutoff: Time) -> Result<()>;

    /// Erases the body of an event, its corrections and its receivers' responses, and discards its
    /// pending and dead deliveries. Its id is still remembered. Answers with those discarded.
    async fn erase_payload(&self, event: EventSeq, now: Time) -> Result<Vec<DeliveryId>>;

    /// Deletes up to `limit` of a partner's events with all that belongs to them, whatever their
    /// state. Answers with how many.
    async fn erase_partner(&self, partner: &str, limit: u32) -> Result<u64>;

    /// Free bytes on the database's disk (with those free inside its file), if that can be known.
    async fn free_bytes(&self) -> Result<Option<u64>>;

    /// What a database that several nodes share adds. Without it, this node owns every shard.
    fn cluster(&self) -> Option<&dyn Cluster>;

    /// Finishes background work and lets go of the database.
    async fn close(&self);
}

/// Leases, hints and the outbox.
#[async_trait]
pub trait Cluster: Send + Sync {
    /// Records that this node is alive, and extends its unexpired leases, for `ttl` on the
    /// database's clock.
    async fn heartbeat(&self, node: &Node, ttl: Duration) -> Result<Heartbeat>;

    /// Leases up to `count` shards that are free or expired, each under a higher epoch than ever.
    async fn acquire(&self, node: &Node, count: usize, ttl: Duration) -> Result<Vec<Lease>>;

    /// Frees those of these leases whose epoch still stands.
    async fn release(&self, leases: &[Lease]) -> Result<()>;

    /// Frees all of this node's leases and removes it from the list of nodes.
    async fn leave(&self, node: &Node) -> Result<()>;

    /// The nodes that are alive.
    async fn nodes(&self) -> Result<Vec<NodeRow>>;

    /// Tells the other nodes. Hints can be lost, so nothing may depend on one.
    async fn hint(&self, hints: Vec<Hint>) -> Result<()>;

    /// Hints from other nodes.
    fn hints(&self) -> tokio::sync::broadcast::Receiver<Hint>;

    /// The oldest outbox rows that are not refused: up to `limit`, and past the first no more
    /// than `max_bytes` of data.
    async fn outbox(&self, limit: u32, max_bytes: usize) -> Result<Vec<OutboxRow>>;

    /// Deletes the rows that are `done`, and keeps each `refused` one with its reason, counting a
    /// [`hookwax_core::alert::AlertKind::OutboxRefused`] with the row's id as its example.
    async fn settle_outbox(&self, done: &[i64], refused: &[(i64, String)]) -> Result<()>;

    /// Refused rows, newest first.
    async fn refused_outbox(&self, before: Option<i64>, limit: u32) -> Result<Vec<OutboxRow>>;

    /// Clears a row's refusal, so that it is tried again. Answers whether there was such a row.
    async fn retry_outbox(&self, id: i64) -> Result<bool>;
}
