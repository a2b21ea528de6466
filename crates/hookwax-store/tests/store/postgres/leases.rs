//! Leases, fencing and hints.

use std::collections::HashSet;
use std::sync::mpsc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::*;
use crate::suite::leases::*;
use crate::support::*;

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
