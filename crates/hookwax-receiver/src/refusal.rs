//! Why a request does not reach the handler, and the answer that says so.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use hookwax_signature::Invalid;
use http::{HeaderValue, StatusCode, header::RETRY_AFTER};
use serde_json::json;

/// Why a request was refused. The response carries it as an extension, for metrics.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error("the request did not come over HTTPS, or no X-Forwarded-Proto header says that it did")]
    NotHttps,
    #[error("the body is over {limit} bytes")]
    TooLarge { limit: usize },
    #[error("the body broke off")]
    Incomplete,
    #[error("too many bytes are being received at once")]
    Busy,
    #[error("raw body needed: something read it before the receiver layer did")]
    BodyTaken,
    #[error("this route needs the receiver layer to extract an Event")]
    NoLayer,
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(
        "the signature does not match: check the secret, where a final newline counts, and that \
         nothing on the way changes the path or the body"
    )]
    Mismatch {
        /// The path that was taken to be signed. It may hold a token, so the message leaves it out.
        path: String,
    },
    #[error("this nonce was used before")]
    NonceSeen,
    #[error("this webhook-id and webhook-timestamp were used before: sign the request again")]
    SignAgain,
    #[error("the body must be JSON with event_id, event_type, occurred_at and data alone: {0}")]
    Envelope(String),
    #[error("the data does not fit the event type's schema: {0}")]
    Schema(String),
    #[error("Idempotency-Key must be there once and equal the body's event_id")]
    IdempotencyKey,
    #[error("this event is being handled")]
    InProgress,
    #[error("this event_id came before with another body")]
    Conflict,
    #[error("the store of nonces and events is unavailable")]
    Store,
}

impl Refusal {
    /// The name of the check that failed, from a small fixed set.
    pub fn check(&self) -> &'static str {
        self.verdict().1
    }

    pub fn status(&self) -> StatusCode {
        self.verdict().0
    }

    fn verdict(&self) -> (StatusCode, &'static str) {
        match self {
            Self::NotHttps => (StatusCode::FORBIDDEN, "https"),
            Self::TooLarge { .. } => (StatusCode::PAYLOAD_TOO_LARGE, "size"),
            Self::Incomplete => (StatusCode::REQUEST_TIMEOUT, "body"),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            Self::BodyTaken | Self::NoLayer => (StatusCode::INTERNAL_SERVER_ERROR, "setup"),
            Self::Invalid(invalid) => (StatusCode::UNAUTHORIZED, invalid.check()),
            Self::Mismatch { .. } => (StatusCode::UNAUTHORIZED, "signature"),
            Self::NonceSeen => (StatusCode::UNAUTHORIZED, "nonce"),
            Self::SignAgain => (StatusCode::SERVICE_UNAVAILABLE, "nonce"),
            Self::Envelope(_) => (StatusCode::BAD_REQUEST, "envelope"),
            Self::Schema(_) => (StatusCode::BAD_REQUEST, "schema"),
            Self::IdempotencyKey => (StatusCode::BAD_REQUEST, "idempotency_key"),
            Self::InProgress => (StatusCode::SERVICE_UNAVAILABLE, "in_progress"),
            Self::Conflict => (StatusCode::UNPROCESSABLE_ENTITY, "conflict"),
            Self::Store => (StatusCode::SERVICE_UNAVAILABLE, "store"),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut body =
            json!({"status": "refused", "check": self.check(), "detail": self.to_string()});
        if let Self::Mismatch { path } = &self {
            body["path"] = path.as_str().into();
        }
        let mut response = (self.status(), Json(body)).into_response();
        if self.status() == StatusCode::SERVICE_UNAVAILABLE {
            let seconds = if self == Self::SignAgain { 1 } else { 5 };
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(seconds));
        }
        response.extensions_mut().insert(self);
        response
    }
}

/// A parser's message, which may quote a key of any length, cut to fit a log line.
pub(crate) fn brief(message: impl ToString) -> String {
    message.to_string().chars().take(300).collect()
}
