//! An hour of a small shop's webhooks, so that the demo's dashboard has something to show.
//!
//! The traffic is real. Only the clock is not: it starts an hour ago and skips a minute at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use hookwax_core::Time;
use hookwax_engine::{Clock, SystemClock};
use hookwax_net::serve::{Options, serve};
use hookwax_receiver::{Event, MemoryStore, Receiver};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::time::sleep;

use crate::client::{Client, v1};
use crate::output::Item;

const MINUTES: u32 = 59;
const TYPES: [(&str, &str); 3] = [
    ("invoice.paid", "An invoice was paid in full."),
    ("order.created", "A customer placed an order."),
    ("order.shipped", "An order left the warehouse."),
];
const PARTNERS: [(&str, &str); 4] = [
    ("acme", "Acme accounting"),
    ("globex", "Globex warehouse"),
    ("initech", "Initech CRM"),
    ("umbrella", "Umbrella analytics"),
];

pub struct Rewound {
    minutes_behind: AtomicU32,
}

impl Rewound {
    pub fn new() -> Arc<Rewound> {
        Arc::new(Rewound { minutes_behind: MINUTES.into() })
    }

    fn behind(&self) -> u32 {
        self.minutes_behind.load(Ordering::Relaxed)
    }
}

impl Clock for Rewound {
    fn now(&self) -> Time {
        SystemClock.now() - Duration::from_secs(60) * self.behind()
    }
}

/// Leaves the clock at the present.
pub async fn play(client: &Client, clock: &Arc<Rewound>) -> anyhow::Result<()> {
    for (name, description) in TYPES {
        let entry = json!({"description": description, "example": data(name, 1)});
        client
            .call::<Item>(Method::PUT, &v1(["event-types", name]), entry.to_string().into())
            .await?;
    }
    for (partner, name) in PARTNERS {
        add_partner(client, clock, partner, name).await?;
    }
    let mut numbers = 1000..;
    for behind in (0..=MINUTES).rev() {
        clock.minutes_behind.store(behind, Ordering::Relaxed);
        let busy = 24.0 + 8.0 * (f64::from(behind) / 7.0).cos() + f64::from(behind * behind % 7);
        let events: Vec<_> = numbers.by_ref().take(busy as usize).map(event).collect();
        client.post::<Item>(&v1(["events"]), &events).await?;
        sleep(Duration::from_millis(80)).await;
    }
    Ok(())
}

fn event(number: usize) -> Value {
    let ((name, _), (partner, _)) = (TYPES[number % 3], PARTNERS[number % 4]);
    let id = format!("SO-{number}:{}", name.rsplit('.').next().unwrap_or(name));
    json!({"event_id": id, "event_type": name, "partner": partner, "data": data(name, number)})
}

fn data(event_type: &str, number: usize) -> Value {
    let (order, quantity) = (format!("SO-{number}"), number % 5 + 1);
    let currency = if number.is_multiple_of(11) { "euro" } else { "EUR" };
    let lines = json!([{"sku": "WAX-RED", "quantity": quantity, "unit_price": 19.95}]);
    match event_type {
        "order.shipped" => json!({"order": order, "parcels": quantity, "signature_needed": false}),
        _ => json!({"order": order, "currency": currency, "lines": lines}),
    }
}

async fn add_partner(
    client: &Client,
    clock: &Arc<Rewound>,
    partner: &'static str,
    name: &str,
) -> anyhow::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/webhooks", listener.local_addr()?);
    let settings = json!({"url": url, "partner": partner, "name": name});
    let endpoint: Item = client.post(&v1(["endpoints"]), &settings).await?;
    let (for_checks, clock) = (clock.clone(), clock.clone());
    let checks = Receiver::builder([endpoint.text("secret")])
        .allow_http()
        .clock(move || for_checks.now().unix_seconds() as u64)
        .build(MemoryStore::default())?;
    let handler = move |event| answer(partner, clock.behind(), event);
    let routes = Router::new().route("/webhooks", post(handler).route_layer(checks));
    tokio::spawn(serve(listener, routes, Options::default(), std::future::pending()));
    Ok(())
}

/// One partner is strict, one has two short outages, and one is down by the end.
async fn answer(partner: &str, minutes_ago: u32, event: Event) -> Response {
    sleep(Duration::from_millis(rand::random_range(2..20))).await;
    let refusal = |status, error| (status, axum::Json(json!({"error": error}))).into_response();
    let bad_currency = event.data::<Value>().is_ok_and(|data| data["currency"] == "euro");
    let response = match (partner, minutes_ago) {
        ("globex", 20..=21 | 38..=40) => refusal(StatusCode::SERVICE_UNAVAILABLE, "deploying"),
        ("umbrella", 0..=5) => refusal(StatusCode::INTERNAL_SERVER_ERROR, "disk full"),
        ("initech", 11..=12) => refusal(StatusCode::NOT_FOUND, "no such route"),
        ("acme", _) if bad_currency => {
            refusal(StatusCode::UNPROCESSABLE_ENTITY, "currency must be an ISO 4217 code")
        }
        _ => event.accept().into_response(),
    };
    ([("x-request-id", format!("req_{:08x}", rand::random::<u32>()))], response).into_response()
}
