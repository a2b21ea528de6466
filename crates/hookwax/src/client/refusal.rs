//! The server's problem documents.

use std::fmt;
use std::time::Duration;

use http::StatusCode;
use http::header::RETRY_AFTER;
use serde::Deserialize;

#[derive(Debug, thiserror::Error)]
pub struct Refusal {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    pub problem: Problem,
}

#[derive(Debug, Default, Deserialize)]
pub struct Problem {
    pub detail: Option<String>,
    /// The bad events of a batch.
    #[serde(default)]
    pub errors: Vec<BadEvent>,
}

#[derive(Debug, Deserialize)]
pub struct BadEvent {
    pub index: usize,
    pub detail: String,
}

impl Refusal {
    pub(super) fn new(head: &http::response::Parts, body: &[u8]) -> Refusal {
        let seconds = || head.headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok();
        Refusal {
            status: head.status,
            retry_after: seconds().map(Duration::from_secs),
            // A proxy's error page is no problem document.
            problem: serde_json::from_slice(body).unwrap_or_default(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.problem.detail {
            Some(detail) => write!(f, "{} ({})", crate::output::printable(detail), self.status),
            None => write!(f, "the server answered {}", self.status),
        }
    }
}
