//! Records what became of attempts.

use hookwax_core::{Attempt, Status, Time};
use rusqlite::{Result, params};

use super::Write;
use crate::sqlite::delivery::Delivery;
use crate::sqlite::index::{ANY_DELIVERED, Indexes};
use crate::sqlite::sql::Sql;
use crate::sqlite::summaries;
use crate::{Next, Outcome};

impl Write<'_> {
    /// Answers whether the outcome applied.
    pub(super) fn record(&mut self, outcome: &Outcome, now: Time) -> Result<bool> {
        let id = outcome.delivery;
        let Some(delivery) = Delivery::load(self.db, id)? else { return Ok(false) };
        let current = outcome.generation == delivery.generation;
        if current && outcome.step <= delivery.step {
            return Ok(false);
        }
        let applies =
            current && delivery.status == Status::Pending && outcome.step == delivery.step + 1;
        // An answer that comes after an erasure may quote the payload.
        let keep_response = applies || self.has_payload(id.event.0)?;
        let mut last_attempt = delivery.last_attempt;
        for attempt in &outcome.attempts {
            last_attempt = Some(self.log(attempt, last_attempt, keep_response)?);
        }
        if applies && outcome.next == Next::Delivered {
            self.postings.add(Indexes::delivered_key(id.endpoint), id.event.0);
            self.postings.add(ANY_DELIVERED, id.event.0);
        }
        self.change(delivery, |it| {
            it.last_attempt = last_attempt;
            it.attempt_count += u32::from(outcome.counts);
            it.ever_delivered |= outcome.next == Next::Delivered;
            if applies {
                apply(outcome, it, now);
            }
        })?;
        if applies {
            outcome.alerts.iter().try_for_each(|note| summaries::raise(self.db, note))?;
        }
        Ok(applies)
    }

    fn log(&self, attempt: &Attempt, previous: Option<i64>, keep_response: bool) -> Result<i64> {
        self.db.run(
            "INSERT OR FAIL INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                previous,
                attempt.started_at.0,
                attempt.duration_ms,
                attempt.status_code,
                attempt.probe,
                attempt.already_had_it,
                attempt.url,
                attempt.request_headers,
                attempt.error,
                attempt.correlation_id,
                if keep_response { &attempt.response[..] } else { &[] },
            ],
        )?;
        Ok(self.db.last_insert_rowid())
    }
}

fn apply(outcome: &Outcome, it: &mut Delivery, now: Time) {
    it.step = outcome.step;
    it.budget_used += u32::from(outcome.counts);
    it.tripped |= outcome.trips;
    (it.cause, it.last_error) = outcome.failure.clone().unzip();
    match outcome.next {
        Next::Retry { due_at } => it.due_at = (!it.waiting).then_some(due_at),
        Next::Delivered => {
            it.finish(Status::Delivered, now);
            it.leave_line();
        }
        Next::Dead { holds_line } => {
            it.finish(Status::Dead, now);
            if !holds_line || it.waiting {
                it.leave_line();
            }
        }
    }
}
