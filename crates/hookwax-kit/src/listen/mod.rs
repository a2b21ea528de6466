//! A receiver for development: it verifies each request, reports it, and misbehaves when told to.

mod seen;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use bytes::Bytes;
use hookwax_receiver::{BuildError, DEFAULT_MAX_BODY_BYTES, MemoryStore, Receiver, Refusal};
use http::{StatusCode, header::RETRY_AFTER};
use serde_json::json;

pub use seen::{Seen, Verdict};

#[derive(Default)]
pub struct Options {
    /// With none, nothing is verified and every request is acknowledged.
    pub secrets: Vec<String>,
    /// The path that the sender signs, if a tunnel or proxy rewrites it.
    pub public_path: Option<String>,
    pub fault: Fault,
}

/// What happens to a request that passes the checks.
#[derive(Default)]
pub struct Fault {
    /// Answer with this status, and leave the event unhandled.
    pub status: Option<StatusCode>,
    /// Sent with that status.
    pub retry_after: Option<Duration>,
    /// Hold the answer back for so long.
    pub stall: Duration,
    /// Only so many times, then behave.
    pub times: Option<u64>,
}

struct Listener {
    options: Options,
    arrivals: AtomicU64,
    report: Box<dyn Fn(Seen) + Send + Sync>,
}

/// Marks a response that the fault applies to.
#[derive(Clone)]
struct Faulty;

/// Takes requests at any path, and calls `report` for each before answering it.
pub fn router(
    options: Options,
    report: impl Fn(Seen) + Send + Sync + 'static,
) -> Result<Router, BuildError> {
    let mut router = Router::new().fallback(handle);
    if !options.secrets.is_empty() {
        let mut builder = Receiver::builder(&options.secrets).allow_http();
        if let Some(path) = &options.public_path {
            builder = builder.public_path(path);
        }
        router = router.layer(builder.build(MemoryStore::default())?);
    }
    let listener =
        Arc::new(Listener { options, arrivals: AtomicU64::new(0), report: Box::new(report) });
    Ok(router.layer(from_fn_with_state(listener.clone(), observe)).with_state(listener))
}

async fn handle(State(listener): State<Arc<Listener>>, body: Bytes) -> Response {
    let fault = &listener.options.fault;
    let earlier = listener.arrivals.fetch_add(1, Ordering::Relaxed);
    let faulty = fault.times.is_none_or(|times| earlier < times);
    let mut response = match fault.status.filter(|_| faulty) {
        Some(status) => {
            let wait = fault.retry_after.map(|wait| [(RETRY_AFTER, wait.as_secs().to_string())]);
            let body = json!({"status": "failed", "detail": "hookwax listen was told to fail"});
            (status, wait, Json(body)).into_response()
        }
        None => {
            let event_id = seen::Heading::of(&body).event_id;
            Json(json!({"status": "accepted", "event_id": event_id})).into_response()
        }
    };
    if faulty {
        response.extensions_mut().insert(Faulty);
    }
    response
}

async fn observe(State(listener): State<Arc<Listener>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let limit = DEFAULT_MAX_BODY_BYTES;
    let (response, body) = match to_bytes(body, limit).await {
        Ok(body) => {
            (next.run(Request::from_parts(head.clone(), Body::from(body.clone()))).await, body)
        }
        Err(_) => (Refusal::TooLarge { limit }.into_response(), Bytes::new()),
    };
    let faulty = response.extensions().get::<Faulty>().is_some();
    let stall = if faulty { listener.options.fault.stall } else { Duration::ZERO };
    (listener.report)(Seen::new(&head, &body, &response, stall, &listener.options.secrets));
    if !stall.is_zero() {
        tokio::time::sleep(stall).await;
    }
    response
}
