//! Accepts batches of events, telling the new from duplicates and conflicts.

use std::collections::HashMap;

use hookwax_core::{EventSeq, Time};
use rusqlite::{Result, params};

use super::Write;
use crate::sqlite::sql::Sql;
use crate::sqlite::{SEQS_PER_MS, summaries};
use crate::{BatchResult, NewEvent, Stored};

impl Write<'_> {
    pub(super) fn accept(
        &mut self,
        batches: &[Vec<NewEvent>],
        now: Time,
    ) -> Result<Vec<BatchResult>> {
        if batches.is_empty() {
            return Ok(Vec::new());
        }
        // Following the clock keeps a restored database from giving out delivery ids again.
        let by_clock = now.0 * SEQS_PER_MS;
        *self.last_seq = (*self.last_seq).max(by_clock - 1);
        let results = batches.iter().map(|batch| self.accept_batch(batch, now)).collect();
        let lead = *self.last_seq - by_clock;
        self.db.run("UPDATE OR FAIL meta SET seq_lead = ?1 WHERE seq_lead < ?1", [lead])?;
        results
    }

    fn accept_batch(&mut self, batch: &[NewEvent], now: Time) -> Result<BatchResult> {
        let mut seq = *self.last_seq;
        let mut earlier = HashMap::new();
        let mut conflicts = Vec::new();
        let mut results = Vec::with_capacity(batch.len());
        for (index, event) in batch.iter().enumerate() {
            let name = (&event.partner, &event.event_id);
            let original = match earlier.get(&name) {
                Some(&original) => Some(original),
                None => self.original(event)?,
            };
            match original {
                Some((_, fingerprint)) if fingerprint != event.fingerprint => conflicts.push(index),
                Some((stored, _)) => results.push(Stored { duplicate: true, ..stored }),
                None => {
                    seq += 1;
                    let deliveries = event.deliveries.len() as u32;
                    let stored = Stored { seq: EventSeq(seq), duplicate: false, deliveries };
                    results.push(stored);
                    if index + 1 < batch.len() {
                        earlier.insert(name, (stored, event.fingerprint));
                    }
                }
            }
        }
        if !conflicts.is_empty() {
            return Ok(BatchResult::Conflict(conflicts));
        }
        *self.last_seq = seq;
        for (event, stored) in batch.iter().zip(&results).filter(|(_, stored)| !stored.duplicate) {
            self.insert_event(stored.seq.0, event, now)?;
        }
        Ok(BatchResult::Stored(results))
    }

    /// The stored event with this one's id, and its fingerprint.
    fn original(&self, event: &NewEvent) -> Result<Option<(Stored, [u8; 16])>> {
        let keys = self.indexes.id_keys(Some(&event.partner), &event.event_id);
        for seq in self.indexes.event_ids.find(self.db, keys)? {
            let confirmed = self.db.first(
                "SELECT delivery_count, fingerprint FROM events
                 WHERE seq = ? AND partner = ? AND event_id = ?",
                params![seq, event.partner, event.event_id],
                |row| <(u32, [u8; 16])>::try_from(row),
            )?;
            if let Some((deliveries, fingerprint)) = confirmed {
                let stored = Stored { seq: EventSeq(seq), duplicate: true, deliveries };
                return Ok(Some((stored, fingerprint)));
            }
        }
        Ok(None)
    }

    fn insert_event(&mut self, seq: i64, event: &NewEvent, now: Time) -> Result<()> {
        self.db.run(
            "INSERT OR FAIL INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                seq,
                now.0,
                event.deliveries.len() as u32,
                event.partner,
                event.event_id,
                event.event_type,
                event.ordering_key,
                event.traceparent,
                event.fingerprint,
                &event.body[..],
            ],
        )?;
        self.event_ids.add(self.indexes.id_key(&event.partner, &event.event_id), seq);
        self.postings.add(self.indexes.type_key(&event.event_type), seq);
        self.postings.add(self.indexes.partner_key(&event.partner), seq);
        for delivery in &event.deliveries {
            self.insert_delivery(seq, delivery, now)?;
        }
        event.alert.iter().try_for_each(|note| summaries::raise(self.db, note))
    }

    /// The event is there, and not erased.
    pub(super) fn has_payload(&self, event: i64) -> Result<bool> {
        let sql = "SELECT 1 FROM events WHERE seq = ? AND body IS NOT NULL";
        Ok(self.db.first(sql, [event], |_| Ok(()))?.is_some())
    }
}
