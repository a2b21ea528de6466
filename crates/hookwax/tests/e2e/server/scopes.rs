//! Every call in the OpenAPI document, with every kind of key.

use super::*;

/// Each key that may make the call: `A`dmin, `P`ublish or `R`ead, in lower case where it is bound
/// to the partner whose data the call names. `-` stands for no key and `x` for another partner's.
const CALLS: &[(&str, &str)] = &[
    ("GET /healthz", "APRaprx-"),
    ("GET /readyz", "APRaprx-"),
    ("GET /openapi.json", "APRaprx-"),
    ("GET /metrics", "APR"),
    ("GET /v1/me", "APRaprx"),
    ("POST /v1/events", "APp"),
    ("GET /v1/events?partner=acme", "ARar"),
    ("GET /v1/events/{event_id}?partner=acme", "ARar"),
    ("GET /v1/event-types", "ARarx"),
    ("PUT /v1/event-types/{name}", "A"),
    ("GET /v1/event-types/{name}", "ARarx"),
    ("DELETE /v1/event-types/{name}", "A"),
    ("GET /v1/endpoints?partner=acme", "ARar"),
    ("POST /v1/endpoints", "Aa"),
    ("GET /v1/endpoints/{id}", "ARar"),
    ("PATCH /v1/endpoints/{id}", "Aa"),
    ("POST /v1/endpoints/{id}/resume", "Aa"),
    ("POST /v1/endpoints/{id}/pause", "Aa"),
    ("POST /v1/endpoints/{id}/rotate-secret", "Aa"),
    ("POST /v1/endpoints/{id}/test", "Aa"),
    ("POST /v1/endpoints/{id}/backfill", "Aa"),
    ("GET /v1/backlog?endpoint={endpoint}", "ARar"),
    ("GET /v1/deliveries?partner=acme", "ARar"),
    ("GET /v1/deliveries/export?partner=acme", "ARar"),
    ("GET /v1/deliveries/{id}", "ARar"),
    ("POST /v1/deliveries/{id}/replay", "Aa"),
    ("POST /v1/deliveries/{id}/discard", "Aa"),
    ("POST /v1/deliveries/replay", "Aa"),
    ("POST /v1/deliveries/discard", "Aa"),
    ("GET /v1/keys", "AR"),
    ("POST /v1/keys", "A"),
    ("DELETE /v1/keys/{id}", "A"),
    ("GET /v1/portal-links", "AR"),
    ("POST /v1/portal-links", "A"),
    ("DELETE /v1/portal-links/{id}", "A"),
    ("GET /v1/nodes", "AR"),
    ("GET /v1/audit", "AR"),
    ("GET /v1/outbox", "AR"),
    ("POST /v1/outbox/{id}/retry", "A"),
    ("DELETE /v1/outbox/{id}", "A"),
    ("DELETE /v1/events/{event_id}/payload?partner=acme", "A"),
    ("DELETE /v1/endpoints/{id}", "Aa"),
    ("DELETE /v1/partners/{partner}", "A"),
];

fn body_of(call: &str, receiver: &Receiver) -> Value {
    match call {
        "POST /v1/events" => event("e", json!({"partner": "acme"})),
        "POST /v1/endpoints" => json!({"url": receiver.url("/"), "partner": "acme"}),
        "POST /v1/endpoints/{id}/backfill" => json!({"since": "2000-01-01T00:00:00Z"}),
        "POST /v1/keys" => json!({"name": "one more"}),
        "POST /v1/portal-links" | "POST /v1/deliveries/replay" | "POST /v1/deliveries/discard" => {
            json!({"partner": "acme"})
        }
        _ => json!({}),
    }
}

/// What the calls name, made anew for each key because some calls delete it.
async fn fill_in(server: &Server, receiver: &Receiver) -> impl Fn(&str) -> String + use<> {
    server.send("PUT", "/v1/event-types/t", "{}").await.ok();
    let endpoint = endpoint(server, receiver, json!({"partner": "acme"})).await;
    act(server, &endpoint, "pause").await;
    let sent = act(server, &endpoint, "test").await;
    let key = server.post("/v1/keys", json!({"name": "spare"})).await.ok();
    let link = server.post("/v1/portal-links", json!({"partner": "acme"})).await.ok();
    move |path| {
        let id = match path.split('/').nth(2) {
            Some("endpoints") => id_in(&endpoint),
            Some("deliveries") => text(&sent["delivery_id"]),
            Some("keys") => text(&key["id"]),
            Some("portal-links") => text(&link["id"]),
            _ => "1",
        };
        let path = path.replace("{id}", id).replace("{event_id}", text(&sent["event_id"]));
        path.replace("{endpoint}", id_in(&endpoint))
            .replace("{name}", "t")
            .replace("{partner}", "acme")
    }
}

async fn no_key_reaches_past_its_scope_or_partner(backend: Backend) {
    let (server, receiver) = (Server::start(backend).await, Receiver::start().await);
    for (letter, rights) in [
        ('-', Value::Null),
        ('x', json!({"partner": "globex"})),
        ('r', json!({"scope": "read", "partner": "acme"})),
        ('p', json!({"scope": "publish", "partner": "acme"})),
        ('a', json!({"partner": "acme"})),
        ('R', json!({"scope": "read"})),
        ('P', json!({"scope": "publish"})),
        ('A', json!({})),
    ] {
        let api = if letter == '-' { server.with_key("") } else { key_with(&server, rights).await };
        let filled = fill_in(&server, &receiver).await;
        for &(call, allowed) in CALLS {
            let (method, path) = call.split_once(' ').unwrap();
            let body =
                if method == "GET" { String::new() } else { body_of(call, &receiver).to_string() };
            let Answer { status, text, .. } = api.send(method, &filled(path), body).await;
            let as_expected = match letter {
                // These two pass the key's check, and then meet the guard and the empty outbox.
                'a' if call == "POST /v1/endpoints" => text.contains("public address"),
                'A' if path.starts_with("/v1/outbox/") => status == 404,
                _ if allowed.contains(letter) => status / 100 == 2,
                '-' => status == 401,
                'x' => status == 403 || status == 404,
                _ => status == 403,
            };
            assert!(as_expected, "{call} with key {letter}: {status} {text}");
        }
    }
}

async fn a_revoked_key_and_a_portal_token_open_nothing(backend: Backend) {
    let server = Server::start(backend).await;
    let key = key_with(&server, json!({})).await;
    let id = key.get("/v1/me").await.ok()["id"].take();
    server.send("DELETE", &format!("/v1/keys/{}", text(&id)), "").await.expect(204);
    let link = server.post("/v1/portal-links", json!({"partner": "acme"})).await.ok();
    for api in [key, server.with_key(id_in(text(&link["url"]))), server.with_key("guess")] {
        api.get("/v1/endpoints").await.refused(401, "key");
        let answer = api.post("/v1/events", event("e", json!({}))).await;
        assert_eq!((answer.status, answer.header("www-authenticate")), (401, "Bearer"));
    }
}

on_both!(no_key_reaches_past_its_scope_or_partner, a_revoked_key_and_a_portal_token_open_nothing);

#[tokio::test]
async fn the_table_has_every_call_of_the_openapi_document() {
    let document = Server::start(Backend::Sqlite).await.get("/openapi.json").await.expect(200);
    let described = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |it| format!("{} {path}", it.to_uppercase()))
    });
    let tabled = CALLS.iter().map(|(call, _)| call.split('?').next().unwrap().to_owned());
    assert_eq!(BTreeSet::from_iter(described), BTreeSet::from_iter(tabled));
}
