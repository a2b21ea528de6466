//! Handing an event to the application, and turning its answer into the sender's.

use std::time::Duration;

use axum::{
    BoxError, Json,
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
};
use hookwax_net::client::{self, Client};
use hookwax_receiver::Event;
use http::{StatusCode, Uri, Version, header::RETRY_AFTER, request::Parts, uri::PathAndQuery};
use http_body_util::{BodyExt, Full};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::headers;

/// A sender reads no more than this of an answer.
const MAX_ANSWER_BYTES: usize = 64 * 1024;
/// The status has decided the matter, so a slow body holds up the sender no longer than this.
const BODY_WAIT: Duration = Duration::from_secs(2);

/// A setting that cannot work. The message leaves out the URL, which may hold a token.
#[derive(Debug, thiserror::Error)]
pub enum UpstreamError {
    #[error("the upstream must be a URL that starts with http:// or https://")]
    NotHttp,
    #[error("the upstream URL cannot hold a user name or password")]
    Credentials,
    #[error("the upstream timeout must be between 1 second and 1 day")]
    Timeout,
}

/// How the application took an event.
#[derive(Clone, Copy)]
pub enum Outcome {
    Accepted,
    Declined,
    NoAnswer,
}

/// The application behind the gate.
pub struct Upstream {
    url: Uri,
    client: Client,
    timeout: Duration,
    over_https: bool,
}

impl Upstream {
    /// A `url` without a path keeps each request's own. One with a path gets every request there.
    pub fn new(url: &str, client: Client, timeout: Duration) -> Result<Self, UpstreamError> {
        let url: Uri = url.parse().map_err(|_| UpstreamError::NotHttp)?;
        let authority =
            url.authority().filter(|_| matches!(url.scheme_str(), Some("http" | "https")));
        if authority.ok_or(UpstreamError::NotHttp)?.as_str().contains('@') {
            return Err(UpstreamError::Credentials);
        }
        if !(1..=86_400).contains(&timeout.as_secs()) {
            return Err(UpstreamError::Timeout);
        }
        Ok(Self { url, client, timeout, over_https: false })
    }

    /// Whether senders reach the gate over HTTPS, as `X-Forwarded-Proto` tells the application.
    pub fn reached_over_https(self, over_https: bool) -> Self {
        Self { over_https, ..self }
    }

    pub(super) async fn forward(&self, request: Request) -> (Outcome, Response) {
        let (mut request, _) = request.into_parts();
        let event: Event = request.extensions.remove().expect("the receiver layer adds the event");
        let event_id = event.id();
        let (mut answer, body) = match self.exchange(request, &event).await {
            Ok(answered) => answered,
            Err(error) => {
                let error = client::describe(&*error);
                tracing::warn!(event_id, error, "the application did not answer");
                return (Outcome::NoAnswer, no_answer());
            }
        };
        let status = answer.status.as_u16();
        if answer.status.is_success() {
            tracing::debug!(event_id, status, "the application accepted an event");
            let mut accepted = event.accept();
            headers::copy_correlation(&answer.headers, accepted.headers_mut());
            return (Outcome::Accepted, accepted);
        }
        tracing::warn!(event_id, status, "the application declined an event");
        headers::drop_one_hop(&mut answer.headers);
        // A sender may take 409 for "already had it", and only the gate can know that.
        if answer.status == StatusCode::CONFLICT {
            answer.status = StatusCode::UNPROCESSABLE_ENTITY;
        }
        (Outcome::Declined, (answer.status, answer.headers, Body::from(body)).into_response())
    }

    async fn exchange(
        &self,
        mut request: Parts,
        event: &Event,
    ) -> Result<(http::response::Parts, Vec<u8>), BoxError> {
        headers::drop_one_hop(&mut request.headers);
        headers::mark_forwarded(&mut request, self.over_https);
        (request.uri, request.version) = (self.target(&request.uri)?, Version::HTTP_11);
        let request = http::Request::from_parts(request, Full::new(event.body().clone()));
        let answered = timeout_at(Instant::now() + self.timeout, self.client.request(request));
        let (answer, mut body) = answered.await??.into_parts();

        // Reading to the end also lets the connection be used again.
        let (mut start, deadline) = (Vec::new(), Instant::now() + BODY_WAIT);
        while start.len() < MAX_ANSWER_BYTES
            && let Ok(Some(Ok(frame))) = timeout_at(deadline, body.frame()).await
        {
            start.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
        start.truncate(MAX_ANSWER_BYTES);
        Ok((answer, start))
    }

    fn target(&self, asked: &Uri) -> Result<Uri, http::uri::InvalidUriParts> {
        let mut target = self.url.clone().into_parts();
        if self.url.path() == "/" && self.url.query().is_none() {
            let root = || PathAndQuery::from_static("/");
            target.path_and_query = Some(asked.path_and_query().cloned().unwrap_or_else(root));
        }
        Uri::from_parts(target)
    }
}

fn no_answer() -> Response {
    let detail = "the application behind the gate did not answer";
    let body = json!({"status": "refused", "check": "upstream", "detail": detail});
    (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], Json(body)).into_response()
}
