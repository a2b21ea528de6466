//! The demo's partner: a correct receiver in front of an application that has its bad moments.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use hookwax_receiver::{Event, MemoryStore, Receiver};
use http::StatusCode;
use serde_json::Value;

/// The event that finds the partner's database down, twice.
pub const UNLUCKY_EVENT: &str = "INV-2:paid";

pub fn router(secret: &str) -> anyhow::Result<Router> {
    let checks = Receiver::builder([secret]).allow_http().build(MemoryStore::default())?;
    let routes = Router::new().route("/webhooks", post(book_invoice).route_layer(checks));
    Ok(routes.with_state(Arc::default()))
}

async fn book_invoice(State(outages): State<Arc<AtomicU8>>, event: Event) -> Response {
    if event.id() == UNLUCKY_EVENT && outages.fetch_add(1, Ordering::Relaxed) < 2 {
        return (StatusCode::SERVICE_UNAVAILABLE, "our database is down").into_response();
    }
    match event.data::<Value>() {
        Ok(invoice) if invoice["amount"].is_number() => event.accept().into_response(),
        _ => (StatusCode::UNPROCESSABLE_ENTITY, "amount must be a number").into_response(),
    }
}
