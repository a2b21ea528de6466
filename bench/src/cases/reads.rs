//! How long lists and searches take.

use std::time::Instant;

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::Method;
use serde_json::Value;

use super::{Bench, Rig};
use crate::client::{Connection, request};
use crate::load::percentile;

const ROUNDS: usize = 41;

/// The median of each call, in milliseconds.
pub(super) async fn time(rig: &Rig) -> Result<Vec<(&'static str, f64)>> {
    rig.server.settle().await?;
    let newest = rig.server.call(Method::GET, "/v1/deliveries?limit=200", Value::Null).await?;
    let field = |name: &str| newest["items"][199][name].as_str().unwrap_or_default();
    let mut connection = Connection::open(rig.server.address()).await?;
    let mut times = Vec::new();
    for pattern in [
        "/v1/events",
        "/v1/events/{event}",
        "/v1/events?event_id={event}",
        "/v1/events?event_type=invoice.paid",
        "/v1/events?event_type=never.sent",
        "/v1/events?partner=nobody",
        "/v1/events?unrouted=true",
        "/v1/events?until={time}",
        "/v1/deliveries",
        "/v1/deliveries/{delivery}",
        "/v1/deliveries?status=dead",
        "/v1/deliveries?status=pending",
        "/v1/deliveries?status=delivered",
        "/v1/deliveries?endpoint={endpoint}",
        "/v1/deliveries?endpoint={endpoint}&status=dead",
        "/v1/deliveries?event_id={event}",
        "/v1/deliveries?event_type=invoice.paid",
        "/v1/deliveries?event_type=invoice.paid&status=dead",
        "/v1/deliveries?event_type=never.sent",
        "/v1/deliveries?cause=timeout",
        "/v1/deliveries?until={time}",
        "/v1/backlog",
        "/metrics",
    ] {
        let path =
            (pattern.replace("{event}", field("event_id")).replace("{delivery}", field("id")))
                .replace("{endpoint}", field("endpoint_id"))
                .replace("{time}", field("created_at"));
        let mut samples = Vec::new();
        for _ in 0..ROUNDS {
            let began = Instant::now();
            let response = connection.send(request(Method::GET, &path).body(Bytes::new())?).await?;
            ensure!(response.status().is_success(), "{path}: {}", response.status());
            samples.push(began.elapsed());
        }
        times.push((pattern, percentile(samples, 0.5)));
    }
    Ok(times)
}

pub(super) fn compare(bench: &Bench, few: &[(&str, f64)], many: &[(&str, f64)]) {
    let mut ratios: Vec<_> =
        few.iter().zip(many).map(|((call, few), (_, many))| (many / few, call, many)).collect();
    ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (ratio, call, time) in ratios.iter().take(3) {
        let result = format_args!("{time:.2} ms = {ratio:.1} times that at a thousand: {call}");
        bench.say(&format!("of {} reads, the most slowed", ratios.len()), result);
    }
}
