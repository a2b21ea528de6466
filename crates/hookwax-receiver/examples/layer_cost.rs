//! Prints what the layer adds to a request with 1 KiB of data, on the memory store:
//! `cargo run --release -p hookwax-receiver --example layer_cost`.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use axum::{body::Body, extract::Request, response::Response};
use hookwax_receiver::{MemoryStore, Receiver};
use hookwax_signature::{Key, Signed};
use tower::{Layer, Service, ServiceExt, service_fn};

const ROUNDS: usize = 1000;
/// Few enough that a request is still in the cache, as one fresh from a socket would be.
const REQUESTS_A_ROUND: usize = 200;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let key = Key::new("secret")?;
    let receiver = Receiver::builder(["secret"]).allow_http().clock(|| 1_700_000_000);
    let bare = service_fn(async |_: Request| Ok(Response::new(Body::empty())));
    let checked = receiver.build(MemoryStore::default())?.layer(bare);
    let mut added = Vec::new();
    for round in 0..ROUNDS {
        let requests = || (0..REQUESTS_A_ROUND).map(|n| request(&key, round, n)).collect();
        let with = time(checked.clone(), requests()).await;
        added.push(with.saturating_sub(time(bare, requests()).await) / REQUESTS_A_ROUND as u32);
    }
    added.sort();
    println!("{:?} a request in the median round", added[ROUNDS / 2]);
    Ok(())
}

async fn time(
    service: impl Service<Request, Response = Response, Error = Infallible> + Clone,
    requests: Vec<Request>,
) -> Duration {
    let started = Instant::now();
    for request in requests {
        let Ok(response) = service.clone().oneshot(request).await;
        assert!(response.status().is_success());
    }
    started.elapsed()
}

fn request(key: &Key, round: usize, n: usize) -> Request {
    let id = format!("{round:016x}{n:016x}");
    let line = r#"{"sku":"A-100042","name":"Blue widget","count":3,"cents":12950},"#;
    let data = format!("[{}0]", line.repeat(1024 / line.len()));
    let body = format!(
        r#"{{"event_id":"{id}","event_type":"a.b","occurred_at":"2026-01-01T00:00:00Z","data":{data}}}"#
    );
    let (path, timestamp) = ("/webhooks", "1700000000");
    let signed = Signed { method: "POST", path, timestamp, nonce: &id, body: body.as_bytes() };
    Request::post(path)
        .header("x-timestamp", timestamp)
        .header("x-nonce", &id)
        .header("x-signature", key.sign(&signed).as_str())
        .header("idempotency-key", &id)
        .body(Body::from(body))
        .expect("the headers are ASCII")
}
