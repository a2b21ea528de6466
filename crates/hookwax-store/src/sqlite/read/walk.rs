//! How lists are read: an index names candidate events, a few at a time, and their rows are then
//! held against the whole query. No snapshot lasts long, so none holds up a checkpoint.

use std::ops::ControlFlow;

use hookwax_core::{Cause, EndpointId, Status};
use rusqlite::Result;

use super::Reader;
use crate::EventQuery;
use crate::sqlite::SEQS_PER_MS;
use crate::sqlite::index::{Indexes, Span};
use crate::sqlite::sql::Sql;

const MAX_CANDIDATES: usize = 1024;
/// Matches are sparse there, so the next leap is soon due.
const CANDIDATES_AFTER_A_LEAP: usize = 8;

/// Where the candidates come from.
pub enum Source {
    Log,
    Unrouted,
    These(Vec<i64>),
    Posting(i64),
    /// Dead or discarded.
    GivenUp(Status),
    Failed(Cause, Vec<Status>),
    Endpoints(Vec<EndpointId>, Vec<Status>),
}

impl Reader {
    /// The part of the log that can hold the query's events, apart from its cursor.
    pub(super) fn span(&self, query: &EventQuery) -> Result<Span> {
        let sql = "SELECT seq_lead, ifnull((SELECT max(seq) FROM events), 0) FROM meta";
        let (lead, newest): (i64, i64) =
            self.db.first(sql, [], |row| row.try_into())?.unwrap_or_default();
        let until = query.until.map(|at| at.0.saturating_mul(SEQS_PER_MS).saturating_add(lead));
        Ok(Span {
            low: query.since.map_or(0, |at| at.0.saturating_mul(SEQS_PER_MS)),
            // Not past the newest event: the indexes name later ones before they are committed.
            high: until.map_or(newest, |until| until.min(newest)),
            oldest_first: query.oldest_first,
            take: (query.limit as usize + 1).min(MAX_CANDIDATES),
        })
    }

    /// Calls `visit` with the candidates of the first source in order, until it breaks off. The
    /// other sources, which every match is in as well, serve to leap over stretches without one.
    pub(super) fn walk(
        &self,
        sources: &[Source],
        mut span: Span,
        mut visit: impl FnMut(i64) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let (source, others) = sources.split_first().unwrap_or((&Source::Log, &[]));
        loop {
            let candidates = self.candidates(source, span)?;
            let done = self.db.snapshot(|| {
                for &event in &candidates {
                    if visit(event)?.is_break() {
                        return Ok(true);
                    }
                }
                Ok(false)
            })?;
            let Some(&last) = candidates.get(span.take - 1).filter(|_| !done) else {
                return Ok(());
            };
            span = Span { take: (span.take * 4).min(MAX_CANDIDATES), ..span.past(last) };
            for other in others {
                let Some(&next) = self.candidates(other, Span { take: 1, ..span })?.first() else {
                    return Ok(());
                };
                if next.abs_diff(last) > last.abs_diff(candidates[0]) {
                    span.take = CANDIDATES_AFTER_A_LEAP;
                }
                span = span.from(next);
            }
        }
    }

    fn candidates(&self, source: &Source, span: Span) -> Result<Vec<i64>> {
        let mut found = Vec::new();
        if span.is_empty() {
            return Ok(found);
        }
        let mut select = |from: &str, keys: &[i64]| {
            let more = span.up_to(&found).select(&self.db, from, keys)?;
            span.merge(&mut found, more);
            Ok(())
        };
        let code = |status: &Status| i64::from(status.code());
        match source {
            Source::Log => select(LOG, &[])?,
            Source::Unrouted => select(UNROUTED, &[])?,
            Source::These(events) => span.merge(&mut found, events.clone()),
            Source::Posting(key) => self.indexes.postings.page(&self.db, *key, span, &mut found)?,
            Source::GivenUp(status) => select(GIVEN_UP, &[code(status)])?,
            Source::Failed(cause, statuses) => self.db.snapshot(|| {
                statuses.iter().try_for_each(|it| select(FAILED, &[cause.code().into(), code(it)]))
            })?,
            Source::Endpoints(endpoints, statuses) => {
                self.db.snapshot(|| {
                    for status in statuses.iter().filter(|&&it| it != Status::Delivered) {
                        for endpoint in endpoints {
                            select(UNDELIVERED, &[code(status), endpoint.0])?;
                        }
                    }
                    Ok(())
                })?;
                // Last, so that one delivered meanwhile is found here if it was not above.
                if statuses.contains(&Status::Delivered) {
                    for key in endpoints.iter().copied().map(Indexes::delivered_key) {
                        self.indexes.postings.page(&self.db, key, span, &mut found)?;
                    }
                }
            }
        }
        Ok(found)
    }
}

// `INDEXED BY` makes a statement fail, not slow down, if it ever stops fitting its index.
const LOG: &str = "(SELECT seq AS event FROM events) WHERE true";
const UNROUTED: &str = "(SELECT seq AS event FROM events INDEXED BY events_unrouted
    WHERE delivery_count = 0) WHERE true";
const GIVEN_UP: &str = "deliveries INDEXED BY deliveries_given_up WHERE status > 1 AND status = ?4";
const FAILED: &str = "deliveries INDEXED BY deliveries_failed WHERE cause = ?4 AND status = ?5";
const UNDELIVERED: &str = "deliveries INDEXED BY deliveries_undelivered
    WHERE status <> 1 AND status = ?4 AND endpoint = ?5";
