//! A conformance test for a receiver: valid, repeated and forged requests, and what their answers
//! say about its checks. The caller supplies the function that sends a request, so the test goes
//! only where that function allows.

mod acceptance;
mod direct;
mod probe;
mod refusals;
mod repeats;
mod report;
mod session;

use std::time::Duration;

use bytes::Bytes;
use hookwax_core::{Invalid, endpoint::normalise_url};
use hookwax_signature::{Key, SecretError};
use http::{HeaderMap, Request, Response};

pub use direct::send_directly;
pub use report::{Finding, Outcome, Report};
use session::Session;

/// The type of every event that the test sends.
pub const EVENT_TYPE: &str = "hookwax.test";

/// The receiver to test, and how requests to it are signed.
#[derive(Clone)]
pub struct Target<'a> {
    pub url: &'a str,
    pub secret: &'a str,
    /// The path to sign, if it is not the URL's.
    pub signed_path: Option<&'a str>,
    /// Added to every request, for a receiver that also wants a token.
    pub headers: HeaderMap,
    /// How long one answer may take.
    pub timeout: Duration,
}

impl<'a> Target<'a> {
    pub fn new(url: &'a str, secret: &'a str) -> Self {
        let timeout = Duration::from_secs(15);
        Self { url, secret, signed_path: None, headers: HeaderMap::new(), timeout }
    }
}

/// Why the test cannot start. The message repeats neither the URL nor the secret.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error(transparent)]
    Url(#[from] Invalid),
    #[error("the signed path must start with a slash and have no query")]
    SignedPath,
    #[error("the {0} header is the test's own, and cannot be added")]
    Header(&'static str),
    #[error(transparent)]
    Secret(#[from] SecretError),
}

/// Sends one request, follows no redirect, and reads a bounded part of the answer. An error is the
/// cause in words. Every `Fn(Request<Bytes>) -> impl Future` is one.
pub trait Transport: Sync {
    fn send(
        &self,
        request: Request<Bytes>,
    ) -> impl Future<Output = Result<Response<Bytes>, String>> + Send;
}

impl<F, Sending> Transport for F
where
    F: Fn(Request<Bytes>) -> Sending + Sync,
    Sending: Future<Output = Result<Response<Bytes>, String>> + Send,
{
    fn send(
        &self,
        request: Request<Bytes>,
    ) -> impl Future<Output = Result<Response<Bytes>, String>> + Send {
        self(request)
    }
}

/// Runs the test: about 40 requests, at most 8 at once, of which a correct receiver acts on 7.
pub async fn run(target: &Target<'_>, transport: impl Transport) -> Result<Report, TargetError> {
    // As an endpoint's is saved, so that the path is the one that deliveries will have.
    let url = normalise_url("url", target.url)?;
    let session = Session::new(target, url, Key::new(target.secret)?, transport)?;
    let first = session.probe();
    let answer = session.send(&first).await;
    let mut findings = vec![acceptance::first(&session, &answer).await];
    // A receiver that refuses everything would pass the rest without checking anything.
    if answer.accepted() {
        findings.extend(acceptance::manner(&session, &first, &answer));
        findings.extend(acceptance::unusual(&session).await);
        findings.extend(refusals::all(&session, &first).await);
        findings.extend(repeats::all(&session, &first, &answer).await);
    }
    Ok(Report::new(findings))
}
