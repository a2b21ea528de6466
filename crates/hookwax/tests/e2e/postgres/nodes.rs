//! Whatever one node is told, the others act on.

use futures_util::future::join_all;

use super::*;

async fn two_nodes() -> [Server; 2] {
    let first = Server::start(Backend::Postgres).await;
    let second = first.peer().await;
    balanced(&first, 2).await;
    [first, second]
}

#[tokio::test]
async fn five_nodes_can_start_at_once_on_an_empty_database() {
    let unstarted = Server::prepare(Backend::Postgres, &[]).await;
    let nodes = join_all((0..5).map(|_| unstarted.peer())).await;
    for node in &nodes {
        balanced(node, 5).await;
    }
}

#[tokio::test]
async fn a_node_that_stops_gives_up_its_shards_without_waiting_for_them_to_expire() {
    let mut node = Server::start(Backend::Postgres).await;
    balanced(&node, 1).await;
    node.stop().await.ok();
    // No other node is there to clear an expired lease.
    let database = node.postgres.as_ref().unwrap().connect().await;
    let held = "SELECT FROM hookwax.leases WHERE node IS NOT NULL";
    eventually("free shards", async || database.query(held, &[]).await.unwrap().is_empty()).await;
}

#[tokio::test]
async fn an_event_published_after_an_endpoints_201_reaches_it_from_any_node() {
    let (nodes, receiver) = (two_nodes().await, Receiver::start().await);
    for round in 0..20 {
        let event_type = format!("round.n{round}");
        nodes[round % 2].add_endpoint(&receiver, json!({"event_types": [event_type]})).await;
        let event = json!({"event_type": event_type, "data": round});
        let accepted = nodes[(round + 1) % 2].post("/v1/events", event).await.expect(202);
        assert_eq!(accepted["deliveries"], 1);
    }
    assert!(receiver.wait_for(20).await.iter().all(|request| request.verified));
}

#[tokio::test]
async fn a_change_to_an_endpoint_reaches_its_owner_from_either_node() {
    let (nodes, receiver) = (two_nodes().await, Receiver::start().await);
    let path = format!("/v1/endpoints/{}", nodes[0].add_endpoint(&receiver, json!({})).await);
    for (turn, node) in nodes.iter().enumerate() {
        let (id, url) = (format!("e{turn}"), receiver.url(&format!("/moved{turn}")));
        node.post(&format!("{path}/pause"), "{}").await.ok();
        nodes[1 - turn].publish(&id).await;
        node.send("PATCH", &path, json!({"url": url})).await.ok();
        node.post(&format!("{path}/resume"), "{}").await.ok();
        node.delivery(&id, "delivered").await;
        let request = receiver.requests().into_iter().find(|r| r.event_id == id).unwrap();
        assert_eq!(request.uri.path(), format!("/moved{turn}"));
    }
}

#[tokio::test]
async fn a_key_made_or_revoked_on_one_node_holds_on_the_other() {
    let nodes = two_nodes().await;
    let made = nodes[0].post("/v1/keys", json!({"name": "app", "scope": "read"})).await.ok();
    let user = nodes[1].with_key(made["key"].as_str().unwrap());
    eventually("the key to work", async || user.get("/v1/events").await.status == 200).await;
    nodes[0].send("DELETE", &format!("/v1/keys/{}", made["id"].as_str().unwrap()), "").await.ok();
    eventually("the key to be refused", async || user.get("/v1/events").await.status == 401).await;
}

#[tokio::test]
async fn the_same_event_sent_to_two_nodes_at_once_is_stored_once() {
    let (nodes, receiver) = (two_nodes().await, Receiver::start().await);
    nodes[0].add_endpoint(&receiver, json!({})).await;
    for round in 0..20 {
        let id = format!("e{round}");
        let answers = join_all(nodes.iter().map(|node| node.publish(&id))).await;
        assert_ne!(answers[0]["duplicate"], answers[1]["duplicate"]);
    }
    assert_eq!(nodes[1].list("/v1/deliveries").await.len(), 20);
}
