//! Listeners, TLS and database connections shared by the Hookwax server and gate.

pub mod client;
pub mod serve;
pub mod tls;

pub mod postgres;
