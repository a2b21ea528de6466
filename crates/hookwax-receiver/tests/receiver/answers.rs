//! Settings, routing, and what duplicates get.

use std::time::Duration;

use axum::{Router, routing::post};
use hookwax_receiver::{Event, MemoryStore, Receiver};
use http::StatusCode;
use serde_json::{json, value::RawValue};

use crate::support::*;

fn receiver() -> Receiver {
    builder().build(MemoryStore::default()).unwrap()
}

#[tokio::test]
async fn a_duplicate_gets_the_stored_status_type_and_body() {
    let app = App::handling(receiver(), async |run| {
        (StatusCode::ACCEPTED, [("content-type", "text/csv")], format!("run\n{run}"))
    });
    assert!(!app.send(event("e1")).await.replayed());
    let again = app.send(event("e1")).await;
    assert_eq!((again.status, &again.body[..], again.replayed()), (202, &b"run\n0"[..], true));
    assert_eq!(again.headers["content-type"], "text/csv");
}

#[tokio::test]
async fn an_empty_or_huge_success_becomes_the_acknowledgement() {
    let app = App::handling(receiver(), async |run| match run {
        0 => (StatusCode::NO_CONTENT, String::new()),
        _ => (StatusCode::OK, "x".repeat(65 * 1024)),
    });
    for id in ["e1", "e1", "e2", "e2"] {
        let answer = app.send(event(id)).await;
        assert_eq!(
            (answer.status, answer.json()),
            (200, json!({"status": "accepted", "event_id": id}))
        );
    }
    assert_eq!(app.runs(), 2);
}

#[tokio::test]
async fn where_agreed_409_means_duplicate_and_nothing_else() {
    let receiver = builder().duplicates_conflict().build(MemoryStore::default()).unwrap();
    let app = App::handling(receiver, async |run| [StatusCode::CONFLICT, StatusCode::OK][run]);
    assert_eq!(app.send(event("e1")).await.status, 422);
    assert_eq!(app.send(event("e1")).await.status, 200);
    let again = app.send(event("e1")).await;
    assert_eq!((again.status, again.replayed()), (409, true));
}

#[tokio::test]
async fn a_nested_route_verifies_the_whole_path_and_keeps_the_data_as_sent() {
    let echo = async |event: Event| event.data::<&RawValue>().unwrap().get().to_owned();
    let inner = Router::new().route("/hook", post(echo).route_layer(receiver()));
    let data = r#"{"b":7615917337495251231123, "a":1.0}"#;
    let request = signed("/api/hook", "e1", envelope("e1", data));
    assert_eq!(send(&Router::new().nest("/api", inner), request).await.body, data);
}

#[tokio::test]
async fn the_public_path_is_verified_in_place_of_the_rewritten_one() {
    let mut rewritten = signed("/api/hook", "e1", envelope("e1", "{}"));
    *rewritten.uri_mut() = "/hook".parse().unwrap();
    let refused = App::new(builder()).send(rewritten.clone()).await;
    assert!(!refused.refused(401, "signature").contains("/hook"));
    assert_eq!(refused.json()["path"], "/hook");
    assert_eq!(App::new(builder().public_path("/api/hook")).send(rewritten).await.status, 200);
}

#[tokio::test]
async fn namespaces_keep_receivers_apart_in_one_store() {
    let (store, request) = (MemoryStore::default(), event("e1"));
    for (namespace, status) in [("a", 200), ("b", 200), ("a", 401)] {
        let receiver = builder().namespace(namespace).build(store.clone()).unwrap();
        let answer = App::handling(receiver, async |_| ()).send(request.clone()).await;
        assert_eq!((answer.status, answer.replayed()), (status, false));
    }
}

#[tokio::test]
async fn https_must_be_proven_unless_it_is_assumed() {
    let strict = || Receiver::builder([SECRET]).clock(|| 1_700_000_000);
    for (builder, forwarded, status) in [
        (strict(), None, 403),
        (strict(), Some("HTTPS, http"), 200),
        (strict(), Some("http, https"), 403),
        (strict().assume_https(), None, 200),
        (strict().assume_https(), Some("http"), 403),
        (strict().allow_http(), Some("http"), 200),
    ] {
        let mut request = event("e1");
        if let Some(scheme) = forwarded {
            request.headers_mut().insert("x-forwarded-proto", scheme.parse().unwrap());
        }
        assert_eq!(App::new(builder).send(request).await.status, status, "{forwarded:?}");
    }
}

#[tokio::test]
async fn a_schema_refusal_names_the_field_but_not_its_value() {
    let schema = json!({"properties": {"total": {"type": "integer"}}});
    let app = App::new(builder().schema("invoice.paid", schema));
    let body = envelope("e1", r#"{"total":"private"}"#);
    let detail = app.send(signed("/hook", "e1", body.clone())).await.refused(400, "schema");
    assert!(detail.contains("data/total") && !detail.contains("private"), "{detail}");
    let other_type = body.replace("invoice.paid", "invoice.sent");
    assert_eq!(app.send(signed("/hook", "e1", other_type)).await.status, 200);
    assert_eq!(app.send(signed("/hook", "e2", envelope("e2", r#"{"total":1}"#))).await.status, 200);
}

#[tokio::test]
async fn a_bad_envelope_still_uses_up_its_nonce() {
    let (app, request) = (App::new(builder()), signed("/hook", "e1", r#"["e1","a","b",1]"#));
    app.send(request.clone()).await.refused(400, "envelope");
    app.send(request).await.refused(401, "nonce");
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    for (builder, words) in [
        (Receiver::builder([""]), "empty"),
        (builder().public_path("hook"), "public path"),
        (builder().public_path("/hook?x"), "public path"),
        (builder().remember_for(Duration::ZERO), "remember"),
        (builder().tolerance(Duration::MAX), "tolerance"),
        (builder().schema("a.b", json!({"type": 7})), "a.b"),
    ] {
        let error = builder.build(MemoryStore::default()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
