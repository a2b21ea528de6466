//! Moves the write-ahead log into the database beside the writer, and keeps the log bounded.
//!
//! SQLite starts its log over only when all of it has been copied, which never happens by itself
//! under steady writes. So the bulk is copied and synced while the writer goes on, and only the
//! last few pages while it waits.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::time::Duration;

use rusqlite::{Connection, Result};

/// The length of log, in pages, at which a checkpoint starts.
const START_PAGES: i32 = 8192;
/// Past this length, writes wait for the checkpoint that is under way.
const MAX_PAGES: i32 = 18_000;
/// Few enough pages to copy while the writer waits.
const TAIL_PAGES: i32 = 256;
const CATCH_UP_ROUNDS: usize = 5;
/// A log that a long reader, such as a backup, made grow is cut back to this.
const KEPT_LOG_BYTES: i64 = 160 << 20;
/// How long the writer may be held up for readers of the old log.
const READER_PATIENCE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct WalState {
    /// Held for each write, and for the end of a checkpoint. It is fair, so neither starves.
    pub turn: tokio::sync::Mutex<()>,
    pages: AtomicI32,
    /// The length of the log when the last checkpoint failed to start it over.
    stuck_at: AtomicI32,
    checkpointing: AtomicBool,
}

impl WalState {
    /// Takes the place of SQLite's own checkpoints, which would run on the writer's thread.
    pub fn watch(self: &Arc<Self>, writer: &mut Connection) -> Result<()> {
        writer.pragma_update(None, "journal_size_limit", KEPT_LOG_BYTES)?;
        let state = self.clone();
        writer.wal_hook(Some(move |_: &mut _, pages| {
            if state.pages.swap(pages, Relaxed) > pages {
                state.stuck_at.store(0, Relaxed);
            }
            Ok(())
        }))
    }

    pub fn outruns_checkpoint(&self) -> bool {
        self.pages.load(Relaxed) > MAX_PAGES && self.checkpointing.load(Relaxed)
    }

    /// If so, the caller must have [`Checkpointer::run`] called.
    pub fn claim_checkpoint(&self) -> bool {
        let start = START_PAGES.max(self.stuck_at.load(Relaxed) + START_PAGES / 8);
        self.pages.load(Relaxed) >= start && !self.checkpointing.swap(true, Relaxed)
    }
}

pub struct Checkpointer {
    db: Connection,
    /// Closing any handle on the database drops all of this process's locks on it, so this one
    /// must outlive every connection.
    file: File,
    wal: Arc<WalState>,
    /// The log holds erased data.
    must_wipe: bool,
}

impl Checkpointer {
    pub fn new(path: &Path, file: File, wal: Arc<WalState>) -> Result<Checkpointer> {
        let db = super::writer(path)?;
        db.busy_timeout(READER_PATIENCE)?;
        Ok(Checkpointer { db, file, wal, must_wipe: false })
    }

    pub fn run(&mut self) {
        let restarted = self.restart_log().unwrap_or_else(|error| {
            tracing::warn!(%error, "a checkpoint of the database failed");
            false
        });
        self.wal.stuck_at.store(if restarted { 0 } else { self.wal.pages.load(Relaxed) }, Relaxed);
        self.wal.checkpointing.store(false, Relaxed);
    }

    /// Also cuts the log to nothing, and answers whether it could. If a reader prevents that, a
    /// later checkpoint does it.
    pub fn wipe(&mut self) -> bool {
        self.must_wipe = true;
        self.run();
        !self.must_wipe
    }

    fn restart_log(&mut self) -> std::result::Result<bool, Box<dyn std::error::Error>> {
        let mut before = 0;
        for _ in 0..CATCH_UP_ROUNDS {
            let (_, copied) = self.checkpoint("PASSIVE")?;
            // SQLite syncs only once it has caught up, which would leave it all to the last step.
            self.file.sync_data()?;
            if self.wal.pages.load(Relaxed) - copied <= TAIL_PAGES {
                break;
            }
            if copied == before {
                // A reader is holding on to an old snapshot; stopping the writer would not help.
                return Ok(false);
            }
            before = copied;
        }
        let _turn = self.wal.turn.blocking_lock();
        let (blocked, _) = self.checkpoint(if self.must_wipe { "TRUNCATE" } else { "RESTART" })?;
        if !blocked {
            self.must_wipe = false;
            self.wal.pages.store(0, Relaxed);
        }
        Ok(!blocked)
    }

    /// Answers whether a reader was in the way, and how many pages of the log are now copied.
    fn checkpoint(&self, mode: &str) -> Result<(bool, i32)> {
        let pragma = format!("PRAGMA wal_checkpoint({mode})");
        self.db.query_row(&pragma, [], |row| Ok((row.get(0)?, row.get(2)?)))
    }
}
