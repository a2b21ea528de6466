//! An index whose changes reach its table late, in key order.
//!
//! Scattered keys would cost an ordinary index one page written for each row. Here a write appends
//! its changes to a journal, which is read back on opening, and keeps them in memory. Once enough
//! have gathered, the following writes each move a few neighbours to the table.
//!
//! It may name events that do not match, but never misses one that does: an entry is in memory
//! from before its write commits until after the write that moved it has.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use rusqlite::{Connection, Result, params_from_iter};

use super::Span;
use crate::sqlite::sql::Sql;

/// A key and an event.
type Entry = (i64, i64);
/// Whether each entry is to be added or removed.
type Changes = BTreeMap<Entry, bool>;

/// Keeps the journal short where writes are small.
const MAX_WRITES_GATHERED: usize = 8192;
const ROWS_PER_INSERT: usize = 16;

pub struct Deferred {
    table: &'static str,
    capacity: usize,
    sql: Statements,
    memory: Mutex<Memory>,
}

struct Statements {
    find: String,
    insert: String,
    insert_many: String,
    delete: String,
    journal: String,
    forget: String,
}

#[derive(Default)]
struct Memory {
    gathering: Changes,
    writes_gathered: usize,
    /// Older than `gathering`, and on their way to the table.
    moving: Changes,
    /// The journal's last row, and its last row that belongs to `moving`.
    journal_end: i64,
    moving_end: i64,
    /// The least that one write moves.
    pace: usize,
}

/// One write's changes to one index. Dropping it before [`Edit::committed`] takes them back.
pub struct Edit<'a> {
    index: &'a Deferred,
    added: Vec<Entry>,
    removed: Vec<Entry>,
    moved: usize,
    journal_row: Option<i64>,
}

impl Deferred {
    pub fn load(db: &Connection, table: &'static str, capacity: usize) -> Result<Deferred> {
        let rows = vec!["(?, ?)"; ROWS_PER_INSERT].join(", ");
        let sql = Statements {
            find: format!("SELECT event FROM {table} WHERE key BETWEEN ? AND ?"),
            insert: format!("INSERT OR IGNORE INTO {table} VALUES (?, ?)"),
            insert_many: format!("INSERT OR IGNORE INTO {table} VALUES {rows}"),
            delete: format!("DELETE FROM {table} WHERE key = ? AND event = ?"),
            journal: format!("INSERT OR FAIL INTO {table}_journal (changes) VALUES (?)"),
            forget: format!("DELETE FROM {table}_journal WHERE id <= ?"),
        };
        let mut memory = Memory::default();
        db.all(&format!("SELECT id, changes FROM {table}_journal ORDER BY id"), [], |row| {
            memory.journal_end = row.get(0)?;
            memory.writes_gathered += 1;
            let (numbers, _) = row.get_ref(1)?.as_blob()?.as_chunks();
            for &[key, event] in numbers.as_chunks().0 {
                let (key, event) = (i64::from_le_bytes(key), i64::from_le_bytes(event));
                memory.gathering.insert((key, event.abs()), event > 0);
            }
            Ok(())
        })?;
        let index = Deferred { table, capacity, sql, memory: Mutex::default() };
        // Each start begins the move anew, so a server that keeps being killed would fall behind.
        if memory.gathering.len() > 2 * capacity {
            let transaction = db.unchecked_transaction()?;
            index.apply(db, memory.gathering.into_iter())?;
            db.run(&index.sql.forget, [memory.journal_end])?;
            transaction.commit()?;
        } else {
            *index.memory() = memory;
        }
        Ok(index)
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().expect("nothing panics while it holds the index")
    }

    /// All candidates under a range of keys, in no order. Only the writer may call this or
    /// [`Deferred::page`] in a transaction: a snapshot could be older than a move.
    pub fn find(&self, db: &Connection, (low, high): (i64, i64)) -> Result<Vec<i64>> {
        let mut events = Vec::new();
        let memory = self.memory();
        for changes in [&memory.gathering, &memory.moving] {
            let range = changes.range((low, 0)..).take_while(|((key, _), _)| *key <= high);
            events.extend(range.filter_map(added_event));
        }
        drop(memory);
        events.extend(db.all(&self.sql.find, [low, high], |row| row.get::<_, i64>(0))?);
        Ok(events)
    }

    /// Merges the first candidates under one key into `found`.
    pub fn page(&self, db: &Connection, key: i64, span: Span, found: &mut Vec<i64>) -> Result<()> {
        let within = span.up_to(found);
        let memory = self.memory();
        let mut events = Vec::new();
        for changes in [&memory.gathering, &memory.moving] {
            let range = changes.range((key, within.low)..=(key, within.high));
            if span.oldest_first {
                events.extend(range.filter_map(added_event).take(span.take));
            } else {
                events.extend(range.rev().filter_map(added_event).take(span.take));
            }
        }
        drop(memory);
        events.extend(within.select(db, &format!("{} WHERE key = ?4", self.table), &[key])?);
        span.merge(found, events);
        Ok(())
    }

    pub fn edit(&self) -> Edit<'_> {
        Edit { index: self, added: Vec::new(), removed: Vec::new(), moved: 0, journal_row: None }
    }

    fn apply(&self, db: &Connection, changes: impl Iterator<Item = (Entry, bool)>) -> Result<()> {
        let mut delete = db.prepare_cached(&self.sql.delete)?;
        let mut additions = Vec::new();
        for ((key, event), add) in changes {
            if add {
                additions.push([key, event]);
            } else {
                delete.execute([key, event])?;
            }
        }
        let (chunks, rest) = additions.as_chunks::<ROWS_PER_INSERT>();
        for chunk in chunks {
            db.run(&self.sql.insert_many, params_from_iter(chunk.as_flattened()))?;
        }
        rest.iter().try_for_each(|&entry| db.run(&self.sql.insert, entry).map(drop))
    }
}

fn added_event((&(_, event), &add): (&Entry, &bool)) -> Option<i64> {
    add.then_some(event)
}

impl Edit<'_> {
    pub fn add(&mut self, key: i64, event: i64) {
        if self.index.memory().gathering.insert((key, event), true) != Some(true) {
            self.added.push((key, event));
        }
    }

    /// Only for an event that is being deleted, and so will never be added again.
    pub fn remove(&mut self, key: i64, event: i64) {
        self.removed.push((key, event));
    }

    /// Journals the changes, and moves twice as many older ones, so that a move is over well
    /// before the next is due.
    pub fn write(&mut self, db: &Connection) -> Result<()> {
        let Edit { index, added, removed, .. } = self;
        if added.is_empty() && removed.is_empty() {
            return Ok(());
        }
        let entries =
            added.iter().copied().chain(removed.iter().map(|&(key, event)| (key, -event)));
        let journal: Vec<_> =
            entries.flat_map(|(key, event)| [key.to_le_bytes(), event.to_le_bytes()]).collect();
        db.run(&index.sql.journal, [journal.as_flattened()])?;
        self.journal_row = Some(db.last_insert_rowid());

        let memory = index.memory();
        let share = memory.pace.max(2 * (added.len() + removed.len()));
        let moved: Vec<_> = memory.moving.iter().take(share).map(|(&at, &add)| (at, add)).collect();
        let ends_move = (moved.len() == memory.moving.len()).then_some(memory.moving_end);
        drop(memory);
        self.moved = moved.len();
        if self.moved > 0 {
            index.apply(db, moved.into_iter())?;
            if let Some(end) = ends_move {
                db.run(&index.sql.forget, [end])?;
            }
        }
        Ok(())
    }

    pub fn committed(mut self) {
        let Some(journal_row) = self.journal_row else { return };
        self.added.clear();
        let memory = &mut *self.index.memory();
        memory.gathering.extend(self.removed.iter().map(|&entry| (entry, false)));
        memory.journal_end = journal_row;
        memory.writes_gathered += 1;
        for _ in 0..self.moved {
            memory.moving.pop_first();
        }
        let enough = memory.gathering.len() >= self.index.capacity
            || memory.writes_gathered >= MAX_WRITES_GATHERED;
        if enough && memory.moving.is_empty() {
            memory.moving = std::mem::take(&mut memory.gathering);
            memory.moving_end = memory.journal_end;
            memory.pace = memory.moving.len().div_ceil(MAX_WRITES_GATHERED);
            memory.writes_gathered = 0;
        }
    }
}

impl Drop for Edit<'_> {
    fn drop(&mut self) {
        for entry in &self.added {
            self.index.memory().gathering.remove(entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const CAPACITY: usize = 40;

    #[test]
    fn no_entry_is_missed_or_left_over_through_moves_rollbacks_and_restarts() {
        let mut dice = Xoshiro256PlusPlus::seed_from_u64(1);
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(include_str!("../file/schema.sql")).unwrap();
        let load = || Deferred::load(&db, "event_ids", CAPACITY).unwrap();
        let (mut index, mut model) = (load(), BTreeSet::new());
        for write in 1..1000 {
            let events = write * 100..write * 100 + dice.random_range(0..25);
            let added = Vec::from_iter(events.map(|event| (dice.random_range(-9..9), event)));
            let removed = Vec::from_iter(model.iter().copied().filter(|_| dice.random_bool(0.05)));
            let transaction = db.unchecked_transaction().unwrap();
            let mut edit = index.edit();
            added.iter().for_each(|&(key, event)| edit.add(key, event));
            removed.iter().for_each(|&(key, event)| edit.remove(key, event));
            edit.write(&db).unwrap();
            if dice.random_bool(0.8) {
                transaction.commit().unwrap();
                edit.committed();
                model.extend(added);
                model.retain(|entry| !removed.contains(entry));
            } else {
                drop((transaction, edit));
            }
            if dice.random_bool(0.1) {
                index = load();
            }

            let found = BTreeSet::from_iter(index.find(&db, (-3, 3)).unwrap());
            let mut expected = model.range((-3, 0)..(4, 0));
            assert!(expected.all(|(_, event)| found.contains(event)), "write {write}");
            let held = |memory: MutexGuard<Memory>| memory.gathering.len() + memory.moving.len();
            assert!(held(index.memory()) < 4 * CAPACITY, "write {write}");
            let stored = db.number("SELECT count(*) FROM event_ids", []).unwrap() as usize;
            assert!(stored.abs_diff(model.len()) < 4 * CAPACITY, "write {write}");
        }
    }
}
