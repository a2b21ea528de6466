//! The contract of [`hookwax_store::Store`], by topic.

mod config;
mod due;
mod history;
mod intake;
mod lines;
mod outcomes;
mod removal;
mod revisions;
mod summaries;
