//! Bodies that are large, slow, broken or already read.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use axum::{Router, body::Body, extract::Request};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use hookwax_receiver::Event;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::Value;

use crate::support::*;

fn streamed(chunks: impl StreamExt<Item = Bytes> + Send + 'static) -> Body {
    Body::from_stream(chunks.map(Ok::<_, Infallible>))
}

#[tokio::test]
async fn the_limit_is_exact_for_whole_and_chunked_bodies() {
    let size = event("e1").body().len();
    for (limit, status) in [(size, 200), (size - 1, 413)] {
        let app = App::new(builder().max_body_bytes(limit));
        assert_eq!(app.send(event("e1")).await.status, status);
        let bytewise = |body: Bytes| stream::iter(body).map(|byte| vec![byte].into());
        assert_eq!(app.send(event("e2").map(bytewise).map(streamed)).await.status, status);
    }
}

#[tokio::test]
async fn an_endless_body_is_refused_while_it_is_read_signed_or_not() {
    let endless = || streamed(stream::repeat(vec![b' '; 4096].into()));
    let app = App::new(builder());
    app.send(event("e1").map(|_| endless())).await.refused(413, "size");
    app.send(Request::new(endless())).await.refused(413, "size");
}

#[tokio::test]
async fn stalled_bodies_cannot_take_more_than_the_budget() {
    let (app, chunk) = (App::new(builder()), Bytes::from(vec![b' '; 2 << 20]));
    let (release, released) = tokio::sync::oneshot::channel::<()>();
    let end = released.map(|_| Bytes::new()).shared();
    let mut stalled = Vec::new();
    for _ in 0..64 {
        let body = streamed(stream::iter([chunk.clone()]).chain(end.clone().into_stream()));
        let mut sending = Box::pin(app.send(event("e0").map(|_| body)));
        assert!(sending.as_mut().now_or_never().is_none());
        stalled.push(sending);
    }
    app.send(event("e1")).await.refused(503, "busy");
    drop(release);
    stalled.pop().unwrap().await.refused(401, "signature");
    assert_eq!(app.send(event("e1")).await.status, 200);
}

#[tokio::test]
async fn a_body_that_outlasts_the_window_is_stale() {
    let now = Arc::new(AtomicU64::new(1_700_000_000));
    let clock = now.clone();
    let app = App::new(builder().clock(move || clock.load(SeqCst)));
    let late = |body| stream::iter([body]).inspect(move |_| now.store(1_700_000_700, SeqCst));
    app.send(event("e1").map(late).map(streamed)).await.refused(401, "timestamp");
}

#[tokio::test]
async fn mistakes_in_the_set_up_are_named() {
    let mut emptied = event("e1").map(|_| Body::empty());
    emptied.headers_mut().insert("content-length", 90.into());
    assert!(App::new(builder()).send(emptied).await.refused(500, "setup").contains("raw body"));
    let unguarded = Router::new().fallback(async |event: Event| event.accept());
    assert!(send(&unguarded, event("e1")).await.refused(500, "setup").contains("layer"));
}

#[tokio::test]
async fn deep_nesting_does_not_overflow_the_stack() {
    let body = envelope("e1", &("[".repeat(500_000) + &"]".repeat(500_000)));
    assert_eq!(App::new(builder()).send(signed("/", "e1", body.clone())).await.status, 200);
    let with_schema = App::new(builder().schema("invoice.paid", true.into()));
    with_schema.send(signed("/", "e1", body)).await.refused(400, "schema");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_edited_body_runs_exactly_if_it_is_still_the_envelope(
        edits in vec((0..100usize, any::<u8>()), 1..3),
    ) {
        let mut body = envelope("e1", r#"{"a":[1,"two"]}"#).into_bytes();
        edits.into_iter().for_each(|(at, byte)| body[at] = byte);
        let fits = serde_json::from_slice::<Value>(&body).is_ok_and(|read| {
            let texts = read["event_type"].is_string() && read["occurred_at"].is_string();
            texts && read["event_id"] == "e1" && read.get("data").is_some()
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let answer = runtime.block_on(App::new(builder()).send(signed("/", "e1", body)));
        prop_assert_eq!(answer.status, if fits { 200 } else { 400 });
    }
}
