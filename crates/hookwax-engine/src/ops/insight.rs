//! How things stand: counts, charts, nodes, the audit log and metrics. None of it scans history.

use std::sync::atomic::Ordering;

use hookwax_core::access::Permission;
use hookwax_core::endpoint::State;
use hookwax_core::{Cause, EndpointId, SHARDS, Time};
use hookwax_store::{AuditEntry, NodeRow};
pub use hookwax_store::{LATENCY_BOUNDS_MS, Rollup};
use prometheus_client::encoding::text;
use prometheus_client::metrics::gauge::ConstGauge;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Caller, Page, Paging};
pub use crate::stats::{ENDPOINT_PERIOD, SERVER_PERIOD};
use crate::stats::{Rollups, merge};
use crate::{Engine, Error, Result};

/// What waits, and what has failed for good.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Backlog {
    pub pending: u64,
    pub dead: u64,
    /// When the oldest event with a pending delivery was accepted.
    pub oldest_pending_at: Option<Time>,
    /// The largest first, and at most 1,000.
    pub groups: Vec<BacklogGroup>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BacklogGroup {
    pub endpoint_id: EndpointId,
    /// Null for the pending deliveries; otherwise the dead letters with this cause.
    pub dead_of: Option<Cause>,
    pub count: u64,
}

const MAX_GROUPS: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Node)]
pub struct NodeView {
    pub id: String,
    pub name: String,
    pub version: String,
    pub started_at: Time,
    pub seen_at: Time,
    /// Of 256.
    pub shards: u32,
    /// It is the one that answered.
    pub this_node: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = AuditEntry)]
pub struct AuditView {
    pub at: Time,
    /// The key's name and id.
    pub actor: String,
    pub action: String,
    pub target: String,
    pub detail: String,
}

impl Engine {
    /// Of one endpoint, or of all that the caller may see.
    pub async fn backlog(&self, caller: &Caller, endpoint: Option<EndpointId>) -> Result<Backlog> {
        self.authorize(caller, Permission::Read).await?;
        let mut backlog = self.backlog_of(self.sources(caller, endpoint)?).await?;
        backlog.groups.truncate(MAX_GROUPS);
        Ok(backlog)
    }

    pub(super) async fn backlog_of(&self, sources: Vec<Option<EndpointId>>) -> Result<Backlog> {
        let mut backlog = Backlog::default();
        for source in sources {
            for tally in self.store.tallies(source).await? {
                *(if tally.dead_of.is_some() {
                    &mut backlog.dead
                } else {
                    &mut backlog.pending
                }) += tally.count;
                backlog.groups.push(BacklogGroup {
                    endpoint_id: tally.endpoint,
                    dead_of: tally.dead_of,
                    count: tally.count,
                });
            }
            let oldest = self.store.oldest_pending(source).await?;
            backlog.oldest_pending_at = backlog.oldest_pending_at.into_iter().chain(oldest).min();
        }
        backlog.groups.sort_unstable_by_key(|group| {
            (std::cmp::Reverse(group.count), group.endpoint_id, group.dead_of)
        });
        Ok(backlog)
    }

    /// Oldest first, without the periods in which nothing happened. The whole server's are
    /// [`SERVER_PERIOD`] long; an endpoint's or a partner's are [`ENDPOINT_PERIOD`] long and count
    /// no `accepted`.
    pub async fn activity(
        &self,
        caller: &Caller,
        endpoint: Option<EndpointId>,
        since: Time,
    ) -> Result<Vec<Rollup>> {
        self.authorize(caller, Permission::Read).await?;
        let mut sums = Rollups::new();
        for source in self.sources(caller, endpoint)? {
            let mut rollups = self.store.rollups(source, since).await?;
            let unwritten = self.stats.unwritten();
            rollups.extend(
                unwritten
                    .range((source, since)..=(source, Time(i64::MAX)))
                    .map(|(_, it)| it.clone()),
            );
            rollups.into_iter().for_each(|rollup| merge(&mut sums, &Rollup { endpoint, ..rollup }));
        }
        Ok(sums.into_values().collect())
    }

    /// The endpoints to add up, where `None` stands for the whole server.
    pub(super) fn sources(
        &self,
        caller: &Caller,
        endpoint: Option<EndpointId>,
    ) -> Result<Vec<Option<EndpointId>>> {
        let registry = self.config.read();
        Ok(match (endpoint, &caller.partner) {
            (Some(id), _) => vec![Some(caller.endpoint(&registry, id)?.id)],
            (None, Some(partner)) => {
                registry.of_partner(partner).iter().map(|entry| Some(entry.id)).collect()
            }
            (None, None) => vec![None],
        })
    }

    pub async fn nodes(&self, caller: &Caller, paging: &Paging) -> Result<Page<NodeView>> {
        self.authorize(caller, Permission::ReadServer).await?;
        let mut rows = match self.store.cluster() {
            Some(cluster) => cluster.nodes().await?,
            None => vec![NodeRow {
                node: self.node.clone(),
                seen_at: self.now(),
                shards: SHARDS as u32,
            }],
        };
        let view = |NodeRow { node, seen_at, shards }| NodeView {
            this_node: node.id == self.node.id,
            id: node.id,
            name: node.name,
            version: node.version,
            started_at: node.started_at,
            seen_at,
            shards,
        };
        rows.sort_by(|a, b| a.node.id.cmp(&b.node.id));
        rows.retain(|row| Some(&row.node.id) > paging.after.as_ref());
        Ok(paging.page(rows, |row| row.node.id.clone(), view)?)
    }

    /// Newest first.
    pub async fn audit_log(&self, caller: &Caller, paging: &Paging) -> Result<Page<AuditView>> {
        self.authorize(caller, Permission::ReadServer).await?;
        let rows = self.store.audit_log(paging.cursor()?, paging.fetch()?).await?;
        let view = |(_, AuditEntry { at, actor, action, target, detail })| AuditView {
            at,
            actor,
            action,
            target,
            detail,
        };
        Ok(paging.page(rows, |&(place, _)| place, view)?)
    }

    /// Whether events can be accepted now.
    pub async fn ready(&self) -> Result<()> {
        if self.stopping.is_cancelled() {
            return Err(Error::Unavailable("the server is stopping".into()));
        }
        self.admission.check_disk()?;
        Ok(self.refresh_config().await?)
    }

    /// In the OpenMetrics text format. Counters are this node's, and the backlog the database's.
    pub async fn metrics(&self, caller: &Caller) -> Result<String> {
        caller.require(Permission::Metrics)?;
        // While the database is down, this node's own counters are what tells of it.
        let backlog = self.backlog_of(vec![None]).await.ok();
        let (mut failing, mut disabled) = (0u32, 0u32);
        for entry in self.config.read().endpoints.values() {
            failing += u32::from(entry.state == State::Active && entry.failing_since.is_some());
            disabled += u32::from(entry.state == State::Disabled);
        }
        let mut gauges = prometheus_client::registry::Registry::with_prefix("hookwax");
        let mut gauge = |name: &str, help: &str, value: f64| {
            gauges.register(name, help, ConstGauge::new(value))
        };
        gauge("database_up", "Whether the database answered this scrape", backlog.is_some().into());
        gauge(
            "disk_low",
            "Whether publishers are refused for lack of disk",
            self.admission.disk_low.load(Ordering::Relaxed).into(),
        );
        gauge("endpoints_failing", "Endpoints whose breaker is open", failing.into());
        gauge("endpoints_disabled", "Endpoints that the server has disabled", disabled.into());
        gauge(
            "shards_owned",
            "Shards that this node sends for, of 256",
            self.leases.owned().len() as f64,
        );
        if let Some(backlog) = backlog {
            let age = backlog
                .oldest_pending_at
                .map(|oldest| self.now().since(oldest))
                .unwrap_or_default();
            gauge("backlog", "Pending deliveries", backlog.pending as f64);
            gauge("dead_letters", "Dead letters", backlog.dead as f64);
            gauge(
                "oldest_pending_age_seconds",
                "Age of the oldest pending delivery",
                age.as_secs_f64(),
            );
        }
        let mut output = String::new();
        text::encode_registry(&mut output, &self.stats.registry)
            .and_then(|()| text::encode(&mut output, &gauges))
            .expect("writing to a string cannot fail");
        Ok(output)
    }
}
