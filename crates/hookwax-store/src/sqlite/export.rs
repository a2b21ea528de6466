//! A stopped server's database, for reading it whole.

use std::fs::File;
use std::path::Path;

use hookwax_core::Attempt;
use rusqlite::Connection;

use super::sql::Sql;
use super::{DATABASE_FILE, OpenError, file, read};

/// No server can start on the data directory while this exists.
pub struct Export {
    pub db: Connection,
    _lock: File,
}

impl Export {
    pub fn open(data_dir: &Path) -> Result<Export, OpenError> {
        let path = data_dir.join(DATABASE_FILE);
        path.metadata().map_err(OpenError::io(&path))?;
        let lock = file::lock(data_dir)?;
        file::prepare(&path)?;
        Ok(Export { db: file::reader(&path).map_err(OpenError::sql(&path))?, _lock: lock })
    }

    /// The attempts of the delivery whose last is `last`, oldest first.
    pub fn attempts(&self, last: i64) -> rusqlite::Result<Vec<Attempt>> {
        let sql = "WITH RECURSIVE chain AS (
                SELECT * FROM attempts WHERE id = ?
                UNION ALL SELECT a.* FROM chain JOIN attempts a ON a.id = chain.previous
            ) SELECT * FROM chain";
        let mut attempts = self.db.all(sql, [last], read::attempt)?;
        attempts.reverse();
        Ok(attempts)
    }
}
