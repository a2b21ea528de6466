//! The database as a file: locking, checking, migrating, copying and checkpointing it.

mod backup;
mod checkpoint;
mod migrate;

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use backup::backup;
pub(super) use checkpoint::{Checkpointer, WalState};
pub(super) use migrate::prepare;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

/// The database's name in the data directory.
pub const DATABASE_FILE: &str = "hookwax.db";
const LOCK_FILE: &str = "hookwax.lock";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "another Hookwax server is using {0}; stop it, or give this one its own --data-dir \
         (servers can share only PostgreSQL)"
    )]
    InUse(PathBuf),
    #[error(
        "{path} was written by a newer Hookwax (format {found}; this one reads up to {known}) \
         and was left untouched; upgrade, or restore a backup from before the upgrade"
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error("{path} is damaged ({reason}) and was left untouched; restore a backup")]
    Damaged { path: PathBuf, reason: String },
    #[error("cannot use {path}: {reason}")]
    Unusable { path: PathBuf, reason: String },
}

impl OpenError {
    pub(super) fn io(path: &Path) -> impl Fn(io::Error) -> OpenError {
        move |error| OpenError::Unusable { path: path.into(), reason: error.to_string() }
    }

    pub(super) fn sql(path: &Path) -> impl Fn(rusqlite::Error) -> OpenError {
        move |error| {
            let (path, reason) = (path.into(), error.to_string());
            match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    OpenError::Damaged { path, reason }
                }
                _ => OpenError::Unusable { path, reason },
            }
        }
    }
}

/// Makes the directory if need be, and holds it for as long as the returned file is open.
pub(super) fn lock(data_dir: &Path) -> Result<File, OpenError> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(data_dir);
    made.map_err(OpenError::io(data_dir))?;
    let path = data_dir.join(LOCK_FILE);
    let file = private_file().create(true).open(&path).map_err(OpenError::io(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(OpenError::InUse(data_dir.into())),
        Err(TryLockError::Error(error)) => Err(OpenError::io(&path)(error)),
    }
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}

/// Has `fill` write a new database under another name, so that `path` is whole or not there.
fn create_whole(
    path: &Path,
    fill: impl FnOnce(&mut Connection) -> rusqlite::Result<()>,
) -> Result<(), OpenError> {
    let partial = path.with_added_extension("partial");
    let file = private_file().create(true).truncate(true).open(&partial);
    let file = file.map_err(OpenError::io(path))?;
    let filled = connect(&partial, OpenFlags::SQLITE_OPEN_READ_WRITE).and_then(|mut db| {
        db.execute_batch("PRAGMA journal_mode = OFF")?;
        fill(&mut db)
    });
    if let Err(error) = filled {
        let _ = std::fs::remove_file(&partial);
        return Err(OpenError::sql(path)(error));
    }
    let publish = || {
        file.sync_all()?;
        std::fs::rename(&partial, path)?;
        File::open(std::path::absolute(path)?.with_file_name("."))?.sync_all()
    };
    publish().map_err(OpenError::io(path))
}

fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    let db = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(Duration::from_secs(5))?;
    // Otherwise SQLite plans a statement anew whenever a bound value might suit another index.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    db.set_prepared_statement_cache_capacity(128);
    Ok(db)
}

/// Its cache is small because SQLite empties it after every write by another connection.
pub(super) fn reader(path: &Path) -> rusqlite::Result<Connection> {
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    db.execute_batch("PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY")?;
    Ok(db)
}

/// `secure_delete` is on for every write, not only for erasing: deleting one row moves its
/// neighbours, and would leave copies of them that a later erasure cannot find.
pub(super) fn writer(path: &Path) -> rusqlite::Result<Connection> {
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         PRAGMA fullfsync = ON;
         PRAGMA secure_delete = ON;
         PRAGMA foreign_keys = OFF;
         PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -8192",
    )?;
    Ok(db)
}
