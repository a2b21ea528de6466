//! Hands each call of the [`Store`] trait to the thread that serves it.

use async_trait::async_trait;
use hookwax_core::{DeliveryId, EndpointId, EventSeq, Shard, Time};

use super::sql::Sql;
use super::{SqliteStore, config, summaries};
use crate::*;

#[async_trait]
impl Store for SqliteStore {
    async fn commit(&self, commit: &Commit) -> Result<Committed> {
        let commit = commit.clone();
        self.write(move |write| write.commit(&commit)).await
    }

    async fn due(&self, query: DueQuery) -> Result<DuePage> {
        self.threads.lanes.run(move |reader| Ok(reader.due(&query)?)).await
    }

    async fn due_endpoints(&self, shards: &[Shard]) -> Result<Vec<(EndpointId, Time)>> {
        let shards = shards.to_vec();
        self.threads.lanes.run(move |reader| Ok(reader.due_endpoints(&shards)?)).await
    }

    async fn revise(&self, revision: Revision) -> Result<Vec<DeliveryId>> {
        self.write(move |write| write.revise(&revision)).await
    }

    async fn add_deliveries(&self, new: Vec<(EventSeq, NewDelivery)>, now: Time) -> Result<u64> {
        self.write(move |write| write.add_deliveries(&new, now)).await
    }

    async fn dissolve_lines(&self, endpoint: EndpointId, now: Time, limit: u32) -> Result<u64> {
        self.write(move |write| write.dissolve_lines(endpoint, now, limit)).await
    }

    async fn config_since(&self, version: u64) -> Result<ConfigChanges> {
        self.threads.lanes.run(move |reader| Ok(config::since(&reader.db, version)?)).await
    }

    async fn put_config(&self, update: ConfigUpdate) -> Result<u64> {
        self.write(move |write| config::put(write.db, &update)).await
    }

    async fn event(&self, partner: &str, event_id: &str) -> Result<Option<EventRow>> {
        Ok(self.events(EventQuery::one(partner, event_id)).await?.pop())
    }

    async fn events(&self, query: EventQuery) -> Result<Vec<EventRow>> {
        self.threads.lists.run(move |reader| Ok(reader.events(&query)?)).await
    }

    async fn deliveries(&self, query: DeliveryQuery) -> Result<Vec<DeliveryRow>> {
        self.threads.lists.run(move |reader| Ok(reader.deliveries(&query)?)).await
    }

    async fn delivery(&self, id: DeliveryId) -> Result<Option<DeliveryDetail>> {
        self.threads.lists.run(move |reader| Ok(reader.delivery(id)?)).await
    }

    async fn tallies(&self, endpoint: Option<EndpointId>) -> Result<Vec<Tally>> {
        self.threads.lists.run(move |reader| Ok(summaries::tallies(&reader.db, endpoint)?)).await
    }

    async fn oldest_pending(&self, endpoint: Option<EndpointId>) -> Result<Option<Time>> {
        self.threads.lists.run(move |reader| Ok(reader.oldest_pending(endpoint)?)).await
    }

    async fn add_rollups(&self, rollups: Vec<Rollup>) -> Result<()> {
        self.write(move |write| {
            rollups.iter().try_for_each(|it| summaries::add_rollup(write.db, it))
        })
        .await
    }

    async fn rollups(&self, endpoint: Option<EndpointId>, since: Time) -> Result<Vec<Rollup>> {
        self.threads.lists.run(move |it| Ok(summaries::rollups(&it.db, endpoint, since)?)).await
    }

    async fn raise(&self, note: AlertNote) -> Result<()> {
        self.write(move |write| summaries::raise(write.db, &note)).await
    }

    async fn alerts_due(&self, sent_before: Time, limit: u32) -> Result<Vec<AlertRow>> {
        self.threads
            .lanes
            .run(move |it| Ok(summaries::alerts_due(&it.db, sent_before, limit)?))
            .await
    }

    async fn audit(&self, entry: AuditEntry) -> Result<()> {
        self.write(move |write| config::audit(write.db, &entry)).await
    }

    async fn audit_log(&self, before: Option<i64>, limit: u32) -> Result<Vec<(i64, AuditEntry)>> {
        self.threads.lists.run(move |it| Ok(config::audit_log(&it.db, before, limit)?)).await
    }

    async fn prune(&self, cutoff: Time, after: EventSeq, limit: u32) -> Result<Pruned> {
        self.write(move |write| write.prune(cutoff, after, limit)).await
    }

    async fn prune_summaries(&self, cutoff: Time) -> Result<()> {
        self.write(move |write| summaries::prune(write.db, cutoff)).await
    }

    async fn erase_payload(&self, event: EventSeq, now: Time) -> Result<Vec<DeliveryId>> {
        let discarded = self.write(move |write| write.erase_payload(event, now)).await?;
        self.wipe().await?;
        Ok(discarded)
    }

    async fn erase_partner(&self, partner: &str, limit: u32) -> Result<u64> {
        let query = EventQuery { partner: Some(partner.into()), limit, ..EventQuery::default() };
        let events = self.events(query).await?;
        let erased = events.len() as u64;
        self.write(move |write| write.erase_events(&events)).await?;
        // Once is enough, after the call that finds no more.
        if erased < limit.into() {
            self.wipe().await?;
        }
        Ok(erased)
    }

    async fn free_bytes(&self) -> Result<Option<u64>> {
        let path = self.path.clone();
        let measure = move |reader: &mut super::Reader| {
            let sql =
                "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
            let inside = reader.db.number(sql, [])? as u64;
            Ok(rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail * disk.f_frsize + inside))
        };
        self.threads.lanes.run(measure).await
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        None
    }

    async fn close(&self) {
        let threads = self.threads.clone();
        let _ = tokio::task::spawn_blocking(move || threads.stop()).await;
    }
}
