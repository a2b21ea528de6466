//! What a receiver's answer means.

use std::borrow::Cow;
use std::time::Duration;

use http::{HeaderMap, StatusCode, header};

use crate::endpoint::Settings;
use crate::{Cause, Time, excerpt, retry};

/// Where receivers and their proxies put the id that finds a request in their logs, best first.
const CORRELATION_HEADERS: [&str; 9] = [
    "x-request-id",
    "x-correlation-id",
    "request-id",
    "correlation-id",
    "x-amzn-requestid",
    "x-amz-request-id",
    "x-ms-request-id",
    "x-trace-id",
    "cf-ray",
];

/// Why an attempt did not deliver.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub cause: Cause,
    /// Holds no secret, payload or URL of the endpoint.
    pub message: String,
    pub retryable: bool,
    pub retry_after: Option<Duration>,
    /// The receiver is short of capacity, so fewer requests should go at once.
    pub overloaded: bool,
}

impl Failure {
    /// A failure with no HTTP answer.
    pub fn new(cause: Cause, message: impl Into<String>) -> Failure {
        Failure {
            cause,
            message: message.into(),
            retryable: !matches!(cause, Cause::Blocked | Cause::Filter),
            retry_after: None,
            overloaded: cause == Cause::Timeout,
        }
    }
}

pub fn judge(
    response: &http::Response<bytes::Bytes>,
    event_id: &str,
    settings: &Settings,
    now: Time,
) -> Result<(), Failure> {
    let status = response.status();
    let code = status.as_u16();
    let cause = match code {
        200..=299 if !settings.require_ack || acknowledges(response.body(), event_id) => {
            return Ok(());
        }
        409 if settings.conflict_is_success => return Ok(()),
        200..=299 => Cause::NoAck,
        300..=399 => Cause::Redirect,
        401 | 403 => Cause::Unauthorized,
        404 => Cause::NotFound,
        408 => Cause::Timeout,
        409 => Cause::Conflict,
        410 => Cause::Gone,
        429 => Cause::RateLimited,
        400..=499 => Cause::Rejected,
        _ => Cause::ServerError,
    };
    let passing =
        matches!(cause, Cause::NoAck | Cause::Timeout | Cause::RateLimited | Cause::ServerError);
    let retry_after = text(response.headers(), header::RETRY_AFTER.as_str());
    Err(Failure {
        cause,
        message: describe(status, cause, response.headers()),
        retryable: passing || settings.retry_statuses.contains(&code),
        retry_after: retry_after.and_then(|header| retry::retry_after(header, now)),
        overloaded: matches!(code, 408 | 429 | 503),
    })
}

fn describe(status: StatusCode, cause: Cause, headers: &HeaderMap) -> String {
    let reason = status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
    let more = match (cause, text(headers, header::LOCATION.as_str())) {
        (Cause::NoAck, _) => ", but its body does not repeat the event_id".into(),
        // A redirect often carries the request's query, and any token in it, along.
        (Cause::Redirect, Some(location)) => {
            let target = location.split(['?', '#']).next().unwrap_or_default();
            format!(", not followed; Location: {}", excerpt(target, 300))
        }
        _ => String::new(),
    };
    format!("HTTP {}{reason}{more}", status.as_u16())
}

fn acknowledges(body: &[u8], event_id: &str) -> bool {
    #[derive(serde::Deserialize)]
    struct Ack<'a> {
        #[serde(borrow)]
        event_id: Cow<'a, str>,
    }
    let ack = crate::json::text(body).and_then(crate::json::object::<Ack>);
    ack.is_ok_and(|ack| ack.event_id == event_id)
}

pub fn correlation_id(headers: &HeaderMap) -> Option<String> {
    // Walking the few headers that are there is quicker than nine look-ups.
    let rank = |name: &http::HeaderName| CORRELATION_HEADERS.iter().position(|known| name == known);
    let (_, value) = headers.iter().filter_map(|(name, value)| Some((rank(name)?, value))).min()?;
    Some(excerpt(value.to_str().ok()?, 200))
}

/// Whether the receiver says that it had handled this event before.
pub fn already_had_it(headers: &HeaderMap) -> bool {
    text(headers, "idempotent-replayed").is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
