//! Every change to events and deliveries.

use std::collections::BTreeSet;

use bytes::Bytes;
use hookwax_core::{DeliveryId, EndpointId, EventSeq, Status, Time};

use super::{Delivery, Event, Tables};
use crate::*;

impl Delivery {
    pub(super) fn is_open(&self) -> bool {
        matches!(self.status, Status::Pending | Status::Dead)
    }

    fn waits(&self) -> bool {
        self.status == Status::Pending && self.due_at.is_none()
    }

    fn finish(&mut self, status: Status, now: Time) {
        (self.status, self.due_at, self.finished_at) = (status, None, Some(now));
    }

    fn discard(&mut self, now: Time) {
        self.finish(Status::Discarded, now);
        (self.line, self.generation, self.step) = (None, self.generation + 1, 0);
    }
}

impl Tables {
    pub fn commit(&mut self, commit: &Commit) -> Result<Committed> {
        if !commit.batches.is_empty() && commit.config_version != self.records.version {
            return Err(Error::Stale);
        }
        let now = commit.now;
        let applied = commit.outcomes.iter().map(|it| self.record(it, now)).collect();
        let batches = commit.batches.iter().map(|it| self.accept(it, now)).collect();
        commit.alerts_sent.iter().for_each(|alert| self.records.mark_sent(alert, now));
        self.give_lines_heads(now);
        Ok(Committed { batches, applied })
    }

    fn accept(&mut self, batch: &[NewEvent], now: Time) -> BatchResult {
        let conflicts = Vec::from_iter((0..batch.len()).filter(|&index| {
            let known = self.events.values().map(|event| &event.new).chain(batch);
            let original = known.into_iter().find(|it| same_name(it, &batch[index]));
            original.is_some_and(|it| it.fingerprint != batch[index].fingerprint)
        }));
        if !conflicts.is_empty() {
            return BatchResult::Conflict(conflicts);
        }
        let store = |new: &NewEvent| {
            let original = self.events.iter().find(|(_, event)| same_name(&event.new, new));
            let original = original.map(|(&seq, _)| seq);
            let seq = original.unwrap_or_else(|| self.insert(new, now));
            let deliveries = self.deliveries_of(seq).count() as u32;
            Stored { seq, duplicate: original.is_some(), deliveries }
        };
        BatchResult::Stored(batch.iter().map(store).collect())
    }

    fn insert(&mut self, new: &NewEvent, now: Time) -> EventSeq {
        self.last_seq += 1;
        let seq = EventSeq(self.last_seq);
        self.events.insert(seq, Event { new: new.clone(), accepted_at: now, erased: false });
        for delivery in &new.deliveries {
            self.add_delivery(seq, delivery, now);
        }
        new.alert.iter().for_each(|note| self.records.raise(note));
        seq
    }

    fn has_payload(&self, event: EventSeq) -> bool {
        self.events.get(&event).is_some_and(|event| !event.erased)
    }

    pub(super) fn add_delivery(&mut self, event: EventSeq, new: &NewDelivery, now: Time) -> bool {
        let id = DeliveryId { event, endpoint: new.endpoint };
        if !self.has_payload(event) || self.deliveries.contains_key(&id) {
            return false;
        }
        let delivery = Delivery {
            status: Status::Pending,
            due_at: new.line.is_none().then_some(now),
            finished_at: None,
            generation: 0,
            step: 0,
            budget_used: 0,
            attempt_count: 0,
            tripped: false,
            ever_delivered: false,
            line: new.line.clone(),
            cause: None,
            last_error: new.fault.clone(),
            correction: None,
            attempts: Vec::new(),
        };
        self.deliveries.insert(id, delivery);
        true
    }

    fn record(&mut self, outcome: &Outcome, now: Time) -> bool {
        let erased = !self.has_payload(outcome.delivery.event);
        let leased = outcome.epoch == self.epoch(outcome.delivery.endpoint.shard());
        let Some(it) = self.deliveries.get_mut(&outcome.delivery) else { return false };
        let current = outcome.generation == it.generation;
        if current && outcome.step <= it.step {
            return false;
        }
        it.attempts.extend(outcome.attempts.iter().cloned());
        if erased {
            it.attempts.iter_mut().for_each(|attempt| attempt.response = Bytes::new());
        }
        it.attempt_count += u32::from(outcome.counts);
        it.ever_delivered |= outcome.next == Next::Delivered;
        if !(current && leased && it.status == Status::Pending && outcome.step == it.step + 1) {
            return false;
        }
        it.step = outcome.step;
        it.budget_used += u32::from(outcome.counts);
        it.tripped |= outcome.trips;
        (it.cause, it.last_error) = outcome.failure.clone().unzip();
        match outcome.next {
            Next::Retry { due_at } => it.due_at = Some(due_at),
            Next::Delivered => it.finish(Status::Delivered, now),
            Next::Dead { .. } => it.finish(Status::Dead, now),
        }
        if matches!(outcome.next, Next::Delivered | Next::Dead { holds_line: false }) {
            it.line = None;
        }
        outcome.alerts.iter().for_each(|note| self.records.raise(note));
        true
    }

    pub(super) fn give_lines_heads(&mut self, now: Time) {
        let line = |id: &DeliveryId, it: &Delivery| Some((id.endpoint, it.line.clone()?));
        let heads = self.deliveries.iter().filter(|(_, it)| !it.waits());
        let mut headed: BTreeSet<_> = heads.filter_map(|(id, it)| line(id, it)).collect();
        for (id, it) in self.deliveries.iter_mut().filter(|(_, it)| it.waits()) {
            if line(id, it).is_none_or(|line| headed.insert(line)) {
                it.due_at = Some(now);
            }
        }
    }

    pub(super) fn revise(&mut self, revision: Revision) -> Vec<DeliveryId> {
        let Revision { now, mut targets, change, audit } = revision;
        targets.retain(|target| self.revise_one(target, &change, now));
        self.give_lines_heads(now);
        self.records.audit.extend(audit.filter(|_| !targets.is_empty()));
        targets.iter().map(|target| target.delivery).collect()
    }

    fn revise_one(&mut self, target: &Target, change: &Change, now: Time) -> bool {
        let has_payload = self.has_payload(target.delivery.event);
        let found = self.deliveries.get_mut(&target.delivery);
        let Some(it) = found.filter(|it| it.status == target.status) else { return false };
        match change {
            Change::Discard { reason } if it.is_open() => {
                it.discard(now);
                it.last_error = reason.clone().or(it.last_error.take());
            }
            Change::Replay { body } if has_payload && !(body.is_some() && it.ever_delivered) => {
                let waits = it.waits() || it.line.is_none() && target.line.is_some();
                it.line = it.line.take().or(target.line.clone());
                it.correction = body.clone().or(it.correction.take());
                (it.status, it.due_at) = (Status::Pending, (!waits).then_some(now));
                (it.finished_at, it.budget_used) = (None, 0);
                (it.generation, it.step) = (it.generation + 1, 0);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn dissolve_lines(&mut self, endpoint: EndpointId, now: Time, limit: u32) -> u64 {
        let all = self.deliveries.iter_mut();
        let in_line = all.filter(|(id, it)| id.endpoint == endpoint && it.line.is_some());
        let dissolved = in_line.take(limit as usize).filter_map(|(_, it)| it.line.take()).count();
        self.give_lines_heads(now);
        dissolved as u64
    }

    pub(super) fn prune(&mut self, cutoff: Time, after: EventSeq, limit: u32) -> Pruned {
        let next = self.events.range(EventSeq(after.0 + 1)..).take(limit as usize);
        let mut old =
            Vec::from_iter(next.take_while(|(_, it)| it.accepted_at < cutoff).map(|it| *it.0));
        let resume_after = old.last().copied().filter(|_| old.len() == limit as usize);
        let done = |it: &Delivery| !it.is_open() && it.finished_at < Some(cutoff);
        old.retain(|&seq| self.deliveries_of(seq).all(|(_, it)| done(it)));
        Pruned { deleted: self.delete(&old), resume_after }
    }

    pub(super) fn erase_payload(&mut self, event: EventSeq, now: Time) -> Vec<DeliveryId> {
        self.events.entry(event).and_modify(|it| (it.erased, it.new.body) = (true, Bytes::new()));
        let mut discarded = Vec::new();
        for (&id, it) in self.deliveries.iter_mut().filter(|(id, _)| id.event == event) {
            it.correction = None;
            it.attempts.iter_mut().for_each(|attempt| attempt.response = Bytes::new());
            if it.is_open() {
                it.discard(now);
                discarded.push(id);
            }
        }
        self.give_lines_heads(now);
        discarded
    }

    pub(super) fn erase_partner(&mut self, partner: &str, limit: u32) -> u64 {
        let theirs = self.events.iter().filter(|(_, event)| event.new.partner == partner);
        let deleted = self.delete(&Vec::from_iter(theirs.take(limit as usize).map(|it| *it.0)));
        self.give_lines_heads(Time(0));
        deleted
    }

    fn delete(&mut self, events: &[EventSeq]) -> u64 {
        self.events.retain(|seq, _| !events.contains(seq));
        self.deliveries.retain(|id, _| !events.contains(&id.event));
        events.len() as u64
    }
}

fn same_name(a: &NewEvent, b: &NewEvent) -> bool {
    a.event_id == b.event_id && a.partner == b.partner
}
