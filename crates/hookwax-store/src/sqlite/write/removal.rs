//! Retention and erasure.

use hookwax_core::{DeliveryId, EventSeq, Time};
use rusqlite::{Result, params};

use super::Write;
use crate::sqlite::delivery::Delivery;
use crate::sqlite::index::{ANY_DELIVERED, Indexes};
use crate::sqlite::read::{EVENT_COLUMNS, event_row};
use crate::sqlite::sql::Sql;
use crate::{EventRow, Pruned};

/// Keeps a step of retention short where each event has many deliveries.
const MAX_DELIVERIES_EXAMINED: usize = 4096;

impl Write<'_> {
    pub fn prune(&mut self, cutoff: Time, after: EventSeq, limit: u32) -> Result<Pruned> {
        let sql = format!("SELECT {EVENT_COLUMNS} FROM events WHERE seq > ? ORDER BY seq LIMIT ?");
        let mut statement = self.db.prepare_cached(&sql)?;
        // Stretches of the log with nothing to keep, which one statement can delete.
        let mut stretches: Vec<[i64; 2]> = Vec::new();
        let mut pruned = Pruned { deleted: 0, resume_after: None };
        let (mut previous, mut examined) = (after.0, 0);
        for (count, event) in (1..).zip(statement.query_map(params![after.0, limit], event_row)?) {
            let event = event?;
            if event.accepted_at >= cutoff {
                break;
            }
            let seq = event.seq.0;
            let deliveries = Delivery::of_event(self.db, seq)?;
            if deliveries.iter().all(|it| !it.is_open() && it.finished_at < Some(cutoff)) {
                self.delete_belongings(&event, &deliveries)?;
                pruned.deleted += 1;
                match stretches.last_mut() {
                    Some([_, last]) if *last == previous => *last = seq,
                    _ => stretches.push([seq, seq]),
                }
            }
            (previous, examined) = (seq, examined + deliveries.len());
            if count == limit || examined >= MAX_DELIVERIES_EXAMINED {
                pruned.resume_after = Some(event.seq);
                break;
            }
        }
        self.delete_rows(&stretches)?;
        Ok(pruned)
    }

    pub fn erase_events(&mut self, events: &[EventRow]) -> Result<()> {
        for event in events {
            self.delete_belongings(event, &Delivery::of_event(self.db, event.seq.0)?)?;
        }
        self.delete_rows(&Vec::from_iter(events.iter().map(|event| [event.seq.0; 2])))?;
        // This write is given no time. Any in the past makes a new head due at once.
        self.give_lines_heads(events.iter().map(|it| it.accepted_at).min().unwrap_or_default())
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

    /// All but the rows of the event and its deliveries.
    fn delete_belongings(&mut self, event: &EventRow, deliveries: &[Delivery]) -> Result<()> {
        let seq = event.seq.0;
        for delivery in deliveries {
            self.account(delivery, -1);
            for attempt in self.attempts_of(delivery)? {
                self.db.run("DELETE FROM attempts WHERE id = ?", [attempt])?;
            }
            if delivery.ever_delivered {
                self.postings.remove(Indexes::delivered_key(delivery.id.endpoint), seq);
            }
        }
        if deliveries.iter().any(|delivery| delivery.corrected) {
            self.db.run("DELETE FROM corrections WHERE event = ?", [seq])?;
        }
        if deliveries.iter().any(|delivery| delivery.ever_delivered) {
            self.postings.remove(ANY_DELIVERED, seq);
        }
        self.event_ids.remove(self.indexes.id_key(&event.partner, &event.event_id), seq);
        self.postings.remove(self.indexes.type_key(&event.event_type), seq);
        self.postings.remove(self.indexes.partner_key(&event.partner), seq);
        Ok(())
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

    fn delete_rows(&self, stretches: &[[i64; 2]]) -> Result<()> {
        for &stretch in stretches {
            self.db.run("DELETE FROM deliveries WHERE event BETWEEN ? AND ?", stretch)?;
            self.db.run("DELETE FROM events WHERE seq BETWEEN ? AND ?", stretch)?;
        }
        if !stretches.is_empty() {
            self.db.run("UPDATE meta SET last_seq = ?", [*self.last_seq])?;
        }
        Ok(())
    }
}
