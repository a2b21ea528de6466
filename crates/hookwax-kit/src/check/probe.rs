//! One test request, open to tampering before and after it is signed.

use bytes::Bytes;
use hookwax_signature::{Key, Signed};
use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;

use super::EVENT_TYPE;

pub const TIMESTAMP: &str = "x-timestamp";
pub const NONCE: &str = "x-nonce";
pub const SIGNATURE: &str = "x-signature";
pub const IDEMPOTENCY_KEY: &str = "idempotency-key";

#[derive(Clone)]
pub struct Probe {
    pub event_id: String,
    pub body: Bytes,
    pub headers: HeaderMap,
    key: Key,
    path: String,
}

impl Probe {
    /// A valid request for a new event.
    pub fn new(key: Key, path: String) -> Self {
        let event_id = format!("check-{}", random_hex());
        let probe = Self { event_id, body: Bytes::new(), headers: HeaderMap::new(), key, path };
        let body = probe.envelope(r#"{"note":"a test, to be acknowledged and ignored"}"#);
        probe.clone().with(IDEMPOTENCY_KEY, &probe.event_id).with_body(body).retried()
    }

    pub fn envelope(&self, data: &str) -> String {
        let (id, now) = (&self.event_id, Timestamp::now());
        format!(
            r#"{{"event_id":"{id}","event_type":"{EVENT_TYPE}","occurred_at":"{now:.0}","data":{data}}}"#
        )
    }

    /// The same event, as the next attempt would send it.
    pub fn retried(self) -> Self {
        self.with(NONCE, &random_hex()).sent_in(0)
    }

    /// Signed with a timestamp this many seconds from now.
    pub fn sent_in(self, seconds: i64) -> Self {
        self.with(TIMESTAMP, &(Timestamp::now().as_second() + seconds).to_string()).signed()
    }

    pub fn signed_by(self, secret: &str) -> Self {
        Self { key: Key::new(secret).expect("the secret is not empty"), ..self }.signed()
    }

    pub fn signed_for(self, path: String) -> Self {
        Self { path, ..self }.signed()
    }

    /// Signs what it holds now. The methods below leave the signature as it was.
    pub fn signed(self) -> Self {
        let (timestamp, nonce) = (self.header(TIMESTAMP), self.header(NONCE));
        let signed =
            Signed { method: "POST", path: &self.path, timestamp, nonce, body: &self.body };
        let signature = self.key.sign(&signed);
        self.with(SIGNATURE, signature.as_str())
    }

    pub fn with_body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, HeaderValue::from_str(value).expect("no control characters"));
        self
    }

    pub fn edited(self, name: &'static str, edit: impl FnOnce(&str) -> String) -> Self {
        let value = edit(self.header(name));
        self.with(name, &value)
    }

    pub fn without(mut self, name: &'static str) -> Self {
        self.headers.remove(name);
        self
    }

    pub fn repeating(mut self, name: &'static str) -> Self {
        self.headers.append(name, self.headers[name].clone());
        self
    }

    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

pub fn random_hex() -> String {
    format!("{:032x}", rand::random::<u128>())
}
