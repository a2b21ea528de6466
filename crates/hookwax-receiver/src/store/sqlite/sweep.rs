//! Deletes expired rows by walking the tables in key order, a stretch at a time. That needs no
//! index by time, and the rows that go together share their pages.

use rusqlite::{Connection, OptionalExtension, Result, params};

const TABLES: [&str; 3] = ["nonces", "claims", "answers"];
const STRETCH_ROWS: u32 = 1024;
/// A request is two calls and adds a row to a table, so the walk passes two rows for each that is
/// added. Expired rows then never outnumber the live ones for long.
const CALLS_PER_STRETCH: usize = 1024;
/// Sorts after every key.
const END: [u8; 17] = [0xff; 17];

#[derive(Default)]
pub struct Sweep {
    calls: usize,
    /// For each table, where its next stretch starts.
    next: [Vec<u8>; TABLES.len()],
}

impl Sweep {
    /// Keeps pace with a group of `calls`. A group of none means that there is time to spare.
    pub fn step(&mut self, connection: &Connection, calls: usize, now: i64) -> Result<()> {
        self.calls += if calls == 0 { CALLS_PER_STRETCH } else { calls };
        if self.calls < CALLS_PER_STRETCH {
            return Ok(());
        }
        self.calls -= CALLS_PER_STRETCH;
        for (table, next) in TABLES.iter().zip(&mut self.next) {
            let find_end =
                format!("SELECT key FROM {table} WHERE key >= ?1 ORDER BY key LIMIT 1 OFFSET ?2");
            let end: Option<Vec<u8>> = (connection.prepare_cached(&find_end)?)
                .query_row(params![*next, STRETCH_ROWS], |row| row.get(0))
                .optional()?;
            let delete =
                format!("DELETE FROM {table} WHERE key >= ?1 AND key < ?2 AND expires_ms <= ?3");
            let until = end.as_deref().unwrap_or(&END);
            connection.prepare_cached(&delete)?.execute(params![*next, until, now])?;
            *next = end.unwrap_or_default();
        }
        Ok(())
    }
}
