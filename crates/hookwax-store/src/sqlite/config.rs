//! Configuration documents and the audit log.

use hookwax_core::Time;
use rusqlite::{Connection, Result, params};

use super::sql::Sql;
use super::summaries;
use crate::{AuditEntry, ConfigChanges, ConfigUpdate, Document, Error};

pub fn version(db: &Connection) -> Result<u64> {
    Ok(db.number("SELECT config_version FROM meta", [])? as u64)
}

pub fn since(db: &Connection, known: u64) -> Result<ConfigChanges> {
    db.snapshot(|| {
        let documents = db.all(
            "SELECT kind, id, json FROM documents
             WHERE version > ?1 AND (?1 > 0 OR json IS NOT NULL) ORDER BY version, position",
            [known as i64],
            |row| Ok(Document { kind: row.get(0)?, id: row.get(1)?, json: row.get(2)? }),
        )?;
        Ok(ConfigChanges { version: version(db)?, documents })
    })
}

pub fn put(db: &Connection, update: &ConfigUpdate) -> crate::Result<u64> {
    if version(db)? != update.expected_version {
        return Err(Error::Stale);
    }
    let next = update.expected_version + 1;
    db.run("UPDATE meta SET config_version = ?", [next as i64])?;
    for Document { kind, id, json } in &update.documents {
        let replace = "INSERT OR REPLACE INTO documents VALUES (NULL, ?, ?, ?, ?)";
        db.run(replace, params![next as i64, kind, id, json])?;
    }
    update.audit.iter().try_for_each(|entry| audit(db, entry))?;
    update.alerts.iter().try_for_each(|note| summaries::raise(db, note))?;
    Ok(next)
}

pub fn audit(db: &Connection, entry: &AuditEntry) -> Result<()> {
    let AuditEntry { at, actor, action, target, detail } = entry;
    let insert = "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)";
    db.run(insert, params![at.0, actor, action, target, detail]).map(drop)
}

pub fn audit_log(
    db: &Connection,
    before: Option<i64>,
    limit: u32,
) -> Result<Vec<(i64, AuditEntry)>> {
    let sql = "SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?";
    db.all(sql, params![before.unwrap_or(i64::MAX), limit], |row| {
        let (id, at, actor, action, target, detail) = row.try_into()?;
        Ok((id, AuditEntry { at: Time(at), actor, action, target, detail }))
    })
}
