use super::*;

/// Refuses each event and repeats it, so that its data is in the responses too.
fn echo(request: &Received) -> Reply {
    Reply::status(422).body(request.text())
}

async fn an_erased_payload_is_gone_with_its_corrections_and_echoes(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({})).await;
    receiver.answer(echo);
    publish_with(&server, "kept", json!({"data": "someone else"})).await;
    publish_with(&server, "e", json!({"data": "Ada Example"})).await;
    let path = path_of(&server.delivery("e", "dead").await);
    server.post(&format!("{path}/replay"), json!({"data": "Ada Corrected"})).await.ok();
    until(&server, &path, |it| it["attempt_count"] == 2).await;

    assert_eq!(server.send("DELETE", "/v1/events/e/payload", "").await.ok()["discarded"], 1);
    let erased = server.delivery("e", "discarded").await;
    assert_eq!(of_attempts(&erased, "status_code"), json!([422, 422]));
    assert!(!erased.to_string().contains("Ada"), "{erased}");
    assert_eq!(server.get("/v1/events/e").await.ok()["erased"], true);
    server.post(&format!("{path}/replay"), "").await.refused(409, "erased");
    assert_eq!(publish_with(&server, "e", json!({"data": "Ada Example"})).await["duplicate"], true);
    for (words, stored) in
        [("Ada Example", false), ("Ada Corrected", false), ("someone else", true)]
    {
        assert_eq!(is_stored(&server, words).await, stored, "{words}");
    }
}

async fn an_erased_partner_leaves_no_event_endpoint_or_key(backend: Backend) {
    let (server, receiver) = (Server::start(backend).await, Receiver::scripted(echo).await);
    for partner in ["acme", "globex"] {
        let url = receiver.url(&format!("/url-of-{partner}"));
        server.add_endpoint(&receiver, json!({"partner": partner, "url": url})).await;
        let fields = json!({"partner": partner, "data": format!("data-of-{partner}")});
        publish_many(&server, &format!("id-of-{partner}"), 20, fields).await;
    }
    let key = key_with(&server, json!({"partner": "acme"})).await;
    deliveries(&server, "status=dead", 40).await;

    let erased = server.send("DELETE", "/v1/partners/acme", "").await.ok();
    assert_eq!(erased, json!({"events": 20, "endpoints": 1, "keys": 1}));
    key.get("/v1/me").await.refused(401, "key");
    assert_eq!(server.get("/v1/backlog").await.ok()["dead"], 20);
    deliveries(&server, "", 20).await;
    for part in ["url", "data", "id"] {
        assert!(!is_stored(&server, &format!("{part}-of-acme")).await, "{part}");
        assert!(is_stored(&server, &format!("{part}-of-globex")).await, "{part}");
    }
}

on_both!(
    an_erased_payload_is_gone_with_its_corrections_and_echoes,
    an_erased_partner_leaves_no_event_endpoint_or_key,
);
