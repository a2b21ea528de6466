//! Standard Webhooks, which has no nonce and signs no path.

use axum::extract::Request;
use bytes::Bytes;
use hookwax_receiver::MemoryStore;
use hookwax_signature::standard::Key;
use http::{Method, StatusCode};

use crate::support::*;

fn standard(path: &str, timestamp: &str) -> Request<Bytes> {
    let body = envelope("e1", "{}");
    Request::post(path)
        .header("webhook-id", "dlv_1")
        .header("webhook-timestamp", timestamp)
        .header(
            "webhook-signature",
            Key::new(SECRET).unwrap().sign("dlv_1", timestamp, body.as_bytes()),
        )
        .body(body.into())
        .unwrap()
}

#[tokio::test]
async fn a_copy_gets_the_stored_answer_and_runs_at_no_path() {
    let app = App::new(builder());
    assert_eq!(app.send(standard("/hook", TIMESTAMP)).await.status, 200);
    assert!(app.send(standard("/hook", TIMESTAMP)).await.replayed());
    app.send(standard("/elsewhere", TIMESTAMP)).await.refused(503, "nonce");
    assert_eq!(app.runs(), 1);
}

#[tokio::test]
async fn a_retry_within_the_second_is_asked_to_come_again() {
    let receiver = builder().build(MemoryStore::default()).unwrap();
    let app = App::handling(receiver, async |run| [StatusCode::BAD_GATEWAY, StatusCode::OK][run]);
    assert_eq!(app.send(standard("/hook", TIMESTAMP)).await.status, 502);
    app.send(standard("/hook", TIMESTAMP)).await.refused(503, "nonce");
    assert_eq!(app.send(standard("/hook", "1700000001")).await.status, 200);
}

#[tokio::test]
async fn a_request_signed_both_ways_cannot_come_back_without_its_nonce() {
    let (app, mut both) = (App::new(builder()), event("e1"));
    both.headers_mut().extend(standard("/hook", TIMESTAMP).into_parts().0.headers);
    assert_eq!(app.send(both).await.status, 200);
    app.send(standard("/elsewhere", TIMESTAMP)).await.refused(503, "nonce");
    assert_eq!(app.runs(), 1);
}

#[tokio::test]
async fn the_unsigned_method_and_key_are_held_to_what_is_signed() {
    let (app, mut delete) = (App::new(builder()), standard("/hook", TIMESTAMP));
    let mut rekeyed = delete.clone();
    *delete.method_mut() = Method::DELETE;
    app.send(delete).await.refused(401, "signature");
    rekeyed.headers_mut().insert("idempotency-key", "e2".parse().unwrap());
    app.send(rekeyed).await.refused(400, "idempotency_key");
}
