//! The simulation's store passes the same suite, so that what holds on it holds on the real ones.

use std::sync::Arc;

use hookwax_store::memory::{Database, Direct, MemoryStore};

pub async fn fresh() -> (MemoryStore, Database) {
    let database = Database::default();
    (database.shared(Arc::new(Direct)), database)
}
