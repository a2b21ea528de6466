//! What the listener says about one request.

use std::time::Duration;

use axum::response::Response;
use hookwax_receiver::{IDEMPOTENT_REPLAYED, Refusal};
use hookwax_signature::{Cause, Request, explain};
use http::{HeaderName, HeaderValue, request::Parts};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Verified,
    /// Verified, and handled before.
    Duplicate,
    Refused,
    /// The listener has no secret.
    Unverified,
}

/// All its text is the sender's, so escape it.
#[derive(Debug, Clone, Serialize)]
pub struct Seen {
    pub time: Timestamp,
    pub method: String,
    pub path: String,
    pub verdict: Verdict,
    /// Why it was refused, and the likely fix.
    pub reason: Option<String>,
    /// Of the answer.
    pub status: u16,
    pub stall_ms: u128,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// As much of an envelope as a body has.
#[derive(Default, Deserialize)]
pub(super) struct Heading {
    pub event_id: Option<String>,
    event_type: Option<String>,
}

impl Heading {
    pub fn of(body: &[u8]) -> Self {
        serde_json::from_slice(body).unwrap_or_default()
    }
}

impl Seen {
    pub(super) fn new(
        head: &Parts,
        body: &[u8],
        response: &Response,
        stall: Duration,
        secrets: &[String],
    ) -> Self {
        let time = Timestamp::now();
        let refusal = response.extensions().get::<Refusal>();
        let verdict = match refusal {
            Some(_) => Verdict::Refused,
            None if secrets.is_empty() => Verdict::Unverified,
            None if response.headers().contains_key(IDEMPOTENT_REPLAYED) => Verdict::Duplicate,
            None => Verdict::Verified,
        };
        let reason = refusal.map(|refusal| match refusal {
            Refusal::Mismatch { path } => {
                let (method, headers) = (head.method.as_str(), head.headers.iter().collect());
                likely_cause(&Request { method, path, headers, body }, secrets, time).to_string()
            }
            other => other.to_string(),
        });
        let Heading { event_id, event_type } = Heading::of(body);
        Self {
            time,
            method: head.method.to_string(),
            path: head.uri.path().to_owned(),
            verdict,
            reason,
            status: response.status().as_u16(),
            stall_ms: stall.as_millis(),
            event_id,
            event_type,
            headers: head.headers.iter().map(shown).collect(),
            body: String::from_utf8_lossy(body).into_owned(),
        }
    }
}

fn likely_cause(request: &Request<'_>, secrets: &[String], now: Timestamp) -> Cause {
    let now = now.as_second().unsigned_abs();
    let mut causes = secrets.iter().filter_map(|secret| explain(secret, request, now).ok()?);
    causes.find(|cause| *cause != Cause::Unknown).unwrap_or(Cause::Unknown)
}

/// Hides the value of a header whose name suggests a credential.
fn shown((name, value): (&HeaderName, &HeaderValue)) -> (String, String) {
    let hints = ["auth", "cookie", "key", "password", "secret", "token"];
    let hidden = name != "idempotency-key" && hints.iter().any(|hint| name.as_str().contains(hint));
    let value = if hidden { "(hidden)".into() } else { String::from_utf8_lossy(value.as_bytes()) };
    (name.to_string(), value.into_owned())
}
