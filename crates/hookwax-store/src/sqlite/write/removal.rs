//! Retention and erasure.

use hookwax_core::{DeliveryId, EventSeq, Time};
use rusqlite::{Result, params};

use super::Write;
use crate::sqlite::delivery::Delivery;
use crate::sqlite::index::{ANY_DELIVERED, Indexes};
use crate::sqlite::read::EVENT_COLUMNS;
use crate::sqlite::read::event_row;
use crate::sqlite::sql::Sql;
use crate::{EventRow, Pruned};

impl Write<'_> {
    pub fn prune(&mut self, cutoff: Time, after: EventSeq, limit: u32) -> Result<Pruned> {
        let sql = format!("SELECT {EVENT_COLUMNS} FROM events WHERE seq > ? ORDER BY seq LIMIT ?");
        let mut old = Vec::new();
        let mut statement = self.db.prepare_cached(&sql)?;
        for event in statement.query_map(params![after.0, limit], event_row)? {
            match event? {
                event if event.accepted_at < cutoff => old.push(event),
                _ => break,
            }
        }
        let mut deleted = 0;
        for event in &old {
            let deliveries = Delivery::of_event(self.db, event.seq.0)?;
            if deliveries.iter().all(|it| !it.is_open() && it.finished_at < Some(cutoff)) {
                self.delete(event, &deliveries)?;
                deleted += 1;
            }
        }
        self.remember_last_seq(deleted)?;
        let resume_after = old.last().filter(|_| old.len() == limit as usize).map(|last| last.seq);
        Ok(Pruned { deleted, resume_after })
    }

    /// Answers with how many of them were still there.
    pub fn erase_events(&mut self, events: &[EventRow]) -> Result<u64> {
        let mut deleted = 0;
        for event in events {
            deleted += self.delete(event, &Delivery::of_event(self.db, event.seq.0)?)?;
        }
        self.remember_last_seq(deleted)?;
        // This write is given no time. Any in the past makes a new head due at once.
        self.give_lines_heads(events.iter().map(|it| it.accepted_at).min().unwrap_or_default())?;
        Ok(deleted)
    }

    pub fn erase_payload(
        &mut self,
        EventSeq(event): EventSeq,
        now: Time,
    ) -> Result<Vec<DeliveryId>> {
        let mut discarded = Vec::new();
        for delivery in Delivery::of_event(self.db, event)? {
            for attempt in self.attempts_of(&delivery)? {
                self.db.run("UPDATE attempts SET response = x'' WHERE id = ?", [attempt])?;
            }
            let id = delivery.id;
            discarded.extend(self.discard(delivery, None, now)?.then_some(id));
        }
        self.db.run("UPDATE deliveries SET corrected = 0 WHERE event = ?", [event])?;
        self.db.run("DELETE FROM corrections WHERE event = ?", [event])?;
        self.db.run("UPDATE events SET body = NULL WHERE seq = ?", [event])?;
        self.give_lines_heads(now)?;
        Ok(discarded)
    }

    fn delete(&mut self, event: &EventRow, deliveries: &[Delivery]) -> Result<u64> {
        let seq = event.seq.0;
        for delivery in deliveries {
            self.account(delivery, -1);
            for attempt in self.attempts_of(delivery)? {
                self.db.run("DELETE FROM attempts WHERE id = ?", [attempt])?;
            }
            if delivery.ever_delivered {
                self.postings.remove(Indexes::delivered_key(delivery.id.endpoint), seq);
            }
            let key = [seq, delivery.id.endpoint.0];
            if delivery.corrected {
                self.db.run("DELETE FROM corrections WHERE event = ? AND endpoint = ?", key)?;
            }
            self.db.run("DELETE FROM deliveries WHERE event = ? AND endpoint = ?", key)?;
        }
        if deliveries.iter().any(|delivery| delivery.ever_delivered) {
            self.postings.remove(ANY_DELIVERED, seq);
        }
        self.event_ids.remove(self.indexes.id_key(&event.partner, &event.event_id), seq);
        self.postings.remove(self.indexes.type_key(&event.event_type), seq);
        self.postings.remove(self.indexes.partner_key(&event.partner), seq);
        Ok(self.db.run("DELETE FROM events WHERE seq = ?", [seq])? as u64)
    }

    fn attempts_of(&self, delivery: &Delivery) -> Result<Vec<i64>> {
        let mut ids = Vec::new();
        let mut next = delivery.last_attempt;
        while let Some(id) = next {
            ids.push(id);
            let previous = "SELECT previous FROM attempts WHERE id = ?";
            next = self.db.first(previous, [id], |row| row.get(0))?.flatten();
        }
        Ok(ids)
    }

    fn remember_last_seq(&self, deleted: u64) -> Result<()> {
        if deleted > 0 {
            self.db.run("UPDATE meta SET last_seq = ?", [*self.last_seq])?;
        }
        Ok(())
    }
}
