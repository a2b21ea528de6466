//! Sends probes to the target, and reads their answers.

use std::{fmt, time::Duration};

use bytes::Bytes;
use futures_util::future::join_all;
use hookwax_signature::Key;
use http::{HeaderValue, Method, Request, Response, Uri, header};
use tokio::time::{Instant, timeout};
use url::Url;

use super::probe::{IDEMPOTENCY_KEY, NONCE, Probe, SIGNATURE, TIMESTAMP};
use super::{Target, TargetError, Transport};

const AT_ONCE: usize = 8;
const QUOTED_CHARACTERS: usize = 200;
const USER_AGENT: &str = concat!("hookwax/", env!("CARGO_PKG_VERSION"));

pub struct Session<'a, T> {
    pub target: &'a Target<'a>,
    pub url: Url,
    uri: Uri,
    key: Key,
    transport: T,
}

impl<'a, T: Transport> Session<'a, T> {
    pub fn new(target: &'a Target, url: Url, key: Key, transport: T) -> Result<Self, TargetError> {
        if target.signed_path.is_some_and(|path| !path.starts_with('/') || path.contains('?')) {
            return Err(TargetError::SignedPath);
        }
        let own = [TIMESTAMP, NONCE, SIGNATURE, IDEMPOTENCY_KEY, "content-type", "content-length"];
        if let Some(name) = own.into_iter().find(|&name| target.headers.contains_key(name)) {
            return Err(TargetError::Header(name));
        }
        let uri = url.as_str().parse().expect("a normalised URL is a URI");
        Ok(Self { target, url, uri, key, transport })
    }

    pub fn signed_path(&self) -> &str {
        self.target.signed_path.unwrap_or(self.uri.path())
    }

    /// A valid request for a new event.
    pub fn probe(&self) -> Probe {
        Probe::new(self.key.clone(), self.signed_path().to_owned())
    }

    pub async fn send(&self, probe: &Probe) -> Answer {
        let mut request = Request::new(probe.body.clone());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.uri.clone();
        let headers = request.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        headers.extend(self.target.headers.clone());
        headers.extend(probe.headers.clone());

        let (start, limit) = (Instant::now(), self.target.timeout);
        let response = timeout(limit, self.transport.send(request)).await;
        let response = response.unwrap_or_else(|_| Err(format!("timed out after {limit:?}")));
        Answer { response, elapsed: start.elapsed() }
    }

    pub async fn send_at_once(&self, probe: impl Fn() -> Probe) -> Vec<Answer> {
        let probes: Vec<Probe> = (0..AT_ONCE).map(|_| probe()).collect();
        join_all(probes.iter().map(|probe| self.send(probe))).await
    }
}

pub struct Answer {
    response: Result<Response<Bytes>, String>,
    pub elapsed: Duration,
}

impl Answer {
    pub fn status(&self) -> Option<u16> {
        Some(self.response.as_ref().ok()?.status().as_u16())
    }

    pub fn accepted(&self) -> bool {
        matches!(self.status(), Some(200..300))
    }

    /// Whether it has this status, with 403 counting as 401.
    pub fn is(&self, status: u16) -> bool {
        self.status() == Some(status) || (status == 401 && self.status() == Some(403))
    }

    pub fn replayed(&self) -> bool {
        self.header("idempotent-replayed").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.as_ref().ok()?.headers().get(name)?.to_str().ok()
    }

    pub fn body(&self) -> &[u8] {
        self.response.as_ref().map_or(&[], |response| response.body())
    }

    pub fn json(&self) -> Option<serde_json::Value> {
        serde_json::from_slice(self.body()).ok()
    }
}

/// The status and the start of the body, on one line.
impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = match &self.response {
            Ok(response) => response.status().as_u16(),
            Err(cause) => return write!(f, "no answer: {cause}"),
        };
        let body = String::from_utf8_lossy(self.body());
        let line = body.split_whitespace().collect::<Vec<_>>().join(" ");
        let gap = if line.is_empty() { "" } else { ": " };
        write!(f, "answered {status}{gap}{line:.QUOTED_CHARACTERS$}")
    }
}
