//! The server's own events.

use super::*;

async fn watcher(server: &Server) -> Receiver {
    let watcher = Receiver::start().await;
    server.add_endpoint(&watcher, json!({"event_types": ["hookwax.*"]})).await;
    watcher
}

/// Waits for the first signed alert of this type, and gives its data.
async fn alert(watcher: &Receiver, kind: &str) -> Value {
    eventually(kind, async || {
        let mut alerts =
            watcher.requests().into_iter().filter(|it| it.verified).map(|it| it.json());
        alerts.find(|it| it["event_type"] == kind).map(|mut it| it["data"].take())
    })
    .await
}

async fn dead_letters_raise_one_alert_at_once_with_ids_and_no_payload(backend: Backend) {
    let (server, receiver, endpoint) = connected(backend, json!({"partner": "acme"})).await;
    receiver.answer(|_| Reply::status(400));
    let (watcher, bystander) = (watcher(&server).await, Receiver::start().await);
    server.add_endpoint(&bystander, json!({})).await;
    server.add_endpoint(&bystander, json!({"partner": "acme", "event_types": ["hookwax.*"]})).await;
    publish_with(&server, "e", json!({"partner": "acme"})).await;
    let expected = json!({
        "endpoint_id": id_in(&endpoint), "partner": "acme", "count": 1,
        "example_id": server.delivery("e", "dead").await["id"],
    });
    assert_eq!(alert(&watcher, "hookwax.delivery.dead").await, expected);

    publish_many(&server, "more", 50, json!({"partner": "acme"})).await;
    deliveries(&server, "status=dead", 51).await;
    publish_with(&server, "lost", json!({"partner": "nobody"})).await;
    assert_eq!(alert(&watcher, "hookwax.event.unrouted").await["example_id"], "lost");
    let alerts = server.list("/v1/events?event_type=hookwax.delivery.dead").await;
    let time = |alert: &Value| text(&alert["accepted_at"]).parse::<jiff::Timestamp>().unwrap();
    assert!(
        alerts.windows(2).all(|two| time(&two[0]).duration_since(time(&two[1])).as_secs() >= 59)
    );
    assert!(alerts.iter().all(|alert| alert["delivery_count"] == 1));
}

async fn an_endpoints_troubles_and_its_recovery_each_raise_their_alert(backend: Backend) {
    let server = Server::start_with(backend, &["--backlog-alert-after=1s"]).await;
    let (watcher, receiver) = (watcher(&server).await, Receiver::start().await);
    let endpoint = endpoint(&server, &receiver, json!({})).await;
    let raised = async |kind: &str| {
        let data = alert(&watcher, &format!("hookwax.{kind}")).await;
        assert_eq!(data["endpoint_id"], id_in(&endpoint));
    };
    server.post(&format!("{endpoint}/rotate-secret"), json!({"overlap_seconds": 1})).await.ok();
    receiver.answer(|_| Reply::status(500));
    publish_many(&server, "e", 10, json!({})).await;
    for kind in ["endpoint.failing", "endpoint.backlog", "secret.unconfirmed"] {
        raised(kind).await;
    }
    receiver.set_secret(None);
    receiver.answer(|request| Reply::status(if request.event_id == "gone" { 410 } else { 200 }));
    change(&server, &endpoint, json!({"ordered": true})).await;
    raised("endpoint.recovered").await;
    server.publish("gone").await;
    raised("endpoint.disabled").await;
    raised("order.blocked").await;
}

async fn an_alert_outlives_a_crash_right_after_its_cause(backend: Backend) {
    let (mut server, receiver, _) = connected(backend, json!({})).await;
    receiver.answer(|_| Reply::status(400));
    let watcher = watcher(&server).await;
    server.publish("e").await;
    let dead = server.delivery("e", "dead").await;
    server.restart().await;
    assert_eq!(alert(&watcher, "hookwax.delivery.dead").await["example_id"], dead["id"]);
}

on_both!(
    dead_letters_raise_one_alert_at_once_with_ids_and_no_payload,
    an_endpoints_troubles_and_its_recovery_each_raise_their_alert,
    an_alert_outlives_a_crash_right_after_its_cause,
);

#[tokio::test]
async fn a_failing_alert_raises_no_alert() {
    let (server, receiver, endpoint) = connected(Backend::Sqlite, json!({"partner": "a"})).await;
    let (watcher, broken) =
        (watcher(&server).await, Receiver::scripted(|_| Reply::status(410)).await);
    server.add_endpoint(&broken, json!({"event_types": ["hookwax.*"], "shared": true})).await;
    server.publish("unrouted").await;
    deliveries(&server, "status=dead", 1).await;

    receiver.answer(|_| Reply::status(400));
    publish_with(&server, "later", json!({"partner": "a"})).await;
    assert_eq!(alert(&watcher, "hookwax.delivery.dead").await["endpoint_id"], id_in(&endpoint));
    assert_eq!(server.list("/v1/events").await.len(), 4);
}
