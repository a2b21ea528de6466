//! Configuration, the audit log, roll-ups and alerts.

use std::collections::BTreeMap;

use hookwax_core::alert::AlertKind;
use hookwax_core::{EndpointId, Time};

use crate::*;

#[derive(Clone, Default)]
pub struct Records {
    pub version: u64,
    pub audit: Vec<AuditEntry>,
    /// Each with the version that wrote it.
    documents: Vec<(u64, Document)>,
    rollups: BTreeMap<(Option<EndpointId>, Time), Rollup>,
    /// Each with when it was last sent.
    alerts: BTreeMap<(AlertKind, Option<EndpointId>), (AlertRow, Option<Time>)>,
    last_serial: i64,
}

impl Records {
    pub fn config_since(&self, known: u64) -> ConfigChanges {
        let changed = self.documents.iter().filter(|(version, _)| *version > known);
        let documents = changed.map(|it| it.1.clone()).filter(|it| known > 0 || it.json.is_some());
        ConfigChanges { version: self.version, documents: documents.collect() }
    }

    pub fn put_config(&mut self, update: ConfigUpdate) -> Result<u64> {
        if update.expected_version != self.version {
            return Err(Error::Stale);
        }
        self.version += 1;
        for new in update.documents {
            self.documents.retain(|(_, old)| (&old.kind, &old.id) != (&new.kind, &new.id));
            self.documents.push((self.version, new));
        }
        self.audit.extend(update.audit);
        update.alerts.iter().for_each(|note| self.raise(note));
        Ok(self.version)
    }

    pub fn audit_log(&self, before: Option<i64>, limit: u32) -> Vec<(i64, AuditEntry)> {
        let numbered = Vec::from_iter((1..before.unwrap_or(i64::MAX)).zip(self.audit.clone()));
        numbered.into_iter().rev().take(limit as usize).collect()
    }

    pub fn add_rollup(&mut self, mut new: Rollup) {
        let key = (new.endpoint, new.start);
        let old = self.rollups.remove(&key).unwrap_or_default();
        new.accepted += old.accepted;
        new.delivered += old.delivered;
        new.failed += old.failed;
        new.dead += old.dead;
        new.latency = std::array::from_fn(|bucket| new.latency[bucket] + old.latency[bucket]);
        self.rollups.insert(key, new);
    }

    pub fn rollups(&self, endpoint: Option<EndpointId>, since: Time) -> Vec<Rollup> {
        let range = self.rollups.range((endpoint, since)..=(endpoint, Time(i64::MAX)));
        range.map(|(_, rollup)| rollup.clone()).collect()
    }

    pub fn raise(&mut self, note: &AlertNote) {
        let (row, _) = self.alerts.entry((note.kind, note.endpoint)).or_insert_with(|| {
            self.last_serial += 1;
            (AlertRow { note: note.clone(), count: 0, serial: self.last_serial }, None)
        });
        row.count += 1;
        row.note.example = note.example.clone().or(row.note.example.take());
    }

    pub fn mark_sent(&mut self, sent: &AlertRow, now: Time) {
        let found = self.alerts.get_mut(&(sent.note.kind, sent.note.endpoint));
        if let Some((row, sent_at)) = found.filter(|(row, _)| row.serial == sent.serial) {
            self.last_serial += 1;
            (row.count, row.serial, *sent_at) =
                (row.count - sent.count, self.last_serial, Some(now));
        }
    }

    pub fn alerts_due(&self, sent_before: Time, limit: u32) -> Vec<AlertRow> {
        let due =
            self.alerts.values().filter(|(row, at)| row.count > 0 && *at <= Some(sent_before));
        due.take(limit as usize).map(|(row, _)| row.clone()).collect()
    }

    pub fn prune(&mut self, cutoff: Time) {
        self.rollups.retain(|_, rollup| rollup.start >= cutoff);
        self.alerts.retain(|_, (row, sent_at)| row.count > 0 || *sent_at >= Some(cutoff));
    }
}
