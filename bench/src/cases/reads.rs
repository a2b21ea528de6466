//! How long lists, searches and pages take.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::{Method, header};
use serde_json::Value;

use super::{Bench, Rig};
use crate::client::{API_KEY, Connection, request};
use crate::load::percentile;

const ROUNDS: usize = 41;
const BETWEEN_CLICKS: Duration = Duration::from_millis(100);

const CALLS: &[&str] = &[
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
];

const PAGES: &[&str] = &[
    "/",
    "/?range=7d",
    "/events",
    "/events?event_type=invoice.paid",
    "/event?id={event}",
    "/search?q={event}",
    "/search?q=nothing",
    "/deliveries",
    "/deliveries?status=pending",
    "/deliveries/{delivery}",
    "/dead-letters",
    "/endpoints",
    "/endpoints/{endpoint}",
    "/event-types",
    "/keys",
    "/audit",
    "/nodes",
];

/// The median of each call and page, in milliseconds.
pub(super) async fn time(rig: &Rig) -> Result<Vec<(&'static str, f64)>> {
    rig.server.settle().await?;
    let newest = rig.server.call(Method::GET, "/v1/deliveries?limit=200", Value::Null).await?;
    let field = |name: &str| newest["items"][199][name].as_str().unwrap_or_default();
    let mut connection = Connection::open(rig.server.address()).await?;
    let cookie = sign_in(&mut connection).await?;
    let mut times = Vec::new();
    for &pattern in CALLS.iter().chain(PAGES) {
        let path =
            (pattern.replace("{event}", field("event_id")).replace("{delivery}", field("id")))
                .replace("{endpoint}", field("endpoint_id"))
                .replace("{time}", field("created_at"));
        let mut samples = Vec::new();
        for _ in 0..ROUNDS {
            let request = request(Method::GET, &path).header(header::COOKIE, &cookie);
            let began = Instant::now();
            let response = connection.send(request.body(Bytes::new())?).await?;
            samples.push(began.elapsed());
            let leads_to = response.headers().get(header::LOCATION);
            let found =
                leads_to.is_some_and(|it| it.as_bytes().ends_with(field("event_id").as_bytes()));
            ensure!(response.status().is_success() || found, "{path}: {}", response.status());
        }
        times.push((pattern, percentile(samples, 0.5)));
    }
    Ok(times)
}

/// Opens ten pages a second, until one fails.
pub(super) async fn browse(rig: &Rig) -> Result<Infallible> {
    let mut connection = Connection::open(rig.server.address()).await?;
    let cookie = sign_in(&mut connection).await?;
    loop {
        for path in PAGES.iter().filter(|path| !path.contains('{')) {
            let request = request(Method::GET, path).header(header::COOKIE, &cookie);
            let status = connection.send(request.body(Bytes::new())?).await?.status();
            ensure!(status.is_success(), "{path}: {status}");
            tokio::time::sleep(BETWEEN_CLICKS).await;
        }
    }
}

async fn sign_in(connection: &mut Connection) -> Result<String> {
    let form = http::Request::post("/sign-in")
        .header(header::HOST, "127.0.0.1")
        .header(header::ORIGIN, "http://127.0.0.1")
        .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    let response = connection.send(form.body(format!("token={API_KEY}").into())?).await?;
    let cookie = response.headers().get(header::SET_COOKIE).context("cannot sign in")?;
    Ok(cookie.to_str()?.split(';').take(1).collect())
}

pub(super) fn compare(bench: &Bench, few: &[(&str, f64)], many: &[(&str, f64)]) {
    for (kind, patterns) in [("calls", CALLS), ("pages", PAGES)] {
        let mut ratios: Vec<_> = (few.iter().zip(many))
            .filter(|((pattern, _), _)| patterns.contains(pattern))
            .map(|((pattern, few), (_, many))| (many / few, pattern, many))
            .collect();
        ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (ratio, pattern, time) in ratios.iter().take(3) {
            let result =
                format_args!("{time:.2} ms = {ratio:.1} times that at a thousand: {pattern}");
            bench.say(&format!("of {} {kind}, the most slowed", ratios.len()), result);
        }
    }
}
