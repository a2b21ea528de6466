use super::*;

fn failing(endpoint: &Value) -> bool {
    !endpoint["failing_since"].is_null()
}

async fn an_outage_ends_with_everything_delivered_and_no_operator_at_work(backend: Backend) {
    let retry = json!({"max_attempts": 2, "base_ms": 500, "jitter_ms": 0});
    let (mut server, receiver, endpoint) = connected(backend, json!({"retry": retry})).await;
    receiver.answer(|_| Reply::status(502));
    act(&server, &endpoint, "pause").await;
    publish_many(&server, "e", 100, json!({})).await;
    act(&server, &endpoint, "resume").await;
    let open = until(&server, &endpoint, failing).await;
    server.stop().await.ok();
    let before = receiver.requests().len();
    assert!(before < 30, "{before} requests");

    server.restart().await;
    let probe = receiver.wait_for(before + 1).await.remove(before);
    assert_eq!(probe.attempt, 1, "untried deliveries go first");
    assert_eq!(server.get(&endpoint).await.expect(200)["failing_since"], open["failing_since"]);
    receiver.answer(Received::accept);
    deliveries(&server, "status=delivered", 100).await;
    let probed = server.delivery(&probe.event_id, "delivered").await;
    assert_eq!(
        (&probed["attempts"][0]["probe"], &probed["attempt_count"]),
        (&json!(true), &json!(1))
    );
    assert_eq!(until(&server, &endpoint, |it| !failing(it)).await["status"], "active");
}

async fn a_wrong_secret_stops_the_lane_after_twenty_dead_letters(backend: Backend) {
    let (server, receiver, endpoint) = connected(backend, json!({})).await;
    receiver.set_secret(Some("another secret"));
    publish_many(&server, "e", 100, json!({})).await;
    until(&server, &endpoint, failing).await;
    receiver.set_secret(Some(SECRET));
    deliveries(&server, "status=delivered", 80).await;
    deliveries(&server, "status=dead&cause=unauthorized", 20).await;
}

async fn poisonous_events_become_dead_letters_and_hold_up_no_others(backend: Backend) {
    let (server, receiver, endpoint) = connected(backend, json!({})).await;
    receiver.answer(|request| {
        Reply::status(if request.event_id.starts_with("bad") { 500 } else { 200 })
    });
    act(&server, &endpoint, "pause").await;
    publish_many(&server, "bad", 5, json!({})).await;
    act(&server, &endpoint, "resume").await;
    until(&server, &endpoint, failing).await;
    publish_many(&server, "good", 20, json!({})).await;
    deliveries(&server, "status=delivered", 20).await;
    let dead = deliveries(&server, "status=dead", 5).await;
    assert_eq!(column(&dead, "attempt_count"), json!(vec![3; 5]));
    assert_eq!(until(&server, &endpoint, |it| !failing(it)).await["status"], "active");
}

on_both!(
    an_outage_ends_with_everything_delivered_and_no_operator_at_work,
    a_wrong_secret_stops_the_lane_after_twenty_dead_letters,
    poisonous_events_become_dead_letters_and_hold_up_no_others,
);

#[tokio::test]
async fn turning_the_breaker_off_lets_every_delivery_use_its_attempts() {
    let (server, receiver, endpoint) = connected(Backend::Sqlite, json!({})).await;
    receiver.answer(|_| Reply::status(500));
    publish_many(&server, "e", 30, json!({})).await;
    until(&server, &endpoint, failing).await;
    change(&server, &endpoint, json!({"breaker": false})).await;
    let dead = deliveries(&server, "status=dead", 30).await;
    assert_eq!(column(&dead, "attempt_count"), json!(vec![3; 30]));
    until(&server, &endpoint, |it| !failing(it)).await;
}
