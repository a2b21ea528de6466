//! Hookwax's types and rules. Nothing here does I/O, reads a clock or draws a random number.

pub mod access;
pub mod alert;
pub mod answer;
mod delivery;
pub mod endpoint;
pub mod event;
pub mod guard;
mod ids;
mod invalid;
pub mod json;
pub mod lane;
mod macros;
pub mod retry;
pub mod shares;
mod time;

pub use delivery::{Attempt, Cause, Status};
pub use ids::{DeliveryId, EndpointId, EventSeq, SHARDS, Shard};
pub use invalid::{Invalid, check_name, check_partner, check_token, excerpt, require};
pub(crate) use macros::{stored_enum, text_in_json};
pub use time::Time;
