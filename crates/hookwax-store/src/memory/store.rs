//! Sends each call of the [`Store`] trait over the node's link.

use async_trait::async_trait;
use hookwax_core::{DeliveryId, EndpointId, EventSeq, Shard, Time};

use super::MemoryStore;
use crate::*;

#[async_trait]
impl Store for MemoryStore {
    async fn commit(&self, commit: &Commit) -> Result<Committed> {
        self.call(|tables| self.link.commit(tables, commit)).await?
    }

    async fn due(&self, query: DueQuery) -> Result<DuePage> {
        self.call(|tables| tables.due(&query)).await
    }

    async fn due_endpoints(&self, shards: &[Shard]) -> Result<Vec<(EndpointId, Time)>> {
        self.call(|tables| tables.due_endpoints(shards)).await
    }

    async fn revise(&self, revision: Revision) -> Result<Vec<DeliveryId>> {
        self.call(|tables| tables.revise(revision)).await
    }

    async fn add_deliveries(&self, new: Vec<(EventSeq, NewDelivery)>, now: Time) -> Result<u64> {
        self.call(|tables| {
            let added = new.iter().filter(|(seq, it)| tables.add_delivery(*seq, it, now)).count();
            tables.give_lines_heads(now);
            added as u64
        })
        .await
    }

    async fn dissolve_lines(&self, endpoint: EndpointId, now: Time, limit: u32) -> Result<u64> {
        self.call(|tables| tables.dissolve_lines(endpoint, now, limit)).await
    }

    async fn config_since(&self, version: u64) -> Result<ConfigChanges> {
        self.call(|tables| tables.records.config_since(version)).await
    }

    async fn put_config(&self, update: ConfigUpdate) -> Result<u64> {
        self.call(|tables| tables.records.put_config(update)).await?
    }

    async fn event(&self, partner: &str, event_id: &str) -> Result<Option<EventRow>> {
        Ok(self.events(EventQuery::one(partner, event_id)).await?.pop())
    }

    async fn events(&self, query: EventQuery) -> Result<Vec<EventRow>> {
        self.call(|tables| tables.list_events(&query)).await
    }

    async fn deliveries(&self, query: DeliveryQuery) -> Result<Vec<DeliveryRow>> {
        self.call(|tables| tables.list_deliveries(query)).await
    }

    async fn delivery(&self, id: DeliveryId) -> Result<Option<DeliveryDetail>> {
        self.call(|tables| tables.detail(id)).await
    }

    async fn tallies(&self, endpoint: Option<EndpointId>) -> Result<Vec<Tally>> {
        self.call(|tables| tables.tallies(endpoint)).await
    }

    async fn oldest_pending(&self, endpoint: Option<EndpointId>) -> Result<Option<Time>> {
        self.call(|tables| tables.oldest_pending(endpoint)).await
    }

    async fn add_rollups(&self, rollups: Vec<Rollup>) -> Result<()> {
        self.call(|tables| rollups.into_iter().for_each(|it| tables.records.add_rollup(it))).await
    }

    async fn rollups(&self, endpoint: Option<EndpointId>, since: Time) -> Result<Vec<Rollup>> {
        self.call(|tables| tables.records.rollups(endpoint, since)).await
    }

    async fn raise(&self, note: AlertNote) -> Result<()> {
        self.call(|tables| tables.records.raise(&note)).await
    }

    async fn alerts_due(&self, sent_before: Time, limit: u32) -> Result<Vec<AlertRow>> {
        self.call(|tables| tables.records.alerts_due(sent_before, limit)).await
    }

    async fn audit(&self, entry: AuditEntry) -> Result<()> {
        self.call(|tables| tables.records.audit.push(entry)).await
    }

    async fn audit_log(&self, before: Option<i64>, limit: u32) -> Result<Vec<(i64, AuditEntry)>> {
        self.call(|tables| tables.records.audit_log(before, limit)).await
    }

    async fn prune(&self, cutoff: Time, after: EventSeq, limit: u32) -> Result<Pruned> {
        self.call(|tables| tables.prune(cutoff, after, limit)).await
    }

    async fn prune_summaries(&self, cutoff: Time) -> Result<()> {
        self.call(|tables| tables.records.prune(cutoff)).await
    }

    async fn erase_payload(&self, event: EventSeq, now: Time) -> Result<Vec<DeliveryId>> {
        self.call(|tables| tables.erase_payload(event, now)).await
    }

    async fn erase_partner(&self, partner: &str, limit: u32) -> Result<u64> {
        self.call(|tables| tables.erase_partner(partner, limit)).await
    }

    async fn free_bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        self.hints.is_some().then_some(self)
    }

    async fn close(&self) {}
}
