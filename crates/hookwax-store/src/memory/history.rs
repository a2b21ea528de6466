//! Every read of events and deliveries.

use std::collections::BTreeMap;

use hookwax_core::{DeliveryId, EndpointId, EventSeq, Shard, Status, Time};

use super::{Delivery, Tables};
use crate::*;

impl Tables {
    pub fn deliveries_of(&self, event: EventSeq) -> impl Iterator<Item = (&DeliveryId, &Delivery)> {
        let to = |endpoint| DeliveryId { event, endpoint: EndpointId(endpoint) };
        self.deliveries.range(to(0)..=to(i64::MAX))
    }

    pub(super) fn due(&self, query: &DueQuery) -> DuePage {
        let mut waiting = Vec::from_iter(self.deliveries.iter().filter_map(|(id, it)| {
            let wanted = id.endpoint == query.endpoint && !query.skip.contains(&id.event);
            Some((it.due_at.filter(|_| wanted)?, id.event, it))
        }));
        waiting.sort_by_key(|&(due_at, event, _)| (due_at, event));
        let untripped_only = query.untripped_first
            && waiting.iter().any(|&(due_at, _, it)| due_at <= query.now && !it.tripped);
        let (mut page, mut bytes) = (DuePage::default(), 0);
        for (due_at, seq, it) in waiting {
            let full = page.work.len() == query.limit as usize || bytes >= query.max_bytes.max(1);
            if full || due_at > query.now || untripped_only && it.tripped {
                page.next_due.get_or_insert(due_at);
                continue;
            }
            let event = &self.events[&seq].new;
            let body = it.correction.clone().unwrap_or(event.body.clone());
            bytes += body.len();
            page.work.push(Work {
                event: seq,
                event_id: event.event_id.clone(),
                body,
                traceparent: event.traceparent.clone(),
                generation: it.generation,
                step: it.step,
                budget_used: it.budget_used,
                attempt_count: it.attempt_count,
                tripped: it.tripped,
                in_line: it.line.is_some(),
                fault: it.last_error.clone().filter(|_| (it.generation, it.step) == (0, 0)),
            });
        }
        page
    }

    pub(super) fn due_endpoints(&self, shards: &[Shard]) -> Vec<(EndpointId, Time)> {
        let due = self.deliveries.iter().filter_map(|(id, it)| Some((id.endpoint, it.due_at?)));
        let mut due = Vec::from_iter(due);
        due.sort();
        due.dedup_by_key(|(endpoint, _)| *endpoint);
        due.retain(|(endpoint, _)| shards.contains(&endpoint.shard()));
        due
    }

    pub(super) fn list_events(&self, query: &EventQuery) -> Vec<EventRow> {
        let mut seqs = Vec::from_iter(self.events.keys().copied());
        seqs.retain(|&seq| self.matches(seq, query));
        let mut bytes = 0;
        let rows = page(seqs, query.after, query.oldest_first, query.limit).map_while(|seq| {
            let mut row = self.event_row(seq);
            row.body = row.body.filter(|_| query.body_bytes.is_some());
            let fits = query.body_bytes.is_none_or(|most| bytes < most.max(1));
            bytes += row.body.as_ref().map_or(0, |body| body.len());
            fits.then_some(row)
        });
        rows.collect()
    }

    fn matches(&self, seq: EventSeq, query: &EventQuery) -> bool {
        let event = &self.events[&seq];
        query.event_id.as_ref().is_none_or(|it| *it == event.new.event_id)
            && query.event_type.as_ref().is_none_or(|it| *it == event.new.event_type)
            && query.partner.as_ref().is_none_or(|it| *it == event.new.partner)
            && (!query.unrouted || self.deliveries_of(seq).next().is_none())
            && query.since.is_none_or(|since| event.accepted_at >= since)
            && query.until.is_none_or(|until| event.accepted_at < until)
    }

    fn event_row(&self, seq: EventSeq) -> EventRow {
        let event = &self.events[&seq];
        EventRow {
            seq,
            partner: event.new.partner.clone(),
            event_id: event.new.event_id.clone(),
            event_type: event.new.event_type.clone(),
            ordering_key: event.new.ordering_key.clone(),
            accepted_at: event.accepted_at,
            delivery_count: self.deliveries_of(seq).count() as u32,
            erased: event.erased,
            body: (!event.erased).then(|| event.new.body.clone()),
        }
    }

    pub(super) fn list_deliveries(&self, query: DeliveryQuery) -> Vec<DeliveryRow> {
        let DeliveryQuery { event_id, event_type, partner, since, until, .. } = query;
        let events =
            EventQuery { event_id, event_type, partner, since, until, ..Default::default() };
        let matching = self.deliveries.iter().filter(|(id, it)| {
            query.status.is_none_or(|status| it.status == status)
                && query.cause.is_none_or(|cause| it.cause == Some(cause))
                && query.endpoints.as_ref().is_none_or(|any| any.contains(&id.endpoint))
                && query.event.is_none_or(|event| id.event == event)
                && self.matches(id.event, &events)
        });
        page(matching.map(|it| *it.0).collect(), query.after, query.oldest_first, query.limit)
            .filter_map(|id| Some(self.detail(id)?.row))
            .collect()
    }

    pub(super) fn detail(&self, id: DeliveryId) -> Option<DeliveryDetail> {
        let it = self.deliveries.get(&id)?;
        let event = self.event_row(id.event);
        let row = DeliveryRow {
            id,
            partner: event.partner,
            event_id: event.event_id,
            event_type: event.event_type,
            ordering_key: event.ordering_key,
            accepted_at: event.accepted_at,
            status: it.status,
            attempt_count: it.attempt_count,
            cause: it.cause,
            last_error: it.last_error.clone(),
            due_at: it.due_at,
            finished_at: it.finished_at,
            holds_line: it.status == Status::Dead && it.line.is_some(),
            ever_delivered: it.ever_delivered,
            corrected: it.correction.is_some(),
            erased: event.erased,
        };
        let attempts = it.attempts[it.attempts.len().saturating_sub(MAX_ATTEMPTS_SHOWN)..].to_vec();
        Some(DeliveryDetail {
            row,
            body: event.body,
            corrected_body: it.correction.clone(),
            attempts,
        })
    }

    fn open(&self, endpoint: Option<EndpointId>) -> impl Iterator<Item = (&DeliveryId, &Delivery)> {
        let all = self.deliveries.iter();
        all.filter(move |(id, it)| it.is_open() && endpoint.is_none_or(|it| it == id.endpoint))
    }

    pub(super) fn tallies(&self, endpoint: Option<EndpointId>) -> Vec<Tally> {
        let mut counts = BTreeMap::new();
        for (id, it) in self.open(endpoint) {
            let dead_of = it.cause.filter(|_| it.status == Status::Dead);
            *counts.entry((id.endpoint, dead_of)).or_default() += 1;
        }
        let tally = |((endpoint, dead_of), count)| Tally { endpoint, dead_of, count };
        counts.into_iter().map(tally).collect()
    }

    pub(super) fn oldest_pending(&self, endpoint: Option<EndpointId>) -> Option<Time> {
        let (id, _) = self.open(endpoint).find(|(_, it)| it.status == Status::Pending)?;
        Some(self.events[&id.event].accepted_at)
    }
}

/// Of keys in rising order.
fn page<K: Ord>(
    mut keys: Vec<K>,
    after: Option<K>,
    oldest_first: bool,
    limit: u32,
) -> impl Iterator<Item = K> {
    if let Some(after) = after {
        keys.retain(|key| if oldest_first { *key > after } else { *key < after });
    }
    if !oldest_first {
        keys.reverse();
    }
    keys.into_iter().take(limit as usize)
}
