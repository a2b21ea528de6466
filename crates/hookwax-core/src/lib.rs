//! Hookwax's types and rules. Nothing here does I/O, reads a clock or draws a random number.

pub mod alert;
mod delivery;
mod ids;
mod macros;
mod time;

pub use delivery::{Attempt, Cause, Status};
pub use ids::{DeliveryId, EndpointId, EventSeq, SHARDS, Shard};
pub(crate) use macros::{stored_enum, text_in_json};
pub use time::Time;
