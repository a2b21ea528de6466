//! The gate: the receiver's checks as a reverse proxy in front of any application.

mod headers;
mod metrics;
mod store;
mod upstream;

use std::{convert::Infallible, sync::Arc, time::Instant};

use axum::{
    Router,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::get,
};
use hookwax_receiver::Receiver;
use http::Method;
use tower::{Layer, ServiceExt, service_fn};

use metrics::Metrics;
pub use store::{OpenError, open_file, open_url};
pub use upstream::{Upstream, UpstreamError};

/// Lets through to the application only the events that pass the receiver's checks.
#[derive(Clone)]
pub struct Gate(Arc<Parts>);

struct Parts {
    receiver: Receiver,
    upstream: Upstream,
    metrics: Metrics,
}

impl Gate {
    pub fn new(receiver: Receiver, upstream: Upstream) -> Self {
        Self(Arc::new(Parts { receiver, upstream, metrics: Metrics::new() }))
    }

    /// What senders reach: webhooks on every path, and `GET /healthz`.
    pub fn router(&self) -> Router {
        Router::new().fallback(pass).with_state(self.clone())
    }

    /// `GET /metrics`, for a listener that strangers cannot reach.
    pub fn metrics_router(&self) -> Router {
        let gate = self.clone();
        Router::new().route("/metrics", get(async move || gate.0.metrics.page()))
    }

    /// Waits for the application's answers to events whose senders hung up.
    pub async fn drained(&self) {
        self.0.receiver.drained().await;
    }
}

async fn pass(State(gate): State<Gate>, request: Request) -> Response {
    if request.method() == Method::GET && request.uri().path() == "/healthz" {
        return "ok\n".into_response();
    }
    let parts = gate.0.clone();
    let forward = service_fn(move |request| {
        let (parts, started) = (parts.clone(), Instant::now());
        async move {
            let (outcome, response) = parts.upstream.forward(request).await;
            parts.metrics.forwarded(outcome, started.elapsed());
            Ok::<_, Infallible>(response)
        }
    });
    let Ok(response) = gate.0.receiver.layer(forward).oneshot(request).await;
    gate.0.metrics.answered(&response);
    response
}
