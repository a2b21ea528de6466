//! Every change to a delivery's row passes through here, which keeps tallies and lines right.

use hookwax_core::{EndpointId, EventSeq, Time};
use rusqlite::{Result, params};

use super::Write;
use crate::NewDelivery;
use crate::sqlite::delivery::Delivery;
use crate::sqlite::sql::Sql;

impl Write<'_> {
    /// Answers whether it is new.
    pub(super) fn insert_delivery(
        &mut self,
        event: i64,
        new: &NewDelivery,
        now: Time,
    ) -> Result<bool> {
        let waiting = new.line.is_some();
        let due_at = (!waiting).then_some(now.0);
        let inserted = self.db.run(
            "INSERT OR IGNORE INTO deliveries (event, endpoint, status, due_at, waiting, line, last_error)
             VALUES (?, ?, 0, ?, ?, ?, ?)",
            params![event, new.endpoint.0, due_at, waiting, new.line, new.fault],
        )? == 1;
        if inserted {
            *self.tallies.entry((new.endpoint, 0)).or_default() += 1;
            self.lines.extend(new.line.clone().map(|line| (new.endpoint, line)));
        }
        Ok(inserted)
    }

    pub(super) fn change(
        &mut self,
        mut it: Delivery,
        edit: impl FnOnce(&mut Delivery),
    ) -> Result<()> {
        self.account(&it, -1);
        edit(&mut it);
        self.account(&it, 1);
        self.db.run(
            "UPDATE OR FAIL deliveries SET status = ?, due_at = ?, finished_at = ?, generation = ?,
                step = ?, budget_used = ?, attempt_count = ?, last_attempt = ?, tripped = ?,
                ever_delivered = ?, corrected = ?, waiting = ?, line = ?, cause = ?, last_error = ?
             WHERE event = ? AND endpoint = ?",
            params![
                it.status.code(),
                it.due_at.map(|at| at.0),
                it.finished_at.map(|at| at.0),
                it.generation,
                it.step,
                it.budget_used,
                it.attempt_count,
                it.last_attempt,
                it.tripped,
                it.ever_delivered,
                it.corrected,
                it.waiting,
                it.line,
                it.cause.map(|cause| cause.code()),
                it.last_error,
                it.id.event.0,
                it.id.endpoint.0,
            ],
        )?;
        Ok(())
    }

    /// Notes that a delivery enters (1) or leaves (-1) the state that it has.
    pub(super) fn account(&mut self, delivery: &Delivery, change: i64) {
        let endpoint = delivery.id.endpoint;
        if let Some(cause) = delivery.tally() {
            *self.tallies.entry((endpoint, cause)).or_default() += change;
        }
        self.lines.extend(delivery.line.clone().map(|line| (endpoint, line)));
    }

    /// The last step of each write that may have touched a line.
    pub(super) fn give_lines_heads(&mut self, now: Time) -> Result<()> {
        for (endpoint, line) in std::mem::take(&mut self.lines) {
            let first = self.db.first(
                "SELECT event, waiting FROM deliveries INDEXED BY deliveries_in_line
                 WHERE endpoint = ? AND line = ? ORDER BY waiting, event LIMIT 1",
                params![endpoint.0, line],
                |row| <(i64, bool)>::try_from(row),
            )?;
            if let Some((event, true)) = first {
                self.db.run(
                    "UPDATE OR FAIL deliveries SET waiting = 0, due_at = ?
                     WHERE event = ? AND endpoint = ?",
                    [now.0, event, endpoint.0],
                )?;
            }
        }
        Ok(())
    }

    pub fn add_deliveries(&mut self, new: &[(EventSeq, NewDelivery)], now: Time) -> Result<u64> {
        let mut added = 0;
        for (EventSeq(event), delivery) in new {
            if self.has_payload(*event)? && self.insert_delivery(*event, delivery, now)? {
                let count = "UPDATE events SET delivery_count = delivery_count + 1 WHERE seq = ?";
                added += self.db.run(count, [event])? as u64;
            }
        }
        self.give_lines_heads(now)?;
        Ok(added)
    }

    pub fn dissolve_lines(&mut self, endpoint: EndpointId, now: Time, limit: u32) -> Result<u64> {
        let dissolved = self.db.all(
            "SELECT * FROM deliveries INDEXED BY deliveries_in_line
             WHERE endpoint = ? AND line IS NOT NULL LIMIT ?",
            params![endpoint.0, limit],
            Delivery::read,
        )?;
        let count = dissolved.len() as u64;
        for delivery in dissolved {
            self.change(delivery, |it| {
                it.due_at = if it.waiting { Some(now) } else { it.due_at };
                it.leave_line();
            })?;
        }
        self.give_lines_heads(now)?;
        Ok(count)
    }
}
