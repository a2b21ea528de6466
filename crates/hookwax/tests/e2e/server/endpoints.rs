use super::*;

#[tokio::test]
async fn a_new_endpoint_has_the_contracts_defaults_and_null_brings_one_back() {
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start().await);
    let made = server.post("/v1/endpoints", json!({"url": receiver.url("/")})).await.expect(201);
    let retry = json!({"max_attempts": 8, "base_ms": 500, "cap_ms": 60_000, "jitter_ms": 250});
    let defaults = json!({
        "retry": retry, "timeout_ms": 15_000, "max_in_flight": 64, "signing": ["hookwax"],
        "breaker": true, "ordered": false, "require_ack": false, "status": "active",
    });
    for (field, value) in defaults.as_object().unwrap() {
        assert_eq!(made[field], *value, "{field}");
    }
    let endpoint = format!("/v1/endpoints/{}", text(&made["id"]));
    let changed = change(&server, &endpoint, json!({"ordered": true, "timeout_ms": 5})).await;
    assert_eq!((&changed["retry"], changed.get("secret")), (&json!("patient"), None));
    let changed = change(&server, &endpoint, json!({"timeout_ms": null})).await;
    assert_eq!((&changed["timeout_ms"], &changed["ordered"]), (&json!(15_000), &json!(true)));
}

#[tokio::test]
async fn a_bad_setting_is_refused_with_its_field() {
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start().await);
    let with_login = receiver.url("/").replace("//", "//user:hunter2@");
    let header = |name: &str, value: &str| json!({name: value});
    for (field, values) in [
        ("url", json!([null, "", "/hook", "file:///etc/passwd", with_login, receiver.url("/\n/")])),
        ("secret", json!(["", "hunter2\n", " hunter2", 7])),
        ("headers", json!([header("x-SIGNATURE", "a"), header("Host", "a"), header("a b", "c")])),
        ("headers", json!([header("a", "hunter2\r\nb: c"), header("a", "é"), "hunter2"])),
        ("headers", json!([{"a": "1", "A": "2"}])),
        ("partner", json!(["", null])),
        ("event_types", json!([[], [""], ["invoice*"], ["*.paid"], "invoice.paid"])),
        ("signing", json!([[], ["md5"]])),
        ("signed_path", json!(["hook", "/hook?a=b"])),
        ("retry", json!(["eager", {"max_attempts": 0}, {"attempts": 3}, {"base_ms": -1}])),
        ("retry_statuses", json!([[200], [600]])),
        ("timeout_ms", json!([0, 1_200_000])),
        ("max_in_flight", json!([0, 10_240])),
        ("rate_limit", json!([0, -1, "5"])),
        ("filter", json!(["data.", "amount > 1", "nope(data)"])),
        ("ca_certificate", json!(["not PEM"])),
        ("event_type", json!(["invoice.paid"])),
    ] {
        for value in values.as_array().unwrap() {
            let mut settings = json!({"url": receiver.url("/")});
            settings[field] = value.clone();
            let problem = server.post("/v1/endpoints", settings).await.refused(400, field);
            assert!(!problem.to_string().contains("hunter2"), "{problem}");
        }
    }
    assert!(server.list("/v1/endpoints").await.is_empty());
}

#[tokio::test]
async fn a_call_that_destroys_refuses_an_option_that_it_does_not_have() {
    let (server, _receiver, endpoint) = connected(Backend::Sqlite, json!({"partner": "a"})).await;
    act(&server, &endpoint, "pause").await;
    publish_with(&server, "e", json!({"partner": "a"})).await;
    let discard = format!("{}/discard", path_of(&server.delivery("e", "pending").await));
    for (method, path) in [("DELETE", &*endpoint), ("DELETE", "/v1/partners/a"), ("POST", &discard)]
    {
        server.send(method, &format!("{path}?dry_run=true"), "").await.refused(400, "dry_run");
        server.send(method, path, json!({"dry_run": true})).await.refused(400, "dry_run");
    }
    deliveries(&server, "status=pending", 1).await;
}

async fn a_name_is_unique_within_a_partner_and_the_partner_cannot_change(backend: Backend) {
    let books = json!({"name": "books", "partner": "acme"});
    let (server, receiver, first) = connected(backend, books.clone()).await;
    server.add_endpoint(&receiver, json!({"name": "books", "partner": "globex"})).await;
    let second = endpoint(&server, &receiver, json!({"partner": "acme"})).await;
    server.send("PATCH", &second, &books).await.refused(409, "name");
    server.send("PATCH", &first, json!({"partner": "globex"})).await.refused(400, "partner");
    server.send("PATCH", &first, json!({"partner": null})).await.refused(400, "partner");
    server.send("DELETE", &first, "").await.ok();
    change(&server, &second, books).await;
    let found = server.list("/v1/endpoints?partner=acme&name=books").await;
    assert_eq!(column(&found, "id"), json!([id_in(&second)]));
}

async fn a_paused_endpoint_keeps_its_events_through_a_restart(backend: Backend) {
    let (mut server, receiver, paused) = connected(backend, json!({})).await;
    let witness = Receiver::start().await;
    server.add_endpoint(&witness, json!({"shared": true})).await;
    assert_eq!(act(&server, &paused, "pause").await["status"], "paused");
    publish_many(&server, "e", 3, json!({})).await;
    deliveries(&server, "status=delivered", 3).await;
    server.stop().await.ok();
    server.restart().await;
    deliveries(&server, &format!("status=pending&endpoint={}", id_in(&paused)), 3).await;
    assert!(receiver.requests().is_empty());
    act(&server, &paused, "resume").await;
    deliveries(&server, "status=delivered", 6).await;
}

async fn deleting_an_endpoint_discards_its_queue_with_a_reason(backend: Backend) {
    let settings = json!({"max_in_flight": 1, "timeout_ms": 120_000});
    let (server, hanging, doomed) = connected(backend, settings).await;
    hanging.answer(|_| Reply::hang());
    publish_many(&server, "e", 30, json!({})).await;
    hanging.wait_for(1).await;
    assert_eq!(server.send("DELETE", &doomed, "").await.ok()["discarded"], 30);
    let discarded = deliveries(&server, "status=discarded", 30).await;
    assert!(discarded.iter().all(|it| text(&it["last_error"]).contains("deleted")));
    server.get(&doomed).await.refused(404, id_in(&doomed));
    server.post(&(path_of(&discarded[0]) + "/replay"), "").await.refused(409, "deleted");

    let healthy = Receiver::start().await;
    server.add_endpoint(&healthy, json!({})).await;
    assert_eq!(server.publish("next").await["deliveries"], 1);
    server.delivery("next", "delivered").await;
}

on_both!(
    a_name_is_unique_within_a_partner_and_the_partner_cannot_change,
    a_paused_endpoint_keeps_its_events_through_a_restart,
    deleting_an_endpoint_discards_its_queue_with_a_reason,
);
