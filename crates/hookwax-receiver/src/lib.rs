//! Receive webhooks correctly: a tower layer that lets an event reach your handler only if it is
//! authentic, fresh and new.
//!
//! ```
//! use axum::{Router, http::StatusCode, routing::post};
//! use hookwax_receiver::{Event, MemoryStore, Receiver};
//!
//! #[derive(serde::Deserialize)]
//! struct Invoice {
//!     number: String,
//! }
//!
//! async fn invoice_paid(event: Event) -> Result<(), StatusCode> {
//!     let invoice: Invoice = event.data().map_err(|_| StatusCode::BAD_REQUEST)?;
//!     println!("{} is paid", invoice.number);
//!     Ok(())
//! }
//!
//! let receiver = Receiver::builder(["the endpoint's secret"]).build(MemoryStore::default())?;
//! let app: Router = Router::new().route("/webhooks", post(invoice_paid).route_layer(receiver));
//! # Ok::<(), hookwax_receiver::BuildError>(())
//! ```
//!
//! The layer checks HTTPS, the headers, the timestamp, the signature, the nonce, the envelope and
//! the event's id, in that order; see [`Refusal`]. A handler's 2xx answer is stored and given to
//! duplicates. Any other answer, or a panic, frees the event for the sender's retry. In production
//! use a [`store`] that survives a restart.
//!
//! The work happens once, unless the process dies between doing and recording it. For exactly
//! once, also save [`Event::id`] under a unique key in the work's own transaction.

mod body;
mod builder;
mod checks;
mod event;
mod https;
mod layer;
mod record;
mod refusal;
#[cfg(feature = "schema")]
mod schema;
pub mod store;
mod work;

pub use builder::{BuildError, Builder, DEFAULT_MAX_BODY_BYTES};
pub use event::Event;
pub use hookwax_signature::Scheme;
pub use layer::{Checked, Receiver, Receiving};
pub use refusal::Refusal;
pub use store::{MemoryStore, Store};

/// The header that marks the stored answer to a duplicate.
pub const IDEMPOTENT_REPLAYED: http::HeaderName =
    http::HeaderName::from_static("idempotent-replayed");
