//! For the stores that have a [`Cluster`].

use std::time::Duration;

use crate::support::*;

pub const LONG: Duration = Duration::from_secs(3600);

pub fn node(id: &str) -> Node {
    Node { id: id.into(), name: format!("host-{id}"), version: "1".into(), started_at: at(0) }
}

pub fn epoch_of(leases: &[Lease], endpoint: EndpointId) -> i64 {
    leases.iter().find(|lease| lease.shard == endpoint.shard()).unwrap().epoch
}

async fn an_expired_lease_is_not_revived_and_goes_on_under_a_higher_epoch(store: &dyn Store) {
    let cluster = store.cluster().unwrap();
    let old = cluster.acquire(&node("a"), 256, Duration::ZERO).await.unwrap();
    assert_eq!(cluster.nodes().await.unwrap(), []);
    let beat = cluster.heartbeat(&node("a"), LONG).await.unwrap();
    assert_eq!((beat.leases, beat.free_shards), (vec![], 256));

    let new = cluster.acquire(&node("b"), 256, LONG).await.unwrap();
    assert!(epoch_of(&new, A) > epoch_of(&old, A));
    cluster.release(&old).await.unwrap();
    assert_eq!(cluster.heartbeat(&node("b"), LONG).await.unwrap().leases, new);
}

async fn released_shards_and_those_of_a_node_that_leaves_are_free_at_once(store: &dyn Store) {
    let cluster = store.cluster().unwrap();
    let leases = cluster.acquire(&node("a"), 256, LONG).await.unwrap();
    cluster.release(&leases[..10]).await.unwrap();
    assert_eq!(cluster.acquire(&node("b"), 256, LONG).await.unwrap().len(), 10);
    cluster.leave(&node("a")).await.unwrap();
    let beat = cluster.heartbeat(&node("b"), LONG).await.unwrap();
    assert_eq!((beat.live_nodes, beat.free_shards), (1, 246));
}

async fn a_former_owners_outcome_is_logged_and_changes_nothing_else(store: &dyn Store) {
    let cluster = store.cluster().unwrap();
    let delivery = pending(store, "e1").await;
    let old = epoch_of(&cluster.acquire(&node("a"), 256, Duration::ZERO).await.unwrap(), A);
    let new = epoch_of(&cluster.acquire(&node("b"), 256, LONG).await.unwrap(), A);

    let raised = vec![note(AlertKind::DeliveryDead, Some(A), "e1")];
    let late = Outcome { epoch: old, alerts: raised, ..outcome(delivery, DEAD) };
    assert!(!record(store, at(1), late).await);
    assert_eq!((tallies(store).await, alerts(store).await), (vec![(A, None, 1)], vec![]));

    assert!(
        record(store, at(2), Outcome { epoch: new, ..outcome(delivery, Next::Delivered) }).await
    );
    let detail = detail(store, delivery).await;
    assert_eq!((detail.row.status, detail.attempts.len()), (Status::Delivered, 2));
}

on_every_store!(shared:
    an_expired_lease_is_not_revived_and_goes_on_under_a_higher_epoch,
    released_shards_and_those_of_a_node_that_leaves_are_free_at_once,
    a_former_owners_outcome_is_logged_and_changes_nothing_else,
);
