//! Tallies, roll-ups and alerts.

use hookwax_core::alert::AlertKind;
use hookwax_core::{Cause, EndpointId, Time};
use rusqlite::{Connection, Result, Row, params};

use super::sql::{Sql, decode, endpoint_key};
use crate::{AlertNote, AlertRow, Rollup, Tally};

pub fn change_tally(db: &Connection, endpoint: EndpointId, cause: i16, change: i64) -> Result<()> {
    if change != 0 {
        db.run(
            "INSERT OR FAIL INTO tallies VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET count = count + ?3",
            params![endpoint.0, cause, change],
        )?;
    }
    if change < 0 {
        let spent = "DELETE FROM tallies WHERE endpoint = ? AND cause = ? AND count = 0";
        db.run(spent, params![endpoint.0, cause])?;
    }
    Ok(())
}

pub fn tallies(db: &Connection, endpoint: Option<EndpointId>) -> Result<Vec<Tally>> {
    let range = [endpoint_key(endpoint), endpoint.map_or(i64::MAX, |it| it.0)];
    db.all("SELECT * FROM tallies WHERE endpoint BETWEEN ? AND ?", range, |row| {
        let (endpoint, dead_of) = (EndpointId(row.get(0)?), Cause::from_code(row.get(1)?));
        Ok(Tally { endpoint, dead_of, count: count(row, 2)? })
    })
}

pub fn add_rollup(db: &Connection, rollup: &Rollup) -> Result<()> {
    let key = [endpoint_key(rollup.endpoint), rollup.start.0];
    let stored =
        db.first("SELECT * FROM rollups WHERE endpoint = ? AND start = ?", key, read_rollup)?;
    let stored = stored.unwrap_or_default();
    let latency =
        rollup.latency.iter().zip(stored.latency).map(|(new, old)| (new + old).to_string());
    db.run(
        "INSERT OR REPLACE INTO rollups VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![
            key[0],
            key[1],
            (stored.accepted + rollup.accepted) as i64,
            (stored.delivered + rollup.delivered) as i64,
            (stored.failed + rollup.failed) as i64,
            (stored.dead + rollup.dead) as i64,
            latency.collect::<Vec<_>>().join(" "),
        ],
    )
    .map(drop)
}

pub fn rollups(db: &Connection, endpoint: Option<EndpointId>, since: Time) -> Result<Vec<Rollup>> {
    let sql = "SELECT * FROM rollups WHERE endpoint = ? AND start >= ? ORDER BY start";
    db.all(sql, [endpoint_key(endpoint), since.0], read_rollup)
}

fn read_rollup(row: &Row) -> Result<Rollup> {
    let mut buckets = row.get_ref(6)?.as_str()?.split(' ').flat_map(str::parse);
    Ok(Rollup {
        endpoint: endpoint(row, 0)?,
        start: Time(row.get(1)?),
        accepted: count(row, 2)?,
        delivered: count(row, 3)?,
        failed: count(row, 4)?,
        dead: count(row, 5)?,
        latency: std::array::from_fn(|_| buckets.next().unwrap_or(0)),
    })
}

/// A new row's serial is random, so that neither pruning nor a restore brings an old one back.
pub fn raise(db: &Connection, note: &AlertNote) -> Result<()> {
    db.run(
        "INSERT INTO alerts VALUES (?1, ?2, 1, abs(random() >> 2), NULL, ?3)
         ON CONFLICT DO UPDATE SET count = count + 1, example = ifnull(?3, example)",
        params![note.kind.code(), endpoint_key(note.endpoint), note.example],
    )
    .map(drop)
}

pub fn mark_sent(db: &Connection, alert: &AlertRow, now: Time) -> Result<()> {
    let AlertRow { note, count, serial } = alert;
    db.run(
        "UPDATE alerts SET count = count - ?, serial = serial + 1, sent_at = ?
         WHERE kind = ? AND endpoint = ? AND serial = ?",
        params![*count as i64, now.0, note.kind.code(), endpoint_key(note.endpoint), serial],
    )
    .map(drop)
}

pub fn alerts_due(db: &Connection, sent_before: Time, limit: u32) -> Result<Vec<AlertRow>> {
    db.all(
        "SELECT kind, endpoint, example, count, serial FROM alerts INDEXED BY alerts_to_report
         WHERE count > 0 AND ifnull(sent_at <= ?, true) LIMIT ?",
        params![sent_before.0, limit],
        |row| {
            let kind = decode(row.get(0)?, AlertKind::from_code)?;
            let note = AlertNote { kind, endpoint: endpoint(row, 1)?, example: row.get(2)? };
            Ok(AlertRow { note, count: count(row, 3)?, serial: row.get(4)? })
        },
    )
}

pub fn prune(db: &Connection, cutoff: Time) -> Result<()> {
    db.run("DELETE FROM rollups WHERE start < ?", [cutoff.0])?;
    db.run("DELETE FROM alerts WHERE count = 0 AND sent_at < ?", [cutoff.0]).map(drop)
}

fn endpoint(row: &Row, column: usize) -> Result<Option<EndpointId>> {
    Ok(Some(EndpointId(row.get(column)?)).filter(|endpoint| endpoint.0 != 0))
}

fn count(row: &Row, column: usize) -> Result<u64> {
    Ok(row.get::<_, i64>(column)? as u64)
}
