//! Hookwax's intake, delivery lanes and operations.
//!
//! The store, the transport, the clock and randomness are handed in as [`Parts`], so the same
//! code runs on either database and in a simulation.

mod chores;
mod config;
mod engine;
mod error;
mod intake;
mod lanes;
pub mod ops;
mod sender;
mod settings;
mod stats;
mod trace;
pub mod transport;
mod vault;
mod world;

pub use engine::Engine;
pub use error::{Error, Result, StartError};
pub use intake::{MAX_REQUEST_BYTES, Reservation};
pub use ops::{Caller, generate_api_key};
pub use settings::{Parts, Settings};
pub use trace::{Span, SpanKind, Tracer};
pub use vault::{BadMasterKey, MasterKey};
pub use world::{Clock, Random, Scheduler, SystemClock, SystemRandom};
