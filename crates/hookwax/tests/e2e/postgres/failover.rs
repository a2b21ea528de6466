//! Three real nodes under load, while nodes and the database fail. `--no-capture` shows the
//! duplicates and the time to recover.

use super::instance::Instance;
use super::load::Load;
use super::*;

async fn loaded(first: Server, settings: Value) -> ([Server; 3], Load) {
    let nodes = three_nodes(first).await;
    let load = Load::start(&nodes, settings).await;
    load.keeps_flowing("with three nodes").await;
    (nodes, load)
}

#[tokio::test]
async fn nothing_is_lost_when_a_node_is_killed() {
    let (mut nodes, load) = loaded(Server::start(Backend::Postgres).await, json!({})).await;
    nodes[0].kill();
    load.keeps_flowing("after SIGKILL").await;
    balanced(&nodes[1], 2).await;
    load.finish(&nodes[1]).await;
}

#[tokio::test]
async fn a_frozen_node_is_replaced_and_rejoins_when_it_wakes() {
    let (mut nodes, load) = loaded(Server::start(Backend::Postgres).await, json!({})).await;
    nodes[0].process().signal(Signal::STOP);
    load.keeps_flowing("after SIGSTOP").await;
    balanced(&nodes[1], 2).await;
    nodes[0].process().signal(Signal::CONT);
    balanced(&nodes[1], 3).await;
    load.keeps_flowing("after SIGCONT").await;
    load.finish(&nodes[0]).await;
}

#[tokio::test]
async fn nothing_is_lost_in_a_rolling_restart() {
    let (mut nodes, load) = loaded(Server::start(Backend::Postgres).await, json!({})).await;
    for node in &mut nodes {
        node.stop().await.ok();
        node.restart().await;
        balanced(node, 3).await;
    }
    load.keeps_flowing("in a rolling restart").await;
    load.finish(&nodes[0]).await;
}

#[tokio::test]
async fn nothing_is_lost_when_postgresql_crashes() {
    let mut instance = Instance::start(None).await;
    // Hookwax must overrule this, or the crash would take the last accepted events with it.
    let url = instance.url() + "?options=-c%20synchronous_commit%3Doff";
    let (nodes, load) = loaded(start_on(&url).await, json!({})).await;
    instance.crash();
    let event = json!({"event_type": "nobody.wants", "data": 1});
    assert!(!nodes[0].post("/v1/events", event).await.header("retry-after").is_empty());
    instance.restart().await;
    load.keeps_flowing("after PostgreSQL crashed").await;
    balanced(&nodes[0], 3).await;
    load.finish(&nodes[0]).await;
}

#[tokio::test]
async fn order_holds_across_a_failover() {
    let first = Server::start(Backend::Postgres).await;
    let (mut nodes, load) = loaded(first, json!({"ordered": true})).await;
    nodes[0].kill();
    nodes[1].process().signal(Signal::STOP);
    balanced(&nodes[2], 1).await;
    nodes[1].process().signal(Signal::CONT);
    load.keeps_flowing("in order, after SIGKILL and SIGSTOP").await;
    for numbers in load.finish(&nodes[2]).await {
        assert!(numbers.is_sorted(), "{numbers:?}");
    }
}
