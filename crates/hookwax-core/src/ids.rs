//! The names of stored things.

use std::fmt;
use std::str::FromStr;

use crate::Time;

/// Endpoints are spread over this many shards, which nodes lease.
pub const SHARDS: usize = 256;

pub type Shard = u8;

/// An event's place in the log: positive, given by the store, never reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventSeq(pub i64);

/// Positive, sorted by creation time, and random in the low bits that pick the shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EndpointId(pub i64);

impl EndpointId {
    pub fn new(now: Time, random: u64) -> EndpointId {
        EndpointId(now.0 << 20 | (random & 0xf_ffff) as i64)
    }

    pub fn shard(self) -> Shard {
        self.0 as Shard
    }
}

/// A delivery is one event on its way to one endpoint, so that pair is its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeliveryId {
    pub event: EventSeq,
    pub endpoint: EndpointId,
}

#[derive(Debug, thiserror::Error)]
#[error("is not {0}")]
pub struct BadId(&'static str);

fn from_hex(text: &str) -> Option<i64> {
    let canonical =
        text.len() == 16 && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    canonical.then(|| i64::from_str_radix(text, 16).ok())?
}

impl fmt::Display for EventSeq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for EventSeq {
    type Err = BadId;
    fn from_str(text: &str) -> Result<Self, BadId> {
        from_hex(text).map(EventSeq).ok_or(BadId("a place in the event log"))
    }
}

impl fmt::Display for EndpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ep_{:016x}", self.0)
    }
}

impl FromStr for EndpointId {
    type Err = BadId;
    fn from_str(text: &str) -> Result<Self, BadId> {
        let id = text.strip_prefix("ep_").and_then(from_hex);
        id.map(EndpointId).ok_or(BadId("an endpoint id (ep_ and 16 hex digits)"))
    }
}

impl fmt::Display for DeliveryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "dlv_{:016x}{:016x}", self.event.0, self.endpoint.0)
    }
}

impl FromStr for DeliveryId {
    type Err = BadId;
    fn from_str(text: &str) -> Result<Self, BadId> {
        let parse = || {
            let (event, endpoint) = text.strip_prefix("dlv_")?.split_at_checked(16)?;
            let (event, endpoint) = (EventSeq(from_hex(event)?), EndpointId(from_hex(endpoint)?));
            Some(DeliveryId { event, endpoint })
        };
        parse().ok_or(BadId("a delivery id (dlv_ and 32 hex digits)"))
    }
}

crate::text_in_json!(EndpointId, "endpoint-id");
crate::text_in_json!(DeliveryId, "delivery-id");
