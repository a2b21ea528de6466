//! A consistent copy of a database that may be in use.

use std::path::Path;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::ffi;

use super::{DATABASE_FILE, OpenError, create_whole, reader};

/// Copies the database in `data_dir` to the new file `destination`, as it was at one instant.
/// Only reads, so a server can be running. To restore the copy, put it in an empty data directory
/// under the name [`DATABASE_FILE`]. Blocks until it is on disk.
pub fn backup(data_dir: &Path, destination: &Path) -> Result<(), OpenError> {
    let source = data_dir.join(DATABASE_FILE);
    source.metadata().map_err(OpenError::io(&source))?;
    if destination.exists() {
        return Err(OpenError::io(destination)(std::io::ErrorKind::AlreadyExists.into()));
    }
    copy(&source, destination)
}

pub(super) fn copy(source: &Path, destination: &Path) -> Result<(), OpenError> {
    let from = reader(source).map_err(OpenError::sql(source))?;
    // All pages in one step, which is one snapshot: smaller steps start over after every write.
    create_whole(destination, |to| match Backup::new(&from, to)?.step(-1)? {
        StepResult::Done => Ok(()),
        _ => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), None)),
    })
}
