//! Reading events and deliveries.

mod deliveries;
mod events;
mod walk;
mod work;

use std::sync::Arc;

pub use deliveries::attempt;
pub use events::{EVENT_COLUMNS, event_row};
use rusqlite::Connection;

use super::index::Indexes;

pub struct Reader {
    pub db: Connection,
    pub indexes: Arc<Indexes>,
}
