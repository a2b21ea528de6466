//! The contract of [`hookwax_store::Store`], by topic.

mod agreement;
mod config;
mod due;
mod history;
mod intake;
pub mod leases;
mod lines;
mod outcomes;
mod removal;
mod revisions;
mod summaries;
