//! The event that a handler gets.

use std::sync::Arc;

use axum::{body::Body, extract::FromRequestParts, response::Response};
use bytes::Bytes;
use http::{HeaderValue, header::CONTENT_TYPE, request::Parts};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Refusal, refusal::brief};

/// An event that has passed every check and was not handled before. It is an axum extractor and
/// a request extension.
#[derive(Debug, Clone)]
pub struct Event(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    id: String,
    event_type: String,
    occurred_at: String,
    data: Bytes,
    body: Bytes,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    event_id: String,
    event_type: String,
    occurred_at: String,
    #[serde(borrow)]
    data: &'a RawValue,
}

#[derive(Serialize)]
struct Acknowledgement<'a> {
    status: &'static str,
    event_id: &'a str,
}

impl Event {
    pub(crate) fn parse(body: &Bytes) -> Result<Self, Refusal> {
        let refuse = |cause: &str| Err(Refusal::Envelope(cause.to_owned()));
        // serde would take an array of four values for the four fields.
        if !body.trim_ascii_start().starts_with(b"{") {
            return refuse("it is not an object");
        }
        let Envelope { event_id: id, event_type, occurred_at, data } =
            serde_json::from_slice(body).map_err(|error| Refusal::Envelope(brief(error)))?;
        if !(1..=255).contains(&id.len()) || !id.bytes().all(|byte| byte.is_ascii_graphic()) {
            return refuse("event_id is not 1 to 255 visible ASCII characters");
        }
        if event_type.is_empty() || occurred_at.is_empty() {
            return refuse("event_type or occurred_at is empty");
        }
        let (data, body) = (body.slice_ref(data.get().as_bytes()), body.clone());
        Ok(Self(Arc::new(Parsed { id, event_type, occurred_at, data, body })))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn event_type(&self) -> &str {
        &self.0.event_type
    }

    /// When it happened, as the publisher wrote it (RFC 3339).
    pub fn occurred_at(&self) -> &str {
        &self.0.occurred_at
    }

    /// Deserialises `data`. Ask for a `&RawValue` to get the publisher's own text.
    pub fn data<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.0.data)
    }

    /// The whole body, as it was signed.
    pub fn body(&self) -> &Bytes {
        &self.0.body
    }

    /// The 200 answer `{"status":"accepted","event_id":"..."}`. The layer also gives this body to
    /// any 2xx answer that has none.
    pub fn accept(&self) -> Response {
        let mut response = Response::new(Body::from(self.acknowledgement()));
        response.headers_mut().insert(CONTENT_TYPE, JSON);
        response
    }

    pub(crate) fn acknowledgement(&self) -> Bytes {
        let acknowledgement = Acknowledgement { status: "accepted", event_id: self.id() };
        serde_json::to_vec(&acknowledgement).expect("two strings serialise").into()
    }
}

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");

impl<S: Sync> FromRequestParts<S> for Event {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _state: &S) -> Result<Self, Refusal> {
        parts.extensions.get().cloned().ok_or(Refusal::NoLayer)
    }
}
