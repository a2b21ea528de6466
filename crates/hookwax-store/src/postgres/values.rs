//! Values that several calls pass or read.

use bytes::Bytes;
use hookwax_core::EndpointId;
use tokio_postgres::Row;

use super::args::Args;
use crate::{AlertNote, AuditEntry};

pub fn bytes(row: &Row, column: &str) -> Option<Bytes> {
    row.get::<_, Option<Vec<u8>>>(column).map(Bytes::from)
}

pub fn count(row: &Row, column: usize) -> u64 {
    row.get::<_, i64>(column) as u64
}

pub fn size(size: usize) -> i64 {
    i64::try_from(size).unwrap_or(i64::MAX)
}

pub fn endpoint_or_zero(endpoint: Option<EndpointId>) -> i64 {
    endpoint.map_or(0, |id| id.0)
}

/// The arrays that `count_alerts` takes.
pub fn notes<'a>(args: Args<'a>, notes: Vec<&'a AlertNote>) -> Args<'a> {
    args.each(&notes, |note| note.kind.code())
        .each(&notes, |note| endpoint_or_zero(note.endpoint))
        .each(&notes, |note| note.example.as_deref())
}

/// The arrays that `log_actions` takes.
pub fn actions<'a>(args: Args<'a>, entries: &'a [AuditEntry]) -> Args<'a> {
    args.each(entries, |entry| entry.at.0)
        .each(entries, |entry| &*entry.actor)
        .each(entries, |entry| &*entry.action)
        .each(entries, |entry| &*entry.target)
        .each(entries, |entry| &*entry.detail)
}
