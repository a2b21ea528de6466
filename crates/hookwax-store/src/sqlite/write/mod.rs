//! The one connection that writes, and what each of its transactions keeps up.
//!
//! Statements on the hot path say `OR FAIL` and call no SQL function. Otherwise SQLite would copy
//! each page that they touch in case the statement alone is undone; here any error undoes all.

mod deliveries;
mod events;
mod outcomes;
mod removal;
mod revise;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hookwax_core::{EndpointId, Time};
use rusqlite::Connection;

use super::file::WalState;
use super::index::{Edit, Indexes};
use super::sql::Sql;
use super::{config, summaries};
use crate::{Commit, Committed, Error, Result};

pub struct Writer {
    db: Connection,
    indexes: Arc<Indexes>,
    wal: Arc<WalState>,
    last_seq: i64,
}

/// One transaction.
pub struct Write<'a> {
    pub db: &'a Connection,
    indexes: &'a Indexes,
    last_seq: &'a mut i64,
    event_ids: Edit<'a>,
    postings: Edit<'a>,
    /// How much each tally has changed.
    tallies: BTreeMap<(EndpointId, i16), i64>,
    /// Lines that may have no head.
    lines: BTreeSet<(EndpointId, String)>,
}

impl Writer {
    pub fn new(
        mut db: Connection,
        indexes: Arc<Indexes>,
        wal: Arc<WalState>,
    ) -> rusqlite::Result<Writer> {
        wal.watch(&mut db)?;
        let last = "SELECT max(last_seq, ifnull((SELECT max(seq) FROM events), 0)) FROM meta";
        Ok(Writer { last_seq: db.number(last, [])?, db, indexes, wal })
    }

    pub fn transact<T>(&mut self, work: impl FnOnce(&mut Write) -> Result<T>) -> Result<T> {
        let _turn = self.wal.turn.blocking_lock();
        let write = Write {
            db: &self.db,
            indexes: &self.indexes,
            last_seq: &mut self.last_seq,
            event_ids: self.indexes.event_ids.edit(),
            postings: self.indexes.postings.edit(),
            tallies: BTreeMap::new(),
            lines: BTreeSet::new(),
        };
        let result = write.complete(work);
        if !self.db.is_autocommit() {
            self.db.run("ROLLBACK", [])?;
        }
        result
    }
}

impl Write<'_> {
    fn complete<T>(mut self, work: impl FnOnce(&mut Write) -> Result<T>) -> Result<T> {
        self.db.run("BEGIN IMMEDIATE", [])?;
        let value = work(&mut self)?;
        for (&(endpoint, cause), &change) in &self.tallies {
            summaries::change_tally(self.db, endpoint, cause, change)?;
        }
        self.event_ids.write(self.db)?;
        self.postings.write(self.db)?;
        self.db.run("COMMIT", [])?;
        self.event_ids.committed();
        self.postings.committed();
        Ok(value)
    }

    pub fn commit(&mut self, commit: &Commit) -> Result<Committed> {
        let now: Time = commit.now;
        if !commit.batches.is_empty() && commit.config_version != config::version(self.db)? {
            return Err(Error::Stale);
        }
        let mut committed = Committed::default();
        for outcome in &commit.outcomes {
            committed.applied.push(self.record(outcome, now)?);
        }
        committed.batches = self.accept(&commit.batches, now)?;
        for alert in &commit.alerts_sent {
            summaries::mark_sent(self.db, alert, now)?;
        }
        self.give_lines_heads(now)?;
        Ok(committed)
    }
}
