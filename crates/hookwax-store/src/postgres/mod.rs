//! The store on PostgreSQL, which several nodes can share. Its writes are in `sql/`.

mod args;
mod attempts;
mod calls;
mod cluster;
mod commit;
mod hints;
mod history;
mod import;
mod intake;
mod records;
mod schema;
mod values;
mod work;

use async_trait::async_trait;
use hookwax_core::{DeliveryId, EndpointId, EventSeq, Shard, Time};
use hookwax_net::postgres::{Database, UrlError};

use self::args::args;
use self::calls::Connections;
use self::hints::Hints;
pub use self::import::{ImportError, Imported, import};
use self::values::*;
use crate::*;

/// For all but commits and leases, whose own connections no slow read can use up.
const GENERAL_CONNECTIONS: usize = 6;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Url(#[from] UrlError),
    #[error(
        "the hookwax schema was written by a newer Hookwax (format {0}; this one reads up to {known}) \
         and was left untouched; upgrade, or restore a backup from before the upgrade",
        known = schema::FORMAT
    )]
    Newer(i32),
    #[error("{0}")]
    Unusable(String),
}

pub struct PostgresStore {
    committing: Connections,
    leasing: Connections,
    general: Connections,
    hints: Hints,
    is_new: bool,
}

impl PostgresStore {
    /// Makes the `hookwax` schema if the database has none.
    pub async fn connect(url: &str) -> std::result::Result<PostgresStore, OpenError> {
        let database = Database::from_url(url)?;
        let connections = |size| Connections { pool: database.pool(size), drops_abandoned: false };
        let general = connections(GENERAL_CONNECTIONS);
        let is_new = schema::ensure(&*general.pool.get().await.map_err(schema::failed)?).await?;
        Ok(PostgresStore {
            committing: connections(1),
            leasing: Connections { drops_abandoned: true, ..connections(1) },
            general,
            hints: Hints::start(database).await,
            is_new,
        })
    }

    /// Whether this store made the schema. Of nodes that start together, only one does.
    pub fn is_new(&self) -> bool {
        self.is_new
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn commit(&self, commit: &Commit) -> Result<Committed> {
        commit::commit(&self.committing, commit).await
    }

    async fn due(&self, query: DueQuery) -> Result<DuePage> {
        work::due(&self.general, &query).await
    }

    async fn due_endpoints(&self, shards: &[Shard]) -> Result<Vec<(EndpointId, Time)>> {
        let args = args().each(shards, |shard| i16::from(*shard));
        let rows = self.general.call_for_rows("due_endpoints", args).await?;
        Ok(rows.iter().map(|row| (EndpointId(row.get(0)), Time(row.get(1)))).collect())
    }

    async fn revise(&self, revision: Revision) -> Result<Vec<DeliveryId>> {
        work::revise(&self.general, &revision).await
    }

    async fn add_deliveries(&self, new: Vec<(EventSeq, NewDelivery)>, now: Time) -> Result<u64> {
        let args = (args().one(now.0).each(&new, |(event, _)| event.0))
            .each(&new, |(_, delivery)| delivery.endpoint.0)
            .each(&new, |(_, delivery)| delivery.line.as_deref())
            .each(&new, |(_, delivery)| delivery.fault.as_deref());
        Ok(count(&self.general.call("add_deliveries", args).await?, 0))
    }

    async fn dissolve_lines(&self, endpoint: EndpointId, now: Time, limit: u32) -> Result<u64> {
        let args = args().one(endpoint.0).one(now.0).one(i64::from(limit));
        Ok(count(&self.general.call("dissolve_lines", args).await?, 0))
    }

    async fn config_since(&self, version: u64) -> Result<ConfigChanges> {
        records::config_since(&self.general, version).await
    }

    async fn put_config(&self, update: ConfigUpdate) -> Result<u64> {
        records::put_config(&self.general, &update).await
    }

    async fn event(&self, partner: &str, event_id: &str) -> Result<Option<EventRow>> {
        Ok(self.events(EventQuery::one(partner, event_id)).await?.pop())
    }

    async fn events(&self, query: EventQuery) -> Result<Vec<EventRow>> {
        history::events(&self.general, &query).await
    }

    async fn deliveries(&self, query: DeliveryQuery) -> Result<Vec<DeliveryRow>> {
        history::deliveries(&self.general, &query).await
    }

    async fn delivery(&self, id: DeliveryId) -> Result<Option<DeliveryDetail>> {
        history::delivery(&self.general, id).await
    }

    async fn tallies(&self, endpoint: Option<EndpointId>) -> Result<Vec<Tally>> {
        records::tallies(&self.general, endpoint).await
    }

    async fn oldest_pending(&self, endpoint: Option<EndpointId>) -> Result<Option<Time>> {
        history::oldest_pending(&self.general, endpoint).await
    }

    async fn add_rollups(&self, rollups: Vec<Rollup>) -> Result<()> {
        records::add_rollups(&self.general, &rollups).await
    }

    async fn rollups(&self, endpoint: Option<EndpointId>, since: Time) -> Result<Vec<Rollup>> {
        records::rollups(&self.general, endpoint, since).await
    }

    async fn raise(&self, note: AlertNote) -> Result<()> {
        self.general.call("raise_alerts", notes(args(), vec![&note])).await.map(drop)
    }

    async fn alerts_due(&self, sent_before: Time, limit: u32) -> Result<Vec<AlertRow>> {
        records::alerts_due(&self.general, sent_before, limit).await
    }

    async fn audit(&self, entry: AuditEntry) -> Result<()> {
        self.general.call("add_audit", actions(args(), &[entry])).await.map(drop)
    }

    async fn audit_log(&self, before: Option<i64>, limit: u32) -> Result<Vec<(i64, AuditEntry)>> {
        records::audit_log(&self.general, before, limit).await
    }

    async fn prune(&self, cutoff: Time, after: EventSeq, limit: u32) -> Result<Pruned> {
        let args = args().one(cutoff.0).one(after.0).one(i64::from(limit));
        let row = self.general.call("prune", args).await?;
        let resume_after = row.get::<_, Option<i64>>(1).map(EventSeq);
        Ok(Pruned { deleted: count(&row, 0), resume_after })
    }

    async fn prune_summaries(&self, cutoff: Time) -> Result<()> {
        self.general.call("prune_summaries", args().one(cutoff.0)).await.map(drop)
    }

    async fn erase_payload(&self, event: EventSeq, now: Time) -> Result<Vec<DeliveryId>> {
        let row = self.general.call("erase_payload", args().one(event.0).one(now.0)).await?;
        let discarded = |endpoint| DeliveryId { event, endpoint: EndpointId(endpoint) };
        Ok(row.get::<_, Vec<i64>>(0).into_iter().map(discarded).collect())
    }

    async fn erase_partner(&self, partner: &str, limit: u32) -> Result<u64> {
        let args = args().one(partner).one(i64::from(limit));
        Ok(count(&self.general.call("erase_partner", args).await?, 0))
    }

    async fn free_bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(self)
    }

    async fn close(&self) {
        self.hints.stop();
        for connections in [&self.committing, &self.leasing, &self.general] {
            connections.pool.close();
        }
    }
}
