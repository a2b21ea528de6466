//! Retention, a full disk, metrics, logs and the audit log.

use std::os::unix::fs::FileExt;

use super::*;

async fn metric(server: &Server, name: &str) -> f64 {
    let all = server.get("/metrics").await.text;
    let value = all.lines().find_map(|line| line.strip_prefix(&format!("hookwax_{name} ")));
    value.unwrap_or_else(|| panic!("no {name} in {all}")).parse().unwrap()
}

async fn retention_removes_finished_events_and_never_dead_or_pending_ones(backend: Backend) {
    let server = Server::start_with(backend, &["--retention=1s"]).await;
    let receiver = Receiver::scripted(|request| match &*request.event_id {
        "dead" => Reply::status(400),
        "pending" => Reply::status(503).header("retry-after", "3600"),
        _ => request.accept(),
    })
    .await;
    let endpoint = endpoint(&server, &receiver, json!({"event_types": ["invoice.*"]})).await;
    server.publish("dead").await;
    server.publish("pending").await;
    let test = act(&server, &endpoint, "test").await;
    publish_many(&server, "delivered", 100, json!({})).await;
    for batch in 0..3 {
        publish_many(&server, &format!("{batch}-"), 1000, json!({"event_type": "unrouted"})).await;
    }
    let left = until(&server, "/v1/events?limit=3", |page| page["items"][2].is_null()).await;
    assert_eq!(column(left["items"].as_array().unwrap(), "event_id"), json!(["pending", "dead"]));
    assert_eq!(BTreeSet::from_iter(arrivals(&receiver)).len(), 103);
    let purged = format!("/v1/deliveries/{}/replay", text(&test["delivery_id"]));
    server.post(&purged, "").await.refused(404, "retention");
    assert_eq!(server.publish("delivered0").await["duplicate"], false);

    receiver.answer(Received::accept);
    for id in ["dead", "pending"] {
        act(&server, &path_of(&server.delivery(id, id).await), "replay").await;
    }
    until(&server, "/v1/events", |page| page["items"] == json!([])).await;
    assert_eq!(arrivals(&receiver).iter().filter(|id| *id == "dead").count(), 2);
}

async fn metrics_count_events_attempts_and_what_waits(backend: Backend) {
    let (server, receiver, endpoint) = connected(backend, json!({})).await;
    receiver.answer(|request| Reply::status(if request.event_id == "bad" { 500 } else { 200 }));
    for (id, status) in [("good", "delivered"), ("good", "delivered"), ("bad", "dead")] {
        server.publish(id).await;
        server.delivery(id, status).await;
    }
    act(&server, &endpoint, "pause").await;
    publish_many(&server, "waiting", 4, json!({})).await;
    for (name, value) in [
        ("events_accepted_total", 6.0),
        (r#"attempts_total{outcome="delivered"}"#, 1.0),
        (r#"attempts_total{outcome="retry"}"#, 2.0),
        (r#"attempts_total{outcome="dead"}"#, 1.0),
        ("attempt_duration_seconds_count", 4.0),
        ("backlog", 4.0),
        ("dead_letters", 1.0),
    ] {
        assert_eq!(metric(&server, name).await, value, "{name}");
    }
    eventually("an age", async || metric(&server, "oldest_pending_age_seconds").await > 0.0).await;
}

async fn the_audit_log_says_who_changed_replayed_or_discarded_what(backend: Backend) {
    let (server, receiver, endpoint) = connected(backend, json!({})).await;
    receiver.answer(|_| Reply::status(400));
    let operator = key_with(&server, json!({})).await;
    server.publish("e").await;
    let delivery = path_of(&server.delivery("e", "dead").await);
    change(&operator, &endpoint, json!({"url": receiver.url("/url-token")})).await;
    act(&operator, &delivery, "replay").await;
    act(&operator, &delivery, "discard").await;
    operator.post("/v1/deliveries/replay", json!({"event_id": "e"})).await.ok();

    let log = server.list("/v1/audit").await;
    let actions = ["deliveries.replay", "delivery.discard", "delivery.replay", "endpoint.update"];
    assert_eq!(column(&log[..4], "action"), json!(actions));
    assert_eq!(column(&log[2..4], "target"), json!([id_in(&delivery), id_in(&endpoint)]));
    assert_eq!(log[3]["detail"], "url");
    assert!(log[..4].iter().all(|entry| text(&entry["actor"]).contains("made by a test")));
    assert_eq!(column(&log[4..], "action"), json!(["key.create", "endpoint.create"]));
}

on_both!(
    retention_removes_finished_events_and_never_dead_or_pending_ones,
    metrics_count_events_attempts_and_what_waits,
    the_audit_log_says_who_changed_replayed_or_discarded_what,
);

#[tokio::test]
async fn a_nearly_full_disk_turns_publishers_away_while_the_rest_goes_on() {
    let (mut server, receiver, endpoint) = connected(Backend::Sqlite, json!({})).await;
    act(&server, &endpoint, "pause").await;
    publish_many(&server, "e", 2, json!({})).await;
    server.flags.extend(["--disk-reserve=1000000000GiB", "--retention=1s"].map(String::from));
    server.restart().await;

    let refused = server.post("/v1/events", event("new", json!({}))).await;
    assert_ne!(refused.header("retry-after"), "");
    refused.refused(503, "--disk-reserve");
    server.get("/readyz").await.refused(503, "disk");
    server.get("/healthz").await.expect(200);
    assert_eq!(metric(&server, "disk_low").await, 1.0);
    server
        .post("/v1/deliveries/discard", json!({"status": "pending", "event_id": "e0"}))
        .await
        .ok();
    act(&server, &endpoint, "resume").await;
    until(&server, "/v1/events", |page| page["items"] == json!([])).await;
    assert_eq!(arrivals(&receiver), ["e1"]);
}

#[tokio::test]
async fn the_write_ahead_log_starts_over_under_steady_writes_and_readers() {
    let server = Server::start(Backend::Sqlite).await;
    let log = std::fs::File::open(server.data_dir().join("hookwax.db-wal")).unwrap();
    // SQLite changes these bytes of the header each time that it writes the log from the start.
    let salt = || {
        let mut salt = [0; 8];
        log.read_exact_at(&mut salt, 16).map(|()| salt).unwrap()
    };
    let (first_salt, data) = (salt(), "x".repeat(1_000_000));
    let writing = async {
        while salt() == first_salt {
            let event = format!(r#"{{"event_type":"t","data":"{data}"}}"#);
            server.post("/v1/events", event).await.expect(202);
            assert!(log.metadata().unwrap().len() < 400_000_000);
        }
    };
    let reading = async {
        loop {
            server.get("/v1/events").await.expect(200);
        }
    };
    tokio::select! {
        () = writing => {}
        () = reading => {}
    }
}

#[tokio::test]
async fn logs_explain_each_attempt_and_hold_no_data_secret_signature_or_url_token() {
    let server = Server::start_with(Backend::Sqlite, &["--log-level=trace"]).await;
    let token_path = "/path-token?key=query-token";
    let receiver = Receiver::scripted(move |request| match request.attempt {
        1 => Reply::status(503).header("x-request-id", "req-1").body(request.text()),
        _ => Reply::status(302).header("location", token_path),
    })
    .await;
    let (_socket, closed) = closed_port();
    for url in [receiver.url(token_path), closed + token_path] {
        let settings = json!({"url": url, "shared": true, "headers": {"X-Key": "header-secret"}});
        server.add_endpoint(&receiver, settings).await;
    }
    publish_with(&server, "e", json!({"data": "private-data"})).await;
    server.post("/v1/events", r#"{"data":"private-data"}"#).await.expect(400);
    deliveries(&server, "status=dead", 2).await;
    let unreachable = &deliveries(&server, "cause=connection", 1).await[0];
    assert!(!text(&unreachable["last_error"]).contains("token"));

    let records = server.log_records();
    let record = records.iter().find(|it| it["correlation_id"] == "req-1").expect("no record");
    let fields = ["event_id", "attempt_count", "status_code"].map(|field| &record[field]);
    assert_eq!(json!(fields), json!(["e", 1, 503]));
    let (written, requests) =
        (server.logs() + &server.get("/metrics").await.text, receiver.requests());
    let signatures = requests.iter().map(|request| request.header("x-signature"));
    let secrets =
        ["private-data", "path-token", "query-token", "header-secret", SECRET, server.key()];
    for secret in signatures.chain(secrets) {
        assert!(!written.contains(secret), "{secret} is in: {written}");
    }
}
