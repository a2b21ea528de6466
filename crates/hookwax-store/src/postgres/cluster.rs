//! Leases, hints and the outbox.

use std::time::Duration;

use async_trait::async_trait;
use hookwax_core::alert::AlertKind;
use hookwax_core::{Shard, Time};
use tokio::sync::broadcast;
use tokio_postgres::Row;

use super::args::{Args, args};
use super::{PostgresStore, bytes, count, size};
use crate::{Cluster, Heartbeat, Hint, Lease, Node, NodeRow, OutboxRow, Result};

#[async_trait]
impl Cluster for PostgresStore {
    async fn heartbeat(&self, node: &Node, ttl: Duration) -> Result<Heartbeat> {
        let row = self.leasing.call("heartbeat", check_in(node, ttl)).await?;
        Ok(Heartbeat {
            leases: leases(&row),
            live_nodes: count(&row, 2) as usize,
            free_shards: count(&row, 3) as usize,
            config_version: count(&row, 4),
        })
    }

    async fn acquire(&self, node: &Node, count: usize, ttl: Duration) -> Result<Vec<Lease>> {
        Ok(leases(&self.leasing.call("acquire", check_in(node, ttl).one(size(count))).await?))
    }

    async fn release(&self, leases: &[Lease]) -> Result<()> {
        let args = args().each(leases, |l| i16::from(l.shard)).each(leases, |l| l.epoch);
        self.leasing.call("release", args).await.map(drop)
    }

    async fn leave(&self, node: &Node) -> Result<()> {
        self.leasing.call("leave", args().one(&*node.id)).await.map(drop)
    }

    async fn nodes(&self) -> Result<Vec<NodeRow>> {
        let sql = "SELECT id, name, version, started_at,
                (extract(epoch FROM seen_at) * 1000)::bigint,
                (SELECT count(*) FROM leases WHERE node = id)
            FROM nodes WHERE expires_at > clock_timestamp() ORDER BY started_at, id";
        let node = |row: &Row| NodeRow {
            node: Node {
                id: row.get(0),
                name: row.get(1),
                version: row.get(2),
                started_at: Time(row.get(3)),
            },
            seen_at: Time(row.get(4)),
            shards: count(row, 5) as u32,
        };
        Ok(self.general.read(sql, args()).await?.iter().map(node).collect())
    }

    async fn hint(&self, hints: Vec<Hint>) -> Result<()> {
        self.hints.send(&self.general, &hints).await
    }

    fn hints(&self) -> broadcast::Receiver<Hint> {
        self.hints.subscribe()
    }

    async fn outbox(&self, limit: u32, max_bytes: usize) -> Result<Vec<OutboxRow>> {
        let args = args().one(i64::from(limit)).one(size(max_bytes));
        let rows = self.general.call_for_rows("waiting_outbox", args).await?;
        Ok(rows.iter().map(outbox_row).collect())
    }

    async fn settle_outbox(&self, done: &[i64], refused: &[(i64, String)]) -> Result<()> {
        let args = (args().each(done, |id| *id))
            .each(refused, |(id, _)| *id)
            .each(refused, |(_, reason)| reason.as_str())
            .one(AlertKind::OutboxRefused.code());
        self.general.call("settle_outbox", args).await.map(drop)
    }

    async fn refused_outbox(&self, before: Option<i64>, limit: u32) -> Result<Vec<OutboxRow>> {
        let sql = "SELECT * FROM outbox WHERE refusal IS NOT NULL AND id < $1
            ORDER BY id DESC LIMIT $2";
        let args = args().one(before.unwrap_or(i64::MAX)).one(i64::from(limit));
        Ok(self.general.read(sql, args).await?.iter().map(outbox_row).collect())
    }

    async fn retry_outbox(&self, id: i64) -> Result<bool> {
        Ok(self.general.call("retry_outbox", args().one(id)).await?.get(0))
    }
}

fn check_in(node: &Node, ttl: Duration) -> Args<'_> {
    let args = args().one(&*node.id).one(&*node.name).one(&*node.version);
    args.one(node.started_at.0).one(ttl.as_millis() as i64)
}

fn leases(row: &Row) -> Vec<Lease> {
    let (shards, epochs): (Vec<i16>, Vec<i64>) = (row.get(0), row.get(1));
    let lease = |(shard, epoch)| Lease { shard: shard as Shard, epoch };
    shards.into_iter().zip(epochs).map(lease).collect()
}

fn outbox_row(row: &Row) -> OutboxRow {
    OutboxRow {
        id: row.get("id"),
        created_at: Time(row.get("created_at")),
        event_id: row.get("event_id"),
        event_type: row.get("event_type"),
        occurred_at: row.get("occurred_at"),
        partner: row.get("partner"),
        ordering_key: row.get("ordering_key"),
        data: bytes(row, "data").unwrap_or_default(),
        refusal: row.get("refusal"),
    }
}
