//! What nodes that share a database tell each other.

use bytes::Bytes;
use hookwax_core::{EndpointId, Shard, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// New on every start.
    pub id: String,
    /// For people: host and address.
    pub name: String,
    pub version: String,
    pub started_at: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeRow {
    pub node: Node,
    pub seen_at: Time,
    pub shards: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease {
    pub shard: Shard,
    /// Positive.
    pub epoch: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Heartbeat {
    /// This node's, just extended.
    pub leases: Vec<Lease>,
    /// With this one.
    pub live_nodes: usize,
    pub free_shards: usize,
    pub config_version: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hint {
    /// The endpoint has new pending deliveries.
    Work(EndpointId),
    /// Deliveries of the endpoint were replayed or discarded.
    Revised(EndpointId),
    Config,
    /// A node came or went, or freed shards.
    Leases,
}

/// An event that an application published in its own transaction. Only its JSON syntax and size
/// have been checked.
#[derive(Clone, Debug, PartialEq)]
pub struct OutboxRow {
    pub id: i64,
    pub created_at: Time,
    /// Made when the row was, if the application gave none, so that moving it twice is harmless.
    pub event_id: String,
    pub event_type: String,
    /// RFC 3339.
    pub occurred_at: String,
    pub partner: Option<String>,
    pub ordering_key: Option<String>,
    pub data: Bytes,
    pub refusal: Option<String>,
}
