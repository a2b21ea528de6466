//! Leases, fencing and hints.

use std::collections::HashSet;
use std::sync::mpsc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::*;
use crate::support::*;

const LONG: Duration = Duration::from_secs(3600);

fn node(id: &str) -> Node {
    Node { id: id.into(), name: format!("host-{id}"), version: "1".into(), started_at: at(0) }
}

fn epoch_of(leases: &[Lease], endpoint: EndpointId) -> i64 {
    leases.iter().find(|lease| lease.shard == endpoint.shard()).unwrap().epoch
}

#[tokio::test]
async fn nodes_that_acquire_at_once_never_share_a_shard() {
    let (first, place) = fresh().await;
    let (second, a, b) = (place.store().await, node("a"), node("b"));
    let (mine, theirs) = tokio::join!(first.acquire(&a, 200, LONG), second.acquire(&b, 200, LONG));
    let (mine, theirs) = (mine.unwrap(), theirs.unwrap());
    let shards: HashSet<_> = mine.iter().chain(&theirs).map(|lease| lease.shard).collect();
    assert_eq!((shards.len(), mine.len() + theirs.len()), (256, 256));

    let beat = first.heartbeat(&a, LONG).await.unwrap();
    assert_eq!((&beat.leases, beat.live_nodes, beat.free_shards), (&mine, 2, 0));
    let listed = second.nodes().await.unwrap().into_iter().map(|row| (row.node, row.shards));
    assert_eq!(listed.collect::<Vec<_>>(), [(a, mine.len() as u32), (b, theirs.len() as u32)]);
}

#[tokio::test]
async fn an_expired_lease_is_not_revived_and_goes_on_under_a_higher_epoch() {
    let (store, _place) = fresh().await;
    let old = store.acquire(&node("a"), 256, Duration::ZERO).await.unwrap();
    assert_eq!(store.nodes().await.unwrap(), []);
    let beat = store.heartbeat(&node("a"), LONG).await.unwrap();
    assert_eq!((beat.leases, beat.free_shards), (vec![], 256));

    let new = store.acquire(&node("b"), 256, LONG).await.unwrap();
    assert!(epoch_of(&new, A) > epoch_of(&old, A));
    store.release(&old).await.unwrap();
    assert_eq!(store.heartbeat(&node("b"), LONG).await.unwrap().leases, new);
}

#[tokio::test]
async fn released_shards_and_those_of_a_node_that_leaves_are_free_at_once() {
    let (store, _place) = fresh().await;
    let leases = store.acquire(&node("a"), 256, LONG).await.unwrap();
    store.release(&leases[..10]).await.unwrap();
    assert_eq!(store.acquire(&node("b"), 256, LONG).await.unwrap().len(), 10);
    store.leave(&node("a")).await.unwrap();
    let beat = store.heartbeat(&node("b"), LONG).await.unwrap();
    assert_eq!((beat.live_nodes, beat.free_shards), (1, 246));
}

#[tokio::test]
async fn a_former_owners_outcome_is_logged_and_changes_nothing_else() {
    let (store, _place) = fresh().await;
    let delivery = pending(&store, "e1").await;
    let old = epoch_of(&store.acquire(&node("a"), 256, Duration::ZERO).await.unwrap(), A);
    let new = epoch_of(&store.acquire(&node("b"), 256, LONG).await.unwrap(), A);

    let raised = vec![note(AlertKind::DeliveryDead, Some(A), "e1")];
    let late = Outcome { epoch: old, alerts: raised, ..outcome(delivery, DEAD) };
    assert!(!record(&store, at(1), late).await);
    assert_eq!((tallies(&store).await, alerts(&store).await), (vec![(A, None, 1)], vec![]));

    assert!(
        record(&store, at(2), Outcome { epoch: new, ..outcome(delivery, Next::Delivered) }).await
    );
    let detail = detail(&store, delivery).await;
    assert_eq!((detail.row.status, detail.attempts.len()), (Status::Delivered, 2));
}

#[tokio::test]
async fn a_node_that_freezes_in_the_middle_of_a_commit_blocks_nobody() {
    let (store, place) = fresh().await;
    let barrier = place.session().await;
    barrier.batch_execute("BEGIN; LOCK hookwax.tallies").await.unwrap();
    let ((freeze, frozen), (_thaw, thawed)) = (oneshot::channel(), mpsc::channel::<()>());
    let url = place.url.clone();
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let store = PostgresStore::connect(&url).await.unwrap();
            // Blocking its only thread stops all of the node's connections.
            let stop = async { frozen.await.map(|()| thawed.recv()) };
            tokio::select! { _ = pending(&store, "frozen") => {}, _ = stop => {} }
        });
    });
    place.until_connections(1, "wait_event_type = 'Lock'").await;
    freeze.send(()).unwrap();
    barrier.batch_execute("COMMIT").await.unwrap();

    assert_eq!(store.acquire(&node("b"), 256, LONG).await.unwrap().len(), 256);
    pending(&store, "alive").await;
    assert_eq!(sendable(&store).await, ["frozen", "alive"]);
}

#[tokio::test]
async fn a_write_whose_end_never_arrives_is_ended_by_a_heartbeat() {
    let (store, place) = fresh().await;
    let lost = place.session().await;
    lost.batch_execute("BEGIN; SELECT hookwax.dissolve_lines(1, 0, 1)").await.unwrap();
    let beat = async {
        loop {
            store.heartbeat(&node("a"), LONG).await.unwrap();
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::select! { _ = pending(&store, "e1") => {}, () = beat => {} }
    assert!(lost.batch_execute("COMMIT").await.is_err());
}

#[tokio::test]
async fn hints_reach_the_other_nodes_only() {
    let (first, place) = fresh().await;
    let second = place.store().await;
    let (mut own, mut heard) = (first.hints(), second.hints());
    let mut sent: Vec<_> = (0..1000).map(|n| Hint::Work(EndpointId(A.0 + n))).collect();
    sent.extend([Hint::Revised(B), Hint::Config]);
    first.hint(sent.clone()).await.unwrap();
    for hint in sent {
        assert_eq!(patiently(heard.recv()).await, Ok(hint));
    }
    second.hint(vec![Hint::Leases]).await.unwrap();
    assert_eq!(patiently(own.recv()).await, Ok(Hint::Leases));
}
