//! The development receiver: what it reports, and how it misbehaves.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::{Router, body::Body};
use bytes::Bytes;
use hookwax_kit::check::{self, Target};
use hookwax_kit::listen::{self, Fault, Options, Seen, Verdict};
use hookwax_signature::{Key, Signed};
use http::{Request, Response, StatusCode};
use tokio::time::Instant;
use tower::ServiceExt;

const BODY: &str =
    r#"{"event_id":"e1","event_type":"a.b","occurred_at":"2026-01-01T00:00:00Z","data":1.10}"#;

struct Listener(Router, Arc<Mutex<Vec<Seen>>>);

impl Listener {
    fn new(secrets: &[&str], fault: Fault) -> Self {
        let secrets = secrets.iter().map(|&secret| secret.to_owned()).collect();
        let log = Arc::new(Mutex::new(Vec::new()));
        let (options, writer) = (Options { secrets, public_path: None, fault }, log.clone());
        Self(listen::router(options, move |seen| writer.lock().unwrap().push(seen)).unwrap(), log)
    }

    async fn call(&self, request: Request<Bytes>) -> Response<Bytes> {
        let (head, body) =
            self.0.clone().oneshot(request.map(Body::from)).await.unwrap().into_parts();
        Response::from_parts(head, axum::body::to_bytes(body, usize::MAX).await.unwrap())
    }

    async fn send(&self, secret: &str, nonce: &str) -> (Response<Bytes>, Seen) {
        let timestamp = &jiff::Timestamp::now().as_second().to_string();
        let signed = Signed { method: "POST", path: "/h", timestamp, nonce, body: BODY.as_bytes() };
        let request = Request::post("/h?token=hidden")
            .header("x-timestamp", timestamp)
            .header("x-nonce", nonce)
            .header("x-signature", Key::new(secret).unwrap().sign(&signed).as_str())
            .header("idempotency-key", "e1")
            .header("authorization", "Bearer token");
        let response = self.call(request.body(BODY.into()).unwrap()).await;
        (response, self.1.lock().unwrap().pop().unwrap())
    }
}

#[tokio::test(start_paused = true)]
async fn it_passes_the_strict_check() {
    let listener = &Listener::new(&["old", "new"], Fault::default());
    let send = |request| async move { Ok(listener.call(request).await) };
    let report = check::run(&Target::new("http://localhost/h", "new"), send).await.unwrap();
    assert!(report.passed(true), "{report:#?}");
}

#[tokio::test]
async fn each_request_is_reported_with_its_verdict_and_no_credential() {
    let listener = Listener::new(&["secret"], Fault::default());
    let (_, seen) = listener.send("secret", "n1").await;
    assert_eq!((seen.verdict, seen.status, &*seen.body), (Verdict::Verified, 200, BODY));
    assert_eq!(seen.event_id.as_deref(), Some("e1"));
    assert!(!serde_json::to_string(&seen).unwrap().contains("token"));
    assert_eq!(listener.send("secret", "n2").await.1.verdict, Verdict::Duplicate);
    let (_, replay) = listener.send("secret", "n2").await;
    assert_eq!((replay.verdict, replay.status), (Verdict::Refused, 401));
}

#[tokio::test]
async fn a_mismatch_is_explained_to_the_developer_and_not_to_the_sender() {
    let (response, seen) = Listener::new(&["secret\n"], Fault::default()).send("secret", "n").await;
    assert!(seen.reason.as_ref().unwrap().contains("Save the secret again"), "{seen:?}");
    assert!(!String::from_utf8_lossy(response.body()).contains("Save the secret again"));
}

#[tokio::test]
async fn without_a_secret_it_acknowledges_and_says_that_it_did_not_verify() {
    let (response, seen) = Listener::new(&[], Fault::default()).send("any", "n").await;
    assert_eq!((seen.verdict, seen.status), (Verdict::Unverified, 200));
    assert!(String::from_utf8_lossy(response.body()).contains(r#""event_id":"e1""#));
}

#[tokio::test(start_paused = true)]
async fn it_fails_and_stalls_as_often_as_told_then_handles_the_event() {
    let stall = Duration::from_secs(20);
    let (status, retry_after) = (Some(StatusCode::TOO_MANY_REQUESTS), Some(Duration::from_secs(7)));
    let listener = Listener::new(&["secret"], Fault { status, retry_after, stall, times: Some(2) });
    assert_eq!(listener.send("forged", "n0").await.0.status(), 401);
    let start = Instant::now();
    for nonce in ["n1", "n2"] {
        let (response, _) = listener.send("secret", nonce).await;
        assert_eq!(response.status(), 429);
        assert_eq!(response.headers()["retry-after"], "7");
    }
    let (_, seen) = listener.send("secret", "n3").await;
    assert_eq!((seen.verdict, seen.status), (Verdict::Verified, 200));
    assert_eq!(start.elapsed().as_secs(), 2 * stall.as_secs());
}
