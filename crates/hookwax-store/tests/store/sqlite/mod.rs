//! What only the SQLite store does: it owns files.

mod files;
mod growth;

use hookwax_store::sqlite::SqliteStore;
use tempfile::TempDir;

pub async fn fresh() -> (SqliteStore, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    (SqliteStore::open(dir.path()).await.unwrap(), dir)
}

/// Opens a copy of the files as they are now, which is what a killed server would leave.
async fn after_a_crash(dir: &TempDir) -> (SqliteStore, TempDir) {
    let copy = tempfile::tempdir().unwrap();
    // The log goes first, so that a checkpoint meanwhile cannot tear the copy.
    for name in ["hookwax.db-wal", "hookwax.db"] {
        std::fs::copy(dir.path().join(name), copy.path().join(name)).unwrap();
    }
    (SqliteStore::open(copy.path()).await.unwrap(), copy)
}
