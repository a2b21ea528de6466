//! Events: what is published, which endpoints want it, and what is sent.

mod envelope;
mod filter;
mod input;
mod pattern;
mod schema;

pub use envelope::{Envelope, with_data};
pub use filter::{Filter, FilterInput};
pub use input::{Event, EventInput, MAX_BATCH, Refusal, check_data, check_type, split_batch};
pub use pattern::Pattern;
pub use schema::{EventType, Schema};
