//! What goes into a store and what comes out.

mod cluster;
mod commit;
mod config;
mod history;
mod summaries;
mod work;

pub use cluster::*;
pub use commit::*;
pub use config::*;
pub use history::*;
pub use summaries::*;
pub use work::*;
