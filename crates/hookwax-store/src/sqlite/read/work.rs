//! Pending deliveries, for the lanes.

use hookwax_core::{DeliveryId, EndpointId, EventSeq, Shard, Time};
use rusqlite::Error::QueryReturnedNoRows;
use rusqlite::Result;

use super::Reader;
use crate::sqlite::delivery::Delivery;
use crate::sqlite::sql::{self, Sql, endpoint_key};
use crate::{DuePage, DueQuery, Work};

impl Reader {
    pub fn due(&self, query: &DueQuery) -> Result<DuePage> {
        self.db.snapshot(|| match self.due_page(query, query.untripped_first)? {
            page if page.work.is_empty() && query.untripped_first => self.due_page(query, false),
            page => Ok(page),
        })
    }

    fn due_page(&self, query: &DueQuery, only_untripped: bool) -> Result<DuePage> {
        let mut statement = self.db.prepare_cached(
            "SELECT event, due_at, tripped FROM deliveries INDEXED BY deliveries_due
             WHERE endpoint = ? AND due_at IS NOT NULL ORDER BY due_at, event",
        )?;
        let mut rows = statement.query([query.endpoint.0])?;
        let mut page = DuePage::default();
        let (mut bytes, mut full) = (0, query.limit == 0);
        while let Some(row) = rows.next()? {
            let event = EventSeq(row.get(0)?);
            if query.skip.binary_search(&event).is_ok() {
                continue;
            }
            let due_at = Time(row.get(1)?);
            let ends = full || due_at > query.now;
            if ends || only_untripped && row.get(2)? {
                page.next_due.get_or_insert(due_at);
                if ends {
                    break;
                }
                continue;
            }
            let work = self.work(DeliveryId { event, endpoint: query.endpoint })?;
            bytes += work.body.len();
            page.work.push(work);
            full = bytes >= query.max_bytes || page.work.len() == query.limit as usize;
        }
        Ok(page)
    }

    fn work(&self, id: DeliveryId) -> Result<Work> {
        let delivery = Delivery::load(&self.db, id)?.ok_or(QueryReturnedNoRows)?;
        let sql = "SELECT event_id, traceparent, body FROM events WHERE seq = ?";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?, sql::bytes(row, 2)?));
        let (event_id, traceparent, body) =
            self.db.first(sql, [id.event.0], read)?.ok_or(QueryReturnedNoRows)?;
        let untouched = delivery.generation == 0 && delivery.step == 0;
        Ok(Work {
            event: id.event,
            event_id,
            body: delivery.correction(&self.db)?.or(body).ok_or(QueryReturnedNoRows)?,
            traceparent,
            generation: delivery.generation,
            step: delivery.step,
            budget_used: delivery.budget_used,
            attempt_count: delivery.attempt_count,
            tripped: delivery.tripped,
            in_line: delivery.line.is_some(),
            fault: delivery.last_error.filter(|_| untouched),
        })
    }

    pub fn due_endpoints(&self, shards: &[Shard]) -> Result<Vec<(EndpointId, Time)>> {
        let mut endpoints = self.db.all(
            "SELECT endpoint, (
                SELECT min(due_at) FROM deliveries d INDEXED BY deliveries_due
                WHERE d.endpoint = tallies.endpoint AND due_at IS NOT NULL
             ) AS due FROM tallies WHERE cause = 0 AND due IS NOT NULL",
            [],
            |row| Ok((EndpointId(row.get(0)?), Time(row.get(1)?))),
        )?;
        endpoints.retain(|(endpoint, _)| shards.contains(&endpoint.shard()));
        Ok(endpoints)
    }

    pub fn oldest_pending(&self, endpoint: Option<EndpointId>) -> Result<Option<Time>> {
        self.db.first(
            "SELECT accepted_at FROM events WHERE seq = (
                SELECT min((
                    SELECT min(event) FROM deliveries d INDEXED BY deliveries_undelivered
                    WHERE status <> 1 AND status = 0 AND d.endpoint = tallies.endpoint
                )) FROM tallies WHERE cause = 0 AND endpoint BETWEEN ? AND ?
             )",
            [endpoint_key(endpoint), endpoint.map_or(i64::MAX, |it| it.0)],
            |row| row.get(0).map(Time),
        )
    }
}
