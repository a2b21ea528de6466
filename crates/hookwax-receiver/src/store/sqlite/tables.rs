//! The file's layout, and the statements on it.
//!
//! Keys are random, so each row written to a large table costs a page of the log. Pages are small
//! for that reason, no table has a second index, and claims, which come and go, have a table of
//! their own that stays a few pages long.

use std::path::Path;

use bytes::Bytes;
use rusqlite::{
    CachedStatement, Connection, OptionalExtension, Result, TransactionBehavior, params,
};

use crate::store::{Admitted, DEADLINE, Entry, Key, StoreError};

/// "HWXR", and the version of the layout.
const FORMAT: (i32, i32) = (0x4857_5852, 1);

const SCHEMA: &str = "
    CREATE TABLE nonces (key BLOB PRIMARY KEY, expires_ms INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE claims (key BLOB PRIMARY KEY, expires_ms INTEGER NOT NULL, value BLOB NOT NULL)
        WITHOUT ROWID;
    CREATE TABLE answers (key BLOB PRIMARY KEY, expires_ms INTEGER NOT NULL, value BLOB NOT NULL)
        WITHOUT ROWID;";

pub fn open(path: &Path) -> Result<Connection, StoreError> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(DEADLINE)?;
    connection.pragma_update(None, "page_size", 2048)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let (format, tables): (_, i64) = transaction.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)),
    )?;
    if format == (0, 0) && tables == 0 {
        transaction.execute_batch(SCHEMA)?;
        transaction.pragma_update(None, "application_id", FORMAT.0)?;
        transaction.pragma_update(None, "user_version", FORMAT.1)?;
    } else if format != FORMAT {
        return Err("the file is not a receiver's store, or a newer version made it".into());
    }
    transaction.commit()?;
    // A larger cache is slower: after most page splits, a commit walks the whole of it.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         PRAGMA fullfsync = ON;
         PRAGMA cache_size = 2000;
         PRAGMA wal_autocheckpoint = 30000;",
    )?;
    Ok(connection)
}

/// The tables within one transaction, which has one time.
pub struct Tables<'a> {
    connection: &'a Connection,
    now: i64,
    add_nonce: CachedStatement<'a>,
    find: CachedStatement<'a>,
    put_claim: CachedStatement<'a>,
    drop_claim: CachedStatement<'a>,
    put_answer: CachedStatement<'a>,
}

impl<'a> Tables<'a> {
    pub fn new(connection: &'a Connection, now: i64) -> Result<Self> {
        Ok(Self {
            connection,
            now,
            add_nonce: connection.prepare_cached(
                "INSERT INTO nonces VALUES (?1, ?2)
                 ON CONFLICT DO UPDATE SET expires_ms = ?2 WHERE expires_ms <= ?3",
            )?,
            find: connection.prepare_cached(
                "SELECT value FROM answers WHERE key = ?1 AND expires_ms > ?2 UNION ALL
                 SELECT value FROM claims WHERE key = ?1 AND expires_ms > ?2",
            )?,
            put_claim: connection.prepare_cached("REPLACE INTO claims VALUES (?1, ?2, ?3)")?,
            drop_claim: connection.prepare_cached("DELETE FROM claims WHERE key = ?1")?,
            put_answer: connection.prepare_cached("REPLACE INTO answers VALUES (?1, ?2, ?3)")?,
        })
    }

    pub fn admit(&mut self, nonce: &Entry, claim: Option<&Entry>) -> Result<Admitted> {
        if self.add_nonce.execute(params![nonce.key, expiry(nonce, self.now), self.now])? == 0 {
            return Ok(Admitted::NonceSeen);
        }
        if let Some(claim) = claim {
            if let Some(record) = self.get(&claim.key)? {
                return Ok(Admitted::Taken(record));
            }
            self.put_claim.execute(params![
                claim.key,
                expiry(claim, self.now),
                &claim.value[..]
            ])?;
        }
        Ok(Admitted::Fresh)
    }

    pub fn renew(&mut self, claim: &Entry) -> Result<bool> {
        let sql =
            "UPDATE claims SET expires_ms = ?3 WHERE key = ?1 AND value = ?2 AND expires_ms > ?4";
        let values = params![claim.key, &claim.value[..], expiry(claim, self.now), self.now];
        Ok(self.connection.prepare_cached(sql)?.execute(values)? == 1)
    }

    pub fn release(&mut self, claim: &Entry) -> Result<()> {
        let sql = "DELETE FROM claims WHERE key = ?1 AND value = ?2";
        self.connection.prepare_cached(sql)?.execute(params![claim.key, &claim.value[..]]).map(drop)
    }

    pub fn finish(&mut self, answer: &Entry) -> Result<()> {
        self.put_answer.execute(params![
            answer.key,
            expiry(answer, self.now),
            &answer.value[..]
        ])?;
        self.drop_claim.execute([answer.key]).map(drop)
    }

    pub fn get(&mut self, key: &Key) -> Result<Option<Bytes>> {
        let value = self.find.query_row(params![key, self.now], |row| row.get::<_, Vec<u8>>(0));
        Ok(value.optional()?.map(Bytes::from))
    }
}

fn expiry(entry: &Entry, now: i64) -> i64 {
    now + entry.life.as_millis() as i64
}
