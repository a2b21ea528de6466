//! The gate's Prometheus metrics. No label holds anything that a sender chose.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use hookwax_receiver::{IDEMPOTENT_REPLAYED, Refusal};
use http::header::CONTENT_TYPE;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use super::upstream::Outcome;

type ByLabel = Family<[(&'static str, &'static str); 1], Counter>;

pub struct Metrics {
    registry: Registry,
    accepted: Counter,
    declined: Counter,
    no_answer: Counter,
    duplicate: Counter,
    refusals: ByLabel,
    upstream_seconds: Histogram,
}

impl Metrics {
    pub fn new() -> Self {
        let (events, refusals) = (ByLabel::default(), ByLabel::default());
        let upstream_seconds = Histogram::new(exponential_buckets(0.001, 4.0, 9));
        let mut registry = Registry::with_prefix("hookwax_gate");
        registry.register("events", "Requests that passed the checks, by outcome", events.clone());
        registry.register("refusals", "Refused requests, by failed check", refusals.clone());
        registry.register("upstream_seconds", "The application's time", upstream_seconds.clone());
        let [accepted, declined, no_answer, duplicate] =
            ["accepted", "declined", "no_answer", "duplicate"]
                .map(|outcome| events.get_or_create(&[("outcome", outcome)]).clone());
        Self { registry, accepted, declined, no_answer, duplicate, refusals, upstream_seconds }
    }

    pub fn forwarded(&self, outcome: Outcome, took: Duration) {
        self.upstream_seconds.observe(took.as_secs_f64());
        match outcome {
            Outcome::Accepted => self.accepted.inc(),
            Outcome::Declined => self.declined.inc(),
            Outcome::NoAnswer => self.no_answer.inc(),
        };
    }

    /// Counts the answers that the receiver layer gave by itself.
    pub fn answered(&self, response: &Response) {
        if let Some(refusal) = response.extensions().get::<Refusal>() {
            self.refusals.get_or_create(&[("check", refusal.check())]).inc();
        } else if response.headers().contains_key(IDEMPOTENT_REPLAYED) {
            self.duplicate.inc();
        }
    }

    pub fn page(&self) -> Response {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a String takes any text");
        let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
        ([(CONTENT_TYPE, format)], text).into_response()
    }
}
