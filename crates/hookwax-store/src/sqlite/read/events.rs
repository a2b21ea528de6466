//! The event log.

use std::ops::ControlFlow;

use bytes::Bytes;
use hookwax_core::{EventSeq, Time};
use rusqlite::{Result, Row};

use super::Reader;
use super::walk::Source;
use crate::sqlite::sql::{self, Sql};
use crate::{EventQuery, EventRow};

pub const EVENT_COLUMNS: &str =
    "seq, partner, event_id, event_type, ordering_key, accepted_at, delivery_count, body IS NULL";

/// Without its body.
pub fn event_row(row: &Row) -> Result<EventRow> {
    Ok(EventRow {
        seq: EventSeq(row.get(0)?),
        partner: row.get(1)?,
        event_id: row.get(2)?,
        event_type: row.get(3)?,
        ordering_key: row.get(4)?,
        accepted_at: Time(row.get(5)?),
        delivery_count: row.get(6)?,
        erased: row.get(7)?,
        body: None,
    })
}

impl Reader {
    pub fn events(&self, query: &EventQuery) -> Result<Vec<EventRow>> {
        let mut rows = Vec::new();
        if query.limit == 0 {
            return Ok(rows);
        }
        let span = self.span(query)?;
        let span = query.after.map_or(span, |after| span.past(after.0));
        let mut bytes = 0;
        self.walk(&self.event_sources(query)?, span, |seq| {
            let Some(mut event) = self.matching_event(seq, query)? else {
                return Ok(ControlFlow::Continue(()));
            };
            if query.body_bytes.is_some() {
                event.body = self.body(seq)?;
                bytes += event.body.as_ref().map_or(0, Bytes::len);
            }
            rows.push(event);
            let full = rows.len() == query.limit as usize
                || query.body_bytes.is_some_and(|most| bytes >= most);
            Ok(if full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(rows)
    }

    /// The indexes that fit the query, those likely to name the fewest events first.
    pub(super) fn event_sources(&self, query: &EventQuery) -> Result<Vec<Source>> {
        let (indexes, partner) = (&self.indexes, query.partner.as_deref());
        if let Some(id) = &query.event_id {
            let events = indexes.event_ids.find(&self.db, indexes.id_keys(partner, id))?;
            return Ok(vec![Source::These(events)]);
        }
        let sources = [
            query.unrouted.then_some(Source::Unrouted),
            partner.map(|name| Source::Posting(indexes.partner_key(name))),
            query.event_type.as_ref().map(|name| Source::Posting(indexes.type_key(name))),
        ];
        Ok(sources.into_iter().flatten().collect())
    }

    pub(super) fn matching_event(&self, seq: i64, query: &EventQuery) -> Result<Option<EventRow>> {
        let sql = format!("SELECT {EVENT_COLUMNS} FROM events WHERE seq = ?");
        let is = |wanted: &Option<String>, text| wanted.as_ref().is_none_or(|it| it == text);
        let Some(event) = self.db.first(&sql, [seq], event_row)? else { return Ok(None) };
        let matches = is(&query.event_id, &event.event_id)
            && is(&query.event_type, &event.event_type)
            && is(&query.partner, &event.partner)
            && (!query.unrouted || event.delivery_count == 0)
            && query.since.is_none_or(|since| event.accepted_at >= since)
            && query.until.is_none_or(|until| event.accepted_at < until);
        Ok(matches.then_some(event))
    }

    pub(super) fn body(&self, seq: i64) -> Result<Option<Bytes>> {
        let sql = "SELECT body FROM events WHERE seq = ?";
        Ok(self.db.first(sql, [seq], |row| sql::bytes(row, 0))?.flatten())
    }
}
