//! The delivery log.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use hookwax_core::{Attempt, DeliveryId, EndpointId, Status, Time};
use rusqlite::{Result, Row};

use super::Reader;
use super::walk::Source;
use crate::sqlite::delivery::Delivery;
use crate::sqlite::index::ANY_DELIVERED;
use crate::sqlite::sql::{self, Sql};
use crate::{DeliveryDetail, DeliveryQuery, DeliveryRow, EventQuery, EventRow, MAX_ATTEMPTS_SHOWN};

impl Reader {
    pub fn deliveries(&self, query: &DeliveryQuery) -> Result<Vec<DeliveryRow>> {
        let mut rows = Vec::new();
        let endpoints: Option<BTreeSet<_>> =
            query.endpoints.as_ref().map(|ids| ids.iter().map(|id| id.0).collect());
        let (lowest, highest) = match endpoints.as_ref().map(|ids| ids.first().zip(ids.last())) {
            _ if query.limit == 0 => return Ok(rows),
            Some(None) => return Ok(rows),
            Some(Some((&lowest, &highest))) => (lowest, highest),
            None => (0, i64::MAX),
        };
        let events = query.of_events();
        let span = self.span(&events)?;
        let span = query.after.map_or(span, |after| span.from(after.event.0));
        let mut of_event = self.db.prepare_cached(&format!(
            "SELECT * FROM deliveries WHERE event = ? AND endpoint BETWEEN ? AND ?
             ORDER BY endpoint {}",
            span.order()
        ))?;
        self.walk(&self.delivery_sources(query, &events)?, span, |seq| {
            let Some(event) = self.matching_event(seq, &events)? else {
                return Ok(ControlFlow::Continue(()));
            };
            let (low, high) = match query.after.filter(|after| after.event.0 == seq) {
                Some(after) if span.oldest_first => (after.endpoint.0.saturating_add(1), highest),
                Some(after) => (lowest, after.endpoint.0.saturating_sub(1)),
                None => (lowest, highest),
            };
            for delivery in of_event.query_map([seq, low, high], Delivery::read)? {
                let delivery = delivery?;
                if query.status.is_none_or(|status| delivery.status == status)
                    && query.cause.is_none_or(|cause| delivery.cause == Some(cause))
                    && endpoints.as_ref().is_none_or(|ids| ids.contains(&delivery.id.endpoint.0))
                {
                    rows.push(delivery_row(delivery, &event));
                    if rows.len() == query.limit as usize {
                        return Ok(ControlFlow::Break(()));
                    }
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(rows)
    }

    /// The indexes that fit the query, those likely to name the fewest events first.
    fn delivery_sources(&self, query: &DeliveryQuery, events: &EventQuery) -> Result<Vec<Source>> {
        if let Some(event) = query.event {
            return Ok(vec![Source::These(vec![event.0])]);
        }
        let mut sources = self.event_sources(events)?;
        if query.event_id.is_some() {
            return Ok(sources);
        }
        let statuses = query.status.map_or(Status::ALL.to_vec(), |status| vec![status]);
        let failed = query.cause.map(|cause| Source::Failed(cause, statuses.clone()));
        let by_state = match (&query.endpoints, query.status) {
            (Some(endpoints), _) => Some(Source::Endpoints(endpoints.clone(), statuses)),
            (None, None) => None,
            (None, Some(Status::Delivered)) => Some(Source::Posting(ANY_DELIVERED)),
            (None, Some(Status::Pending)) => {
                let sql = "SELECT endpoint FROM tallies WHERE cause = 0";
                let endpoints = self.db.all(sql, [], |row| row.get(0).map(EndpointId))?;
                Some(Source::Endpoints(endpoints, statuses))
            }
            (None, Some(status)) => Some(Source::GivenUp(status)),
        };
        sources.splice(..0, failed.into_iter().chain(by_state));
        Ok(sources)
    }

    pub fn delivery(&self, id: DeliveryId) -> Result<Option<DeliveryDetail>> {
        self.db.snapshot(|| {
            let event = self.matching_event(id.event.0, &EventQuery::default())?;
            let Some((delivery, event)) = Delivery::load(&self.db, id)?.zip(event) else {
                return Ok(None);
            };
            let mut attempts = Vec::new();
            let mut next = delivery.last_attempt;
            while let Some(id) = next.take().filter(|_| attempts.len() < MAX_ATTEMPTS_SHOWN) {
                attempts.extend(self.db.first(
                    "SELECT * FROM attempts WHERE id = ?",
                    [id],
                    |row| {
                        next = row.get(1)?;
                        attempt(row)
                    },
                )?);
            }
            attempts.reverse();
            Ok(Some(DeliveryDetail {
                body: self.body(id.event.0)?,
                corrected_body: delivery.correction(&self.db)?,
                row: delivery_row(delivery, &event),
                attempts,
            }))
        })
    }
}

fn delivery_row(delivery: Delivery, event: &EventRow) -> DeliveryRow {
    DeliveryRow {
        id: delivery.id,
        partner: event.partner.clone(),
        event_id: event.event_id.clone(),
        event_type: event.event_type.clone(),
        ordering_key: event.ordering_key.clone(),
        accepted_at: event.accepted_at,
        status: delivery.status,
        attempt_count: delivery.attempt_count,
        cause: delivery.cause,
        last_error: delivery.last_error,
        due_at: delivery.due_at,
        finished_at: delivery.finished_at,
        holds_line: delivery.status == Status::Dead && delivery.line.is_some(),
        ever_delivered: delivery.ever_delivered,
        corrected: delivery.corrected,
        erased: event.erased,
    }
}

pub fn attempt(row: &Row) -> Result<Attempt> {
    Ok(Attempt {
        started_at: Time(row.get(2)?),
        duration_ms: row.get(3)?,
        status_code: row.get(4)?,
        probe: row.get(5)?,
        already_had_it: row.get(6)?,
        url: row.get(7)?,
        request_headers: row.get(8)?,
        error: row.get(9)?,
        correlation_id: row.get(10)?,
        response: sql::bytes(row, 11)?.unwrap_or_default(),
    })
}
