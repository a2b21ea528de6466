//! The signed request, and what the log may keep of it and of its answer.

use bytes::Bytes;
use hookwax_core::endpoint::MASK;
use hookwax_core::lane::Which;
use hookwax_core::{DeliveryId, Time};
use hookwax_signature::Signed;
use hookwax_store::Work;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, header};

use super::Target;

pub(super) const USER_AGENT: &str = concat!("hookwax/", env!("CARGO_PKG_VERSION"));

/// Of a response's body, no more is stored.
const RESPONSE_KEPT: usize = 4096;
/// A shorter value is no credential, and masking it would garble the response.
const SHORTEST_CREDENTIAL: usize = 8;

/// What differs between the requests of one delivery.
pub(super) struct Stamp<'a> {
    pub now: Time,
    pub nonce: [u8; 16],
    pub secret: Which,
    pub bearer: Option<&'a HeaderValue>,
    pub traceparent: Option<&'a str>,
}

/// Keeps the headers and their record in step.
struct Headers {
    map: HeaderMap,
    record: String,
}

impl Headers {
    fn add(&mut self, shown_name: &str, name: HeaderName, value: HeaderValue) {
        let shown = if value.is_sensitive() { MASK } else { value.to_str().unwrap_or_default() };
        self.record.extend([shown_name, ": ", shown, "\n"]);
        self.map.insert(name, value);
    }
}

/// Adds a header whose value Hookwax made, or checked at intake.
macro_rules! add {
    ($headers:expr, $shown:literal, $name:literal, $value:expr) => {
        let value = HeaderValue::from_str($value).expect("the value is visible ASCII");
        $headers.add($shown, const { HeaderName::from_static($name) }, value);
    };
}

/// Answers with the request and its headers as the log keeps them.
pub(super) fn build(target: &Target, work: &Work, stamp: &Stamp) -> (Request<Bytes>, String) {
    let mut headers =
        Headers { map: HeaderMap::with_capacity(12), record: String::with_capacity(320) };
    // Over TLS it is left to the client: HTTP/2 names the host elsewhere, and nginx refuses both.
    if target.uri.scheme() == Some(&http::uri::Scheme::HTTP) {
        headers.map.insert(header::HOST, target.host.clone());
    }
    let timestamp = stamp.now.unix_seconds().to_string();
    let old = target.old.as_ref().filter(|_| target.endpoint.overlap(stamp.now).is_some());
    headers.add(
        "Content-Type",
        header::CONTENT_TYPE,
        const { HeaderValue::from_static("application/json") },
    );

    let chosen = old.filter(|_| stamp.secret == Which::Old).unwrap_or(&target.new);
    if let Some(key) = &chosen.hookwax {
        let nonce = hex::encode(stamp.nonce);
        let signed = Signed {
            method: "POST",
            path: &target.signed_path,
            timestamp: &timestamp,
            nonce: &nonce,
            body: &work.body,
        };
        add!(headers, "X-Timestamp", "x-timestamp", &timestamp);
        add!(headers, "X-Nonce", "x-nonce", &nonce);
        add!(headers, "X-Signature", "x-signature", key.sign(&signed).as_str());
    }
    if target.new.standard.is_some() || target.ed25519.is_some() {
        // This scheme's header holds a list, so both secrets of a rotation sign at once.
        let id = DeliveryId { event: work.event, endpoint: target.endpoint.id }.to_string();
        let keys = target.new.standard.iter().chain(old.and_then(|old| old.standard.as_ref()));
        let mut signatures: Vec<_> =
            keys.map(|key| key.sign(&id, &timestamp, &work.body)).collect();
        signatures.extend(target.ed25519.iter().map(|key| key.sign(&id, &timestamp, &work.body)));
        add!(headers, "Webhook-Id", "webhook-id", &id);
        add!(headers, "Webhook-Timestamp", "webhook-timestamp", &timestamp);
        add!(headers, "Webhook-Signature", "webhook-signature", &signatures.join(" "));
    }
    add!(headers, "Idempotency-Key", "idempotency-key", &work.event_id);
    headers.add("User-Agent", header::USER_AGENT, const { HeaderValue::from_static(USER_AGENT) });
    if let Some(traceparent) = stamp.traceparent {
        add!(headers, "Traceparent", "traceparent", traceparent);
    }
    for ((name, value), shown) in target.headers.iter().zip(&target.endpoint.settings.header_names)
    {
        headers.add(shown, name.clone(), value.clone());
    }
    if let Some(bearer) = stamp.bearer {
        headers.add("Authorization", header::AUTHORIZATION, bearer.clone());
    }

    let mut request = Request::new(work.body.clone());
    *request.method_mut() = Method::POST;
    *request.uri_mut() = target.uri.clone();
    *request.headers_mut() = headers.map;
    (request, headers.record)
}

/// The start of a response. Some receivers echo the request, so its credentials are masked.
pub(super) fn kept_response(target: &Target, bearer: Option<&HeaderValue>, body: Bytes) -> Bytes {
    let sent = target.headers.iter().map(|(_, value)| value).chain(bearer);
    let mut body = body;
    for value in sent.filter_map(|value| value.to_str().ok()) {
        // Without the scheme in `Bearer abc`, which an echo may leave out.
        let credential = value.rsplit(' ').next().unwrap_or(value);
        if credential.len() >= SHORTEST_CREDENTIAL {
            body = String::from_utf8_lossy(&body).replace(credential, MASK).into();
        }
    }
    // A copy, so that the rest of a long body is freed.
    if body.len() > RESPONSE_KEPT { Bytes::copy_from_slice(&body[..RESPONSE_KEPT]) } else { body }
}
