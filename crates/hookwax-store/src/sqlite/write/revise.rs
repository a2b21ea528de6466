//! Replay and discard.

use bytes::Bytes;
use hookwax_core::{DeliveryId, Status, Time};
use rusqlite::{Result, params};

use super::Write;
use crate::sqlite::config;
use crate::sqlite::delivery::Delivery;
use crate::sqlite::sql::Sql;
use crate::{Change, Revision, Target};

impl Write<'_> {
    pub fn revise(&mut self, revision: &Revision) -> Result<Vec<DeliveryId>> {
        let now = revision.now;
        let mut changed = Vec::new();
        for target in &revision.targets {
            let found = Delivery::load(self.db, target.delivery)?;
            let Some(delivery) = found.filter(|it| it.status == target.status) else { continue };
            let done = match &revision.change {
                Change::Replay { body } => self.replay(delivery, target, body.as_ref(), now)?,
                Change::Discard { reason } => self.discard(delivery, reason.as_deref(), now)?,
            };
            changed.extend(done.then_some(target.delivery));
        }
        self.give_lines_heads(now)?;
        if let Some(entry) = revision.audit.as_ref().filter(|_| !changed.is_empty()) {
            config::audit(self.db, entry)?;
        }
        Ok(changed)
    }

    fn replay(
        &mut self,
        delivery: Delivery,
        target: &Target,
        body: Option<&Bytes>,
        now: Time,
    ) -> Result<bool> {
        let DeliveryId { event, endpoint } = delivery.id;
        if body.is_some() && delivery.ever_delivered || !self.has_payload(event.0)? {
            return Ok(false);
        }
        if let Some(body) = body {
            let correct = "INSERT OR REPLACE INTO corrections VALUES (?, ?, ?)";
            self.db.run(correct, params![event.0, endpoint.0, &body[..]])?;
        }
        self.change(delivery, |it| {
            it.next_generation();
            if it.line.is_none() {
                (it.line, it.waiting) = (target.line.clone(), target.line.is_some());
            }
            (it.status, it.finished_at, it.budget_used) = (Status::Pending, None, 0);
            it.due_at = (!it.waiting).then_some(now);
            it.corrected |= body.is_some();
        })?;
        Ok(true)
    }

    pub(super) fn discard(
        &mut self,
        delivery: Delivery,
        reason: Option<&str>,
        now: Time,
    ) -> Result<bool> {
        if !delivery.is_open() {
            return Ok(false);
        }
        self.change(delivery, |it| {
            it.next_generation();
            it.finish(Status::Discarded, now);
            it.leave_line();
            it.last_error = reason.map(String::from).or(it.last_error.take());
        })?;
        Ok(true)
    }
}
