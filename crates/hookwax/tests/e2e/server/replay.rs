//! Dead letters: replaying, correcting, discarding and exporting them.

use tokio::sync::oneshot;

use super::*;

async fn a_replay_keeps_the_history_and_gets_a_fresh_budget_at_the_current_url(backend: Backend) {
    let (server, broken, endpoint) = connected(backend, json!({})).await;
    broken.answer(|_| Reply::status(500));
    server.publish("e").await;
    let path = path_of(&server.delivery("e", "dead").await);

    let mended = Receiver::scripted(|request| match request.attempt {
        1 | 2 => Reply::status(503),
        3 => request.accept(),
        _ => request.accept().header("idempotent-replayed", "true"),
    })
    .await;
    change(&server, &endpoint, json!({"url": mended.url("/new")})).await;
    act(&server, &path, "replay").await;
    let delivered = server.delivery("e", "delivered").await;
    assert_eq!(of_attempts(&delivered, "status_code"), json!([500, 500, 500, 503, 503, 200]));
    assert_eq!(delivered["url"], mended.url("/new"));
    assert_eq!(mended.requests()[2].body, broken.requests()[0].body);

    act(&server, &path, "replay").await;
    let again = until(&server, &path, |it| it["attempt_count"] == 7).await;
    assert_eq!(again["attempts"][5]["already_had_it"], false);
    assert_eq!(again["attempts"][6]["already_had_it"], true);
    server.post(&format!("{path}/replay"), json!({"data": 2})).await.refused(409, "new event_id");
    server.post(&format!("{path}/discard"), "").await.refused(409, "delivered");
}

async fn a_correction_changes_one_delivery_and_keeps_the_original(backend: Backend) {
    let (server, picky, _) = connected(backend, json!({})).await;
    picky.answer(|request| Reply::status(if request.json()["data"]["n"] == 1 { 422 } else { 200 }));
    let content = Receiver::start().await;
    let other = server.add_endpoint(&content, json!({"shared": true})).await;
    server.publish("e").await;
    let dead = server.delivery("e", "dead").await;
    let original = text(&dead["body"]);
    let fixed = r#"{"n": 7615917337495251231}"#;
    server.post(&(path_of(&dead) + "/replay"), format!(r#"{{"data":{fixed}}}"#)).await.ok();
    let corrected = until(&server, &path_of(&dead), |it| it["status"] == "delivered").await;
    assert_eq!(picky.requests()[1].text(), original.replace(r#"{"n":1}"#, fixed));
    assert_eq!(corrected["body"], picky.requests()[1].text());
    assert_eq!(corrected["original_body"], original);

    let untouched = deliveries(&server, &format!("endpoint={other}&status=delivered"), 1).await;
    act(&server, &path_of(&untouched[0]), "replay").await;
    assert_eq!(content.wait_for(2).await[1].text(), original);
    assert_eq!(server.publish("e").await["duplicate"], true);
}

async fn a_pending_delivery_can_be_made_due_now_or_discarded(backend: Backend) {
    let slow = json!({"retry": {"base_ms": 3_600_000, "cap_ms": 3_600_000}});
    let (server, receiver, _) = connected(backend, slow).await;
    receiver.answer(|request| Reply::status(if request.attempt == 1 { 503 } else { 200 }));
    for (action, status) in [("replay", "delivered"), ("discard", "discarded")] {
        server.publish(action).await;
        let path = path_of(&server.delivery(action, "pending").await);
        until(&server, &path, |it| it["attempt_count"] == 1).await;
        act(&server, &path, action).await;
        server.delivery(action, status).await;
    }
    assert_eq!(arrivals(&receiver), ["replay", "replay", "discard"]);
}

async fn a_failure_that_comes_back_after_a_discard_does_not_undo_it(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({"timeout_ms": 120_000})).await;
    let (release, released) = oneshot::channel::<()>();
    let mut released = Some(released);
    receiver.answer(move |_| Reply::status(503).after(released.take().unwrap()));
    server.publish("e").await;
    receiver.wait_for(1).await;
    let path = path_of(&server.delivery("e", "pending").await);
    act(&server, &path, "discard").await;
    drop(release);
    let late = until(&server, &path, |it| it["attempts"] != json!([])).await;
    assert_eq!(late["status"], "discarded");
}

async fn many_are_replayed_or_discarded_by_a_filter_that_must_say_something(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({})).await;
    receiver.answer(|request| Reply::status(if request.attempt == 1 { 400 } else { 200 }));
    publish_many(&server, "paid", 510, json!({})).await;
    publish_many(&server, "sent", 5, json!({"event_type": "order.sent"})).await;
    deliveries(&server, "status=dead", 515).await;
    let export = server.get("/v1/deliveries/export?status=dead").await.text;
    let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(lines.filter(|it| it["attempts"][0]["status_code"] == 400).count(), 515);

    for (filter, field) in [
        (json!({}), "all"),
        (json!({"dry_run": false}), "all"),
        (json!({"all": true, "endpoint": null}), "endpoint"),
        (json!({"partner": ""}), "partner"),
        (json!({"all": true, "type": "order.sent"}), "type"),
    ] {
        server.post("/v1/deliveries/discard", filter).await.refused(400, field);
    }
    let bulk = async |action: &str, filter: Value| {
        let counts = server.post(&format!("/v1/deliveries/{action}"), filter).await.expect(200);
        ["matched", "changed"].map(|count| counts[count].as_u64().unwrap())
    };
    assert_eq!(bulk("discard", json!({"all": true, "dry_run": true})).await, [515, 0]);
    assert_eq!(bulk("discard", json!({"event_type": "order.sent"})).await, [5, 5]);
    assert_eq!(bulk("replay", json!({"all": true})).await, [510, 510]);
    deliveries(&server, "status=delivered", 510).await;
    assert_eq!(bulk("replay", json!({"all": true})).await, [0, 0]);
    assert_eq!(bulk("replay", json!({"status": "discarded"})).await, [5, 5]);
    deliveries(&server, "status=delivered", 515).await;
}

on_both!(
    a_replay_keeps_the_history_and_gets_a_fresh_budget_at_the_current_url,
    a_correction_changes_one_delivery_and_keeps_the_original,
    a_pending_delivery_can_be_made_due_now_or_discarded,
    a_failure_that_comes_back_after_a_discard_does_not_undo_it,
    many_are_replayed_or_discarded_by_a_filter_that_must_say_something,
);
