//! Leases, hints and the outbox.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use hookwax_core::alert::AlertKind;
use hookwax_core::{SHARDS, Shard};
use tokio::sync::broadcast;
use tokio::time::Instant;

use super::{MemoryStore, Tables};
use crate::*;

#[derive(Clone, Default)]
pub struct State {
    members: BTreeMap<String, Member>,
    /// Of the shards that were ever leased.
    epochs: BTreeMap<Shard, i64>,
    listeners: Vec<broadcast::Sender<Hint>>,
    outbox: BTreeMap<i64, OutboxRow>,
}

#[derive(Clone)]
struct Member {
    node: Node,
    first_seen: Instant,
    last_seen: Instant,
    expires: Instant,
    leases: Vec<Lease>,
}

impl State {
    pub fn listen(&mut self) -> broadcast::Sender<Hint> {
        let listener = broadcast::Sender::new(256);
        self.listeners.push(listener.clone());
        listener
    }

    fn check_in(&mut self, node: &Node, ttl: Duration) -> &mut Member {
        let now = Instant::now();
        self.members.retain(|_, member| member.expires > now);
        let member = self.members.entry(node.id.clone()).or_insert_with(|| Member {
            node: node.clone(),
            first_seen: now,
            last_seen: now,
            expires: now,
            leases: Vec::new(),
        });
        (member.last_seen, member.expires) = (now, now + ttl);
        member
    }

    fn acquire(&mut self, node: &Node, count: usize, ttl: Duration) -> Vec<Lease> {
        self.check_in(node, ttl);
        let mut free = [true; SHARDS];
        for lease in self.members.values().flat_map(|member| &member.leases) {
            free[usize::from(lease.shard)] = false;
        }
        let shards = (0..=Shard::MAX).filter(|&shard| free[usize::from(shard)]).take(count);
        let leases = Vec::from_iter(shards.map(|shard| {
            let epoch = *self.epochs.entry(shard).and_modify(|epoch| *epoch += 1).or_insert(1);
            Lease { shard, epoch }
        }));
        self.members.entry(node.id.clone()).and_modify(|member| member.leases.extend(&leases));
        leases
    }
}

impl Tables {
    /// 0 until the shard is first leased.
    pub fn epoch(&self, shard: Shard) -> i64 {
        self.cluster.epochs.get(&shard).copied().unwrap_or(0)
    }

    /// The node whose lease on the shard has not expired.
    pub fn owner(&self, shard: Shard) -> Option<&Node> {
        let mut alive = self.cluster.members.values().filter(|it| it.expires > Instant::now());
        alive.find(|it| it.leases.iter().any(|lease| lease.shard == shard)).map(|it| &it.node)
    }

    pub fn outbox_is_empty(&self) -> bool {
        self.cluster.outbox.is_empty()
    }

    /// As an application's own transaction would. The caller chooses a new `id`.
    pub fn publish(&mut self, row: OutboxRow) {
        self.cluster.outbox.insert(row.id, row);
    }
}

#[async_trait]
impl Cluster for MemoryStore {
    async fn heartbeat(&self, node: &Node, ttl: Duration) -> Result<Heartbeat> {
        self.call(|Tables { cluster, records, .. }| {
            let leases = cluster.check_in(node, ttl).leases.clone();
            let leased: usize = cluster.members.values().map(|member| member.leases.len()).sum();
            let (live_nodes, free_shards) = (cluster.members.len(), SHARDS - leased);
            Heartbeat { leases, live_nodes, free_shards, config_version: records.version }
        })
        .await
    }

    async fn acquire(&self, node: &Node, count: usize, ttl: Duration) -> Result<Vec<Lease>> {
        self.call(|tables| tables.cluster.acquire(node, count, ttl)).await
    }

    async fn release(&self, leases: &[Lease]) -> Result<()> {
        self.call(|tables| {
            for member in tables.cluster.members.values_mut() {
                member.leases.retain(|lease| !leases.contains(lease));
            }
        })
        .await
    }

    async fn leave(&self, node: &Node) -> Result<()> {
        self.call(|tables| drop(tables.cluster.members.remove(&node.id))).await
    }

    async fn nodes(&self) -> Result<Vec<NodeRow>> {
        let row = |it: &Member| NodeRow {
            node: it.node.clone(),
            seen_at: it.node.started_at + (it.last_seen - it.first_seen),
            shards: it.leases.len() as u32,
        };
        let alive = |member: &&Member| member.expires > Instant::now();
        self.call(|tables| tables.cluster.members.values().filter(alive).map(row).collect()).await
    }

    async fn hint(&self, hints: Vec<Hint>) -> Result<()> {
        let own = |it: &broadcast::Sender<Hint>| self.hints.iter().any(|own| own.same_channel(it));
        self.call(|tables| {
            for listener in tables.cluster.listeners.iter().filter(|listener| !own(listener)) {
                for &hint in hints.iter().filter(|_| self.link.carries_hint()) {
                    let _ = listener.send(hint);
                }
            }
        })
        .await
    }

    fn hints(&self) -> broadcast::Receiver<Hint> {
        self.hints.as_ref().expect("only a shared store gives out its cluster").subscribe()
    }

    async fn outbox(&self, limit: u32, max_bytes: usize) -> Result<Vec<OutboxRow>> {
        self.call(|tables| {
            let waiting = tables.cluster.outbox.values().filter(|row| row.refusal.is_none());
            let mut bytes = 0;
            let fitting = waiting.enumerate().take_while(|(place, row)| {
                bytes += row.data.len();
                *place == 0 || bytes <= max_bytes
            });
            fitting.take(limit as usize).map(|(_, row)| row.clone()).collect()
        })
        .await
    }

    async fn settle_outbox(&self, done: &[i64], refused: &[(i64, String)]) -> Result<()> {
        self.call(|Tables { cluster, records, .. }| {
            cluster.outbox.retain(|id, _| !done.contains(id));
            for (id, reason) in refused {
                let Some(row) = cluster.outbox.get_mut(id) else { continue };
                if row.refusal.replace(reason.clone()).is_none() {
                    let (kind, example) = (AlertKind::OutboxRefused, Some(id.to_string()));
                    records.raise(&AlertNote { kind, endpoint: None, example });
                }
            }
        })
        .await
    }

    async fn refused_outbox(&self, before: Option<i64>, limit: u32) -> Result<Vec<OutboxRow>> {
        self.call(|tables| {
            let rows = tables.cluster.outbox.range(..before.unwrap_or(i64::MAX)).map(|it| it.1);
            rows.rev().filter(|row| row.refusal.is_some()).take(limit as usize).cloned().collect()
        })
        .await
    }

    async fn retry_outbox(&self, id: i64) -> Result<bool> {
        self.call(|it| {
            it.cluster.outbox.get_mut(&id).is_some_and(|row| row.refusal.take().is_some())
        })
        .await
    }
}
