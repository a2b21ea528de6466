//! Running the handler under a claim, and recording how it went.

use std::{convert::Infallible, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use axum::{
    body::{Body, to_bytes},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::FutureExt;
use http::{
    StatusCode,
    header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE},
};
use tokio::time::sleep;

use crate::{
    Event,
    checks::Checks,
    event::JSON,
    record::{self, Hash},
    store::{Entry, in_time},
};

/// A sender reads no more than this of an answer.
const MAX_ANSWER_BYTES: usize = 64 * 1024;
/// How often, a second apart, an answer is offered again to a store that is down.
const RECORD_RETRIES: usize = 60;

pub struct Work<'a> {
    pub checks: &'a Arc<Checks>,
    pub event: Event,
    pub claim: Entry,
    pub request_hash: Hash,
}

impl Work<'_> {
    pub async fn run(self, handler: impl Future<Output = Response>) -> Response {
        let handled = AssertUnwindSafe(async {
            let response = handler.await;
            match response.status().is_success() {
                true => Ok(self.buffer(response).await),
                false => Err(response),
            }
        });
        let outcome = tokio::select! {
            biased;
            outcome = handled.catch_unwind() => outcome,
            never = self.keep_claim() => match never {},
        };
        match outcome.unwrap_or_else(|_| Err(StatusCode::INTERNAL_SERVER_ERROR.into_response())) {
            Ok((response, answer)) => {
                self.record(answer).await;
                response
            }
            Err(mut failure) => {
                // If this fails too, the claim runs out by itself.
                let _ = in_time(self.checks.store.release(&self.claim)).await;
                if self.checks.settings.duplicates_conflict
                    && failure.status() == StatusCode::CONFLICT
                {
                    *failure.status_mut() = StatusCode::UNPROCESSABLE_ENTITY;
                }
                failure
            }
        }
    }

    async fn keep_claim(&self) -> Infallible {
        loop {
            sleep(self.claim.life / 3).await;
            if in_time(self.checks.store.renew(&self.claim)).await == Ok(false) {
                let event_id = self.event.id();
                tracing::warn!(
                    event_id,
                    "a running handler lost its claim; the event may run twice"
                );
                return std::future::pending().await;
            }
        }
    }

    /// The response, and its record. The work is done by now, so an answer that cannot be stored
    /// as it is gives way to the acknowledgement, not to an error.
    async fn buffer(&self, response: Response) -> (Response, Bytes) {
        let (mut parts, body) = response.into_parts();
        let mut body = to_bytes(body, MAX_ANSWER_BYTES).await.unwrap_or_default();
        if parts.headers.remove(CONTENT_ENCODING).is_some() || body.is_empty() {
            body = self.event.acknowledgement();
            parts.headers.remove(CONTENT_LENGTH);
            parts.headers.insert(CONTENT_TYPE, JSON);
            if parts.status != StatusCode::ACCEPTED {
                parts.status = StatusCode::OK;
            }
        }
        let content_type =
            parts.headers.get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
        let answer = record::answer(&self.request_hash, parts.status, content_type, &body);
        (Response::from_parts(parts, Body::from(body)), answer)
    }

    /// The sender hears of the success even if the store fails: an error would only make it send
    /// the event again.
    async fn record(&self, value: Bytes) {
        let answer = Entry { key: self.claim.key, value, life: self.checks.settings.remember };
        if in_time(self.checks.store.finish(&answer)).await.is_ok() {
            return;
        }
        let (checks, event_id) = (self.checks.clone(), self.event.id().to_owned());
        self.checks.detached.spawn(async move {
            for _ in 0..RECORD_RETRIES {
                sleep(Duration::from_secs(1)).await;
                if in_time(checks.store.finish(&answer)).await.is_ok() {
                    return;
                }
            }
            tracing::error!(event_id, "a handled event was not recorded; a duplicate would run");
        });
    }
}
