//! What is known of a delivery and its attempts.

use crate::Time;

crate::stored_enum! {
    pub enum Status {
        Pending = 0 "pending",
        Delivered = 1 "delivered",
        Dead = 2 "dead",
        Discarded = 3 "discarded",
    }
}

crate::stored_enum! {
    /// The kind of failure, by which dead letters are grouped and explained.
    pub enum Cause {
        Timeout = 1 "timeout",
        Connection = 2 "connection",
        Dns = 3 "dns",
        Tls = 4 "tls",
        /// The address guard refused the target.
        Blocked = 5 "blocked",
        Redirect = 6 "redirect",
        /// 401 or 403.
        Unauthorized = 7 "unauthorized",
        NotFound = 8 "not_found",
        Conflict = 9 "conflict",
        Gone = 10 "gone",
        RateLimited = 11 "rate_limited",
        /// Any other 4xx.
        Rejected = 12 "rejected",
        ServerError = 13 "server_error",
        /// A 2xx without the acknowledgement that the endpoint requires.
        NoAck = 14 "no_ack",
        /// The endpoint's filter failed on this event.
        Filter = 15 "filter",
        /// No OAuth2 token could be had.
        Token = 16 "token",
    }
}

/// One HTTP request of a delivery, as the log keeps it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    pub started_at: Time,
    pub duration_ms: u32,
    pub url: std::sync::Arc<str>,
    /// `Name: value` lines, with credentials masked.
    pub request_headers: String,
    pub status_code: Option<u16>,
    pub error: Option<String>,
    /// The start of the response's body.
    pub response: bytes::Bytes,
    pub correlation_id: Option<String>,
    /// Sent while the breaker was open and failed, so it used up no attempt.
    pub probe: bool,
    /// The receiver answered with `Idempotent-Replayed`.
    pub already_had_it: bool,
}
