//! An event that got a 202 arrives, whatever happens to the process.

use std::cell::{Cell, RefCell};

use futures_util::future::join_all;

use super::*;

const PUBLISHERS: usize = 8;
const EVENTS_BETWEEN_KILLS: usize = 300;

async fn every_accepted_event_arrives_and_verifies_through_kills_under_load(backend: Backend) {
    let retry = json!({"max_attempts": 100, "base_ms": 10, "cap_ms": 100});
    let (mut server, receiver, _) =
        connected(backend, json!({"retry": retry, "breaker": false})).await;
    let fails = |request: &Received| request.attempt == 1 && request.event_id.ends_with('7');
    receiver
        .answer(move |request| if fails(request) { Reply::status(503) } else { request.accept() });
    let (accepted, next) = (RefCell::new(BTreeSet::new()), Cell::new(0));
    // On PostgreSQL, each kill is followed by a wait for the dead node's leases to run out.
    for _ in 0..if backend == Backend::Sqlite { 8 } else { 3 } {
        let sends_all = |node: &Value| node["this_node"] == true && node["shards"] == 256;
        until(&server, "/v1/nodes", |page| page["items"].as_array().unwrap().iter().any(sends_all))
            .await;
        let enough = accepted.borrow().len() + EVENTS_BETWEEN_KILLS;
        let api = Api::clone(&server);
        let publisher = async |batch_size: usize| {
            loop {
                let first = next.replace(next.get() + batch_size);
                let ids = (first..first + batch_size).map(|n| n.to_string());
                let batch = Value::from_iter(ids.clone().map(|id| event(&id, json!({"data": id}))));
                match api.try_send("POST", "/v1/events", &[], batch.to_string()).await {
                    Ok(answer) if answer.status == 202 => accepted.borrow_mut().extend(ids),
                    Ok(answer) => assert_eq!(answer.status, 503, "{answer:?}"),
                    Err(_) => return,
                }
            }
        };
        let killer = async {
            eventually("load", async || accepted.borrow().len() >= enough).await;
            server.kill();
        };
        tokio::join!(join_all((1..=PUBLISHERS).map(publisher)), killer);
        server.restart().await;
    }
    until(&server, "/v1/backlog", |backlog| backlog["pending"] == 0).await;

    let requests = receiver.requests();
    assert!(requests.iter().all(|it| it.verified && it.json()["data"] == it.event_id));
    let taken = requests.into_iter().filter(|it| !fails(it)).map(|it| it.event_id).collect();
    assert_eq!(Vec::from_iter(accepted.take().difference(&taken)), Vec::<&String>::new());
    assert_eq!(server.list("/v1/deliveries?status=delivered").await.len(), taken.len());
}

async fn a_request_cut_off_by_a_kill_is_sent_again_before_the_next_of_its_key(backend: Backend) {
    let (mut server, receiver, _) =
        connected(backend, json!({"ordered": true, "timeout_ms": 120_000})).await;
    receiver.answer(|request| match (&*request.event_id, request.attempt) {
        ("e1", 1) => Reply::hang(),
        _ => request.accept(),
    });
    publish_many(&server, "e", 3, json!({})).await;
    receiver.wait_for(2).await;
    server.restart().await;
    deliveries(&server, "status=delivered", 3).await;
    assert_eq!(arrivals(&receiver), ["e0", "e1", "e1", "e2"]);
}

async fn a_stop_gives_up_on_a_hung_request_exits_0_and_leaves_it_pending(backend: Backend) {
    let mut server = Server::start_with(backend, &["--drain-timeout=500ms"]).await;
    let receiver = Receiver::scripted(|_| Reply::hang()).await;
    server.add_endpoint(&receiver, json!({"timeout_ms": 120_000})).await;
    server.publish("e").await;
    receiver.wait_for(1).await;
    server.stop().await.ok();
    receiver.answer(Received::accept);
    server.restart().await;
    assert_eq!(server.delivery("e", "delivered").await["attempt_count"], 1);
}

on_both!(
    every_accepted_event_arrives_and_verifies_through_kills_under_load,
    a_request_cut_off_by_a_kill_is_sent_again_before_the_next_of_its_key,
    a_stop_gives_up_on_a_hung_request_exits_0_and_leaves_it_pending,
);

#[tokio::test]
async fn while_writes_fail_nothing_is_accepted_and_an_outcome_is_rewritten_not_resent() {
    let (server, receiver, endpoint) = connected(Backend::Postgres, json!({})).await;
    act(&server, &endpoint, "pause").await;
    server.publish("e").await;
    let database = server.postgres.as_ref().unwrap().connect().await;
    let alter = async |change: &str| {
        for table in ["events", "deliveries"] {
            // It can lose a deadlock to the server's writes.
            let alter = format!("ALTER TABLE hookwax.{table} {change}");
            eventually(&alter, async || database.batch_execute(&alter).await).await;
        }
    };
    alter("ADD CONSTRAINT broken CHECK (false) NOT VALID").await;
    act(&server, &endpoint, "resume").await;
    eventually("failed writes", async || server.logs().matches("the database failed").count() > 2)
        .await;
    server.post("/v1/events", event("refused", json!({}))).await.refused(503, "try again");
    alter("DROP CONSTRAINT broken").await;
    server.delivery("e", "delivered").await;
    assert_eq!(arrivals(&receiver), ["e"]);
    server.get("/v1/events/refused").await.expect(404);
}
