//! Configuration, the audit log, alerts, tallies and roll-ups.

use std::collections::BTreeMap;

use hookwax_core::alert::AlertKind;
use hookwax_core::{Cause, EndpointId, Time};
use tokio_postgres::Row;

use super::args::args;
use super::calls::Connections;
use super::{actions, count, endpoint_or_zero, notes};
use crate::{
    AlertNote, AlertRow, AuditEntry, ConfigChanges, ConfigUpdate, Document, Error,
    LATENCY_BOUNDS_MS, Result, Rollup, Tally,
};

/// Accepted, delivered, failed and dead, and then the latency buckets.
const ROLLUP_COUNTS: usize = 4 + LATENCY_BOUNDS_MS.len() + 1;

pub async fn config_since(connections: &Connections, version: u64) -> Result<ConfigChanges> {
    let sql = "SELECT version, NULL, NULL, NULL FROM config UNION ALL (
        SELECT version, kind, id, json FROM documents
        WHERE version > $1 AND ($1 > 0 OR json IS NOT NULL) ORDER BY version, place)";
    let rows = connections.read(sql, args().one(version as i64)).await?;
    let version = count(&rows[0], 0);
    // Each row is freed as it is read, since at the start they are the whole configuration.
    let document = |row: Row| Document { kind: row.get(1), id: row.get(2), json: row.get(3) };
    Ok(ConfigChanges { version, documents: rows.into_iter().skip(1).map(document).collect() })
}

pub async fn put_config(connections: &Connections, update: &ConfigUpdate) -> Result<u64> {
    let args = (args().one(update.expected_version as i64))
        .each(&update.documents, |document| &*document.kind)
        .each(&update.documents, |document| &*document.id)
        .each(&update.documents, |document| document.json.as_deref());
    let args = notes(actions(args, &update.audit), update.alerts.iter().collect());
    let current: bool = connections.call("put_config", args).await?.get(0);
    if current { Ok(update.expected_version + 1) } else { Err(Error::Stale) }
}

pub async fn audit_log(
    connections: &Connections,
    before: Option<i64>,
    limit: u32,
) -> Result<Vec<(i64, AuditEntry)>> {
    let sql = "SELECT id, at, actor, action, target, detail FROM audit WHERE id < $1
        ORDER BY id DESC LIMIT $2";
    let args = args().one(before.unwrap_or(i64::MAX)).one(i64::from(limit));
    let entry = |row: &Row| AuditEntry {
        at: Time(row.get(1)),
        actor: row.get(2),
        action: row.get(3),
        target: row.get(4),
        detail: row.get(5),
    };
    Ok(connections.read(sql, args).await?.iter().map(|row| (row.get(0), entry(row))).collect())
}

pub async fn alerts_due(
    connections: &Connections,
    sent_before: Time,
    limit: u32,
) -> Result<Vec<AlertRow>> {
    let sql = "SELECT kind, endpoint, example, count, serial FROM alerts
        WHERE count > 0 AND (sent_at IS NULL OR sent_at <= $1) ORDER BY kind, endpoint LIMIT $2";
    let rows = connections.read(sql, args().one(sent_before.0).one(i64::from(limit))).await?;
    let alert = |row: &Row| {
        let (kind, endpoint) = (AlertKind::from_code(row.get(0))?, endpoint_at(row, 1));
        let note = AlertNote { kind, endpoint, example: row.get(2) };
        Some(AlertRow { note, count: count(row, 3), serial: row.get(4) })
    };
    Ok(rows.iter().filter_map(alert).collect())
}

pub async fn tallies(
    connections: &Connections,
    endpoint: Option<EndpointId>,
) -> Result<Vec<Tally>> {
    let sql = "SELECT endpoint, dead_of, count FROM tallies
        WHERE count > 0 AND ($1 IS NULL OR endpoint = $1) ORDER BY endpoint, dead_of";
    let tally = |row: &Row| Tally {
        endpoint: EndpointId(row.get(0)),
        dead_of: Cause::from_code(row.get(1)),
        count: count(row, 2),
    };
    let rows = connections.read(sql, args().one(endpoint.map(|id| id.0))).await?;
    Ok(rows.iter().map(tally).collect())
}

pub async fn add_rollups(connections: &Connections, rollups: &[Rollup]) -> Result<()> {
    let mut sums = BTreeMap::<_, [i64; ROLLUP_COUNTS]>::new();
    for r in rollups {
        let sum = sums.entry((endpoint_or_zero(r.endpoint), r.start.0)).or_default();
        let counts = [r.accepted, r.delivered, r.failed, r.dead].into_iter().chain(r.latency);
        sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count as i64);
    }
    let args = (args().each(sums.keys(), |(endpoint, _)| *endpoint))
        .each(sums.keys(), |(_, start)| *start)
        .each(sums.values().flatten(), |count| *count)
        .one(ROLLUP_COUNTS as i32);
    connections.call("add_rollups", args).await.map(drop)
}

pub async fn rollups(
    connections: &Connections,
    endpoint: Option<EndpointId>,
    since: Time,
) -> Result<Vec<Rollup>> {
    let sql = "SELECT start, counts FROM rollups WHERE endpoint = ANY (ARRAY[$1]) AND start >= $2
        ORDER BY endpoint, start";
    let rollup = |row: &Row| {
        let counts: Vec<i64> = row.get(1);
        let at = |place: usize| counts[place] as u64;
        Rollup {
            endpoint,
            start: Time(row.get(0)),
            accepted: at(0),
            delivered: at(1),
            failed: at(2),
            dead: at(3),
            latency: std::array::from_fn(|bucket| at(4 + bucket)),
        }
    };
    let rows = connections.read(sql, args().one(endpoint_or_zero(endpoint)).one(since.0)).await?;
    Ok(rows.iter().map(rollup).collect())
}

fn endpoint_at(row: &Row, column: usize) -> Option<EndpointId> {
    Some(EndpointId(row.get(column))).filter(|id| id.0 != 0)
}
