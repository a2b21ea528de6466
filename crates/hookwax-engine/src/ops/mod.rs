//! Every operation that the API and the pages share, with what each takes and gives.
//!
//! Each takes a [`Caller`] and checks it, so no interface can forget to. An operation that writes
//! must be run to its end, not dropped: after its commit it tells the lanes.

mod backfill;
mod caller;
mod catalogue;
mod census;
mod deliveries;
mod endpoint_view;
mod endpoints;
mod erasure;
mod events;
mod insight;
mod keys;
mod lifecycle;
mod outbox;
mod page;
mod publish;
mod revisions;

pub use backfill::*;
pub use caller::{Caller, generate_api_key};
pub use catalogue::*;
pub use census::*;
pub use deliveries::*;
pub use endpoint_view::*;
pub use endpoints::*;
pub use erasure::*;
pub use events::*;
pub use insight::*;
pub use keys::*;
pub use lifecycle::*;
pub use outbox::*;
pub use page::{Page, Paging};
pub use publish::*;
pub use revisions::*;
