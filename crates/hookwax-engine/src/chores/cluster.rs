//! Keeps this node's leases, shares the shards with the other nodes, and passes hints.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hookwax_core::Shard;
use hookwax_core::shares::{Rebalance, rebalance};
use hookwax_store::{self as store, Cluster, Hint, Lease};
use tokio::sync::{broadcast, mpsc};
use tokio::time::{Instant, timeout};

use crate::Engine;
use crate::lanes::Message;

const HEARTBEAT: Duration = Duration::from_secs(1);
/// On the database's clock. With one heartbeat, this is how long a dead node's work waits.
const LEASE: Duration = Duration::from_secs(6);
/// On this node's clock, from before it asked: it stops sending before anyone else can start.
const SENDING_ALLOWED: Duration = Duration::from_secs(5);
/// A shard on its way out waits this long for its attempts in flight.
const HANDOVER: Duration = Duration::from_secs(5);
const HANDOVER_POLL: Duration = Duration::from_millis(50);

/// The shards that this node has stopped sending for and will free, with the time by which.
pub(crate) type Leaving = BTreeMap<Shard, Instant>;

/// Runs until the engine is stopping and every shard is handed over.
pub(crate) async fn keep_leases(engine: Engine) {
    let Some(cluster) = engine.store.cluster() else { return };
    let mut leaving = Leaving::new();
    loop {
        let stopping = engine.stopping.is_cancelled();
        // A call that hangs must not keep the next from being made.
        match timeout(LEASE, beat(&engine, cluster, &mut leaving, stopping)).await {
            Ok(Ok(())) if stopping && leaving.is_empty() => break,
            Ok(Ok(())) => {}
            _ if stopping => break,
            Ok(Err(error)) => tracing::error!(%error, "cannot renew this node's leases"),
            Err(_) => tracing::error!("renewing this node's leases timed out"),
        }
        let pause = if leaving.is_empty() { HEARTBEAT } else { HANDOVER_POLL };
        timeout(pause, engine.leases_changed.notified()).await.ok();
    }
    engine.leases.set(&[], Instant::now());
    engine.lanes.ownership_changed();
    // If this fails, the leases run out.
    if let Ok(Ok(())) = timeout(HEARTBEAT, cluster.leave(&engine.node)).await {
        timeout(HEARTBEAT, cluster.hint(vec![Hint::Leases])).await.ok();
    }
}

pub(crate) async fn beat(
    engine: &Engine,
    cluster: &dyn Cluster,
    leaving: &mut Leaving,
    stopping: bool,
) -> store::Result<()> {
    let asked_at = Instant::now();
    let heartbeat = cluster.heartbeat(&engine.node, LEASE).await?;
    leaving.retain(|shard, _| heartbeat.leases.iter().any(|lease| lease.shard == *shard));
    let (mut outgoing, mut kept): (Vec<Lease>, Vec<Lease>) =
        heartbeat.leases.into_iter().partition(|lease| leaving.contains_key(&lease.shard));
    let plan = match stopping {
        true => Rebalance::Release(kept.len()),
        false => rebalance(kept.len(), heartbeat.live_nodes, heartbeat.free_shards),
    };
    match plan {
        Rebalance::Keep => {}
        Rebalance::Acquire(count) => {
            kept.extend(cluster.acquire(&engine.node, count, LEASE).await?)
        }
        Rebalance::Release(count) => {
            let surplus = kept.split_off(kept.len() - count);
            leaving.extend(surplus.iter().map(|lease| (lease.shard, asked_at + HANDOVER)));
            outgoing.extend(surplus);
        }
    }
    if heartbeat.config_version != engine.config.read().version {
        engine.refresh_config().await?;
    }
    if engine.leases.set(&kept, asked_at + SENDING_ALLOWED) {
        tracing::info!(
            shards = kept.len(),
            nodes = heartbeat.live_nodes,
            "this node's share changed"
        );
        engine.lanes.ownership_changed();
        let engine_of_task = engine.clone();
        engine.spawn(async move { engine_of_task.poll().await });
    }
    let busy = if outgoing.is_empty() { BTreeSet::new() } else { engine.lanes.busy_shards() };
    outgoing
        .retain(|lease| !busy.contains(&lease.shard) || leaving[&lease.shard] <= Instant::now());
    if !outgoing.is_empty() {
        cluster.release(&outgoing).await?;
        leaving.retain(|shard, _| outgoing.iter().all(|lease| lease.shard != *shard));
        engine.hint(Hint::Leases);
    }
    Ok(())
}

/// Sends the hints that have gathered, each once.
pub(crate) async fn send_hints(engine: Engine, mut hints: mpsc::UnboundedReceiver<Hint>) {
    let Some(cluster) = engine.store.cluster() else { return };
    let mut gathered = Vec::new();
    while hints.recv_many(&mut gathered, usize::MAX).await > 0 {
        let distinct: BTreeSet<_> = gathered.drain(..).collect();
        if let Err(error) = cluster.hint(distinct.into_iter().collect()).await {
            tracing::debug!(%error, "hints were lost; polling will find the work");
        }
    }
}

pub(crate) async fn take_hints(engine: Engine, mut hints: broadcast::Receiver<Hint>) {
    loop {
        match hints.recv().await {
            Ok(Hint::Work(id)) => {
                if engine.config.endpoint(id).is_none() {
                    engine.refresh_config().await.ok();
                }
                engine.tell_own_lane(id, Message::Due(engine.now()));
            }
            Ok(Hint::Revised(id)) => engine.tell_own_lane(id, Message::Revised),
            Ok(Hint::Config) => drop(engine.refresh_config().await),
            Ok(Hint::Leases) => engine.leases_changed.notify_one(),
            Err(broadcast::error::RecvError::Lagged(_)) => {}
            Err(broadcast::error::RecvError::Closed) => return,
        }
    }
}
