//! The store on one SQLite file, for one server.

mod config;
mod delivery;
pub(crate) mod export;
mod file;
mod index;
mod pool;
mod read;
mod sql;
mod store;
mod summaries;
mod write;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use file::{Checkpointer, WalState};
pub use file::{DATABASE_FILE, OpenError, backup};
use index::Indexes;
use pool::Pool;
use read::Reader;
use write::{Write, Writer};

use crate::Result;

/// An event's seq is at least its time of acceptance times this, as in PostgreSQL, which keeps
/// these seqs when the data is moved there.
const SEQS_PER_MS: i64 = 1 << 20;

const WIPE_TRIES: usize = 20;
const WIPE_PAUSE: Duration = Duration::from_millis(200);

pub struct SqliteStore {
    threads: Arc<Threads>,
    wal: Arc<WalState>,
    path: PathBuf,
    is_new: bool,
}

struct Threads {
    writer: Pool<Writer>,
    /// For the reads that sending waits on, which must not queue behind a slow list.
    lanes: Pool<Reader>,
    lists: Pool<Reader>,
    checkpointer: Pool<Checkpointer>,
    lock: File,
}

impl SqliteStore {
    /// Opens the database in `data_dir`, making both if need be.
    pub async fn open(data_dir: &Path) -> std::result::Result<SqliteStore, OpenError> {
        let owned = data_dir.to_owned();
        let opened = tokio::task::spawn_blocking(move || SqliteStore::open_blocking(&owned)).await;
        opened.map_err(|error| OpenError::io(data_dir)(error.into()))?
    }

    fn open_blocking(data_dir: &Path) -> std::result::Result<SqliteStore, OpenError> {
        let lock = file::lock(data_dir)?;
        let path = std::path::absolute(data_dir.join(DATABASE_FILE));
        let path = path.map_err(OpenError::io(data_dir))?;
        let is_new = file::prepare(&path)?;
        let wal = Arc::default();
        let threads = Arc::new(Threads::start(&path, &wal, lock)?);
        Ok(SqliteStore { threads, wal, path, is_new })
    }

    /// Whether opening it made the database.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// The full path of the database's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    async fn write<T: Send + 'static, E: Into<crate::Error>>(
        &self,
        work: impl FnOnce(&mut Write) -> std::result::Result<T, E> + Send + 'static,
    ) -> Result<T> {
        if self.wal.outruns_checkpoint() {
            self.threads.checkpointer.run(|_| Ok(())).await?;
        }
        let transact = |writer: &mut Writer| writer.transact(|write| work(write).map_err(E::into));
        let result = self.threads.writer.run(transact).await;
        if self.wal.claim_checkpoint() {
            self.threads.checkpointer.submit(Checkpointer::run);
        }
        result
    }

    /// Overwrites what was just erased: in the database, and in the log of the writes before.
    async fn wipe(&self) -> Result<()> {
        for _ in 0..WIPE_TRIES {
            if self.threads.checkpointer.run(|checkpointer| Ok(checkpointer.wipe())).await? {
                return Ok(());
            }
            tokio::time::sleep(WIPE_PAUSE).await;
        }
        tracing::warn!("a long read, such as a backup, keeps erased data in the log for now");
        Ok(())
    }
}

impl Threads {
    fn start(
        path: &Path,
        wal: &Arc<WalState>,
        lock: File,
    ) -> std::result::Result<Threads, OpenError> {
        let (io, sql) = (OpenError::io(path), OpenError::sql(path));
        let db = file::writer(path).map_err(&sql)?;
        let indexes = Arc::new(Indexes::load(&db).map_err(&sql)?);
        let writer = Writer::new(db, indexes.clone(), wal.clone()).map_err(&sql)?;
        let checkpointer = Checkpointer::new(path, File::open(path).map_err(&io)?, wal.clone());
        let readers = |name, count| {
            let reader = |_| Ok(Reader { db: file::reader(path)?, indexes: indexes.clone() });
            let readers = (0..count).map(reader).collect::<rusqlite::Result<_>>().map_err(&sql)?;
            Pool::start(name, readers).map_err(&io)
        };
        Ok(Threads {
            lanes: readers("sqlite-lanes", 2)?,
            lists: readers("sqlite-lists", 3)?,
            writer: Pool::start("sqlite-writer", vec![writer]).map_err(&io)?,
            checkpointer: Pool::start("sqlite-wal", vec![checkpointer.map_err(&sql)?])
                .map_err(&io)?,
            lock,
        })
    }

    /// The last connection to close folds the log into the database and deletes it.
    fn stop(&self) {
        self.lists.stop();
        self.lanes.stop();
        self.writer.stop();
        self.checkpointer.stop();
        let _ = self.lock.unlock();
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.stop();
    }
}
