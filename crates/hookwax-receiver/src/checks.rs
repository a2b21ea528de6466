//! The checks, in the order in which a request meets them.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::{OriginalUri, Request},
    response::Response,
};
use bytes::Bytes;
use hookwax_signature::{Invalid, Verified, Verifier};
use http::{HeaderValue, Method, StatusCode, header::CONTENT_LENGTH, request::Parts};
use tokio_util::task::TaskTracker;

use crate::{
    Event, IDEMPOTENT_REPLAYED, Refusal, Store,
    body::{self, Budget},
    builder::Settings,
    record::{self, Hash, hash},
    store::{Admitted, Entry, in_time},
    work::Work,
};

pub struct Checks {
    pub settings: Settings,
    pub verifier: Verifier,
    pub nonce_life: Duration,
    pub budget: Budget,
    #[cfg(feature = "schema")]
    pub schemas: crate::schema::Schemas,
    pub store: Box<dyn Store>,
    /// Work that no request waits for any more.
    pub detached: TaskTracker,
}

impl Checks {
    /// Runs `handler` if the request is authentic and its event is new.
    pub async fn receive<F: Future<Output = Response>>(
        self: &Arc<Self>,
        request: Request,
        handler: impl FnOnce(Request) -> F,
    ) -> Result<Response, Refusal> {
        let (mut parts, body) = request.into_parts();
        let (now, limit) = ((self.settings.clock)(), self.settings.max_body_bytes);
        let headers = parts.headers.iter().collect();
        let early = match self.settings.https.admits(&parts) {
            true => self.verifier.check_headers(&headers, now).map_err(Refusal::from),
            false => Err(Refusal::NotHttps),
        };
        if let Err(refusal) = early {
            body::discard(body, limit).await?;
            return Err(refusal);
        }
        let (body, _share) = self.budget.read(body, limit).await?;
        if body.is_empty() && parts.headers.get(CONTENT_LENGTH).is_some_and(|n| n != "0") {
            return Err(Refusal::BodyTaken);
        }

        // The clock is read again: a body that took minutes must not outlast its nonce's record.
        let (method, path) = (parts.method.as_str(), self.signed_path(&parts));
        let signed = hookwax_signature::Request { method, path, headers, body: &body };
        let verified = match self.verifier.verify(&signed, (self.settings.clock)()) {
            // Standard Webhooks signs no method, and sends only this one.
            Ok(verified) if verified.nonce.is_some() || parts.method == Method::POST => verified,
            Ok(_) | Err(Invalid::Mismatch) => return Err(Refusal::Mismatch { path: path.into() }),
            Err(invalid) => return Err(invalid.into()),
        };

        // The event is read before the nonce is looked up, so that one call to the store serves
        // both. The nonce's verdict still comes first.
        let nonce = self.nonce(&verified).await?;
        let event = match self.read_event(&parts, &body, &verified) {
            Ok(event) => event,
            Err(refusal) => {
                let seen = in_time(self.store.admit(&nonce, None)).await? == Admitted::NonceSeen;
                return Err(if seen && verified.nonce.is_some() {
                    Refusal::NonceSeen
                } else {
                    refusal
                });
            }
        };
        let request_hash = hash(&[&body]);
        let claim = Entry {
            key: self.key("event", path, event.id()),
            value: record::claim(&request_hash, &nonce.key),
            life: self.settings.lease,
        };
        match in_time(self.store.admit(&nonce, Some(&claim))).await? {
            Admitted::Fresh => {
                parts.extensions.insert(event.clone());
                let request = Request::from_parts(parts, Body::from(body));
                let work = Work { checks: self, event, claim, request_hash };
                Ok(work.run(handler(request)).await)
            }
            Admitted::Taken(record) => self.repeat(&record, &request_hash),
            Admitted::NonceSeen if verified.nonce.is_some() => Err(Refusal::NonceSeen),
            // In Standard Webhooks an honest retry within a second looks just like a replay. It
            // gets the stored answer or another try, but never the handler.
            Admitted::NonceSeen => match in_time(self.store.get(&claim.key)).await? {
                Some(record) => self.repeat(&record, &request_hash),
                None => Err(Refusal::SignAgain),
            },
        }
    }

    /// A nested router strips its prefix from the URI, but the sender signed the whole path.
    fn signed_path<'a>(&'a self, parts: &'a Parts) -> &'a str {
        self.settings.public_path.as_deref().unwrap_or_else(|| {
            parts.extensions.get::<OriginalUri>().map_or(&parts.uri, |uri| &uri.0).path()
        })
    }

    /// What marks this request as used.
    async fn nonce(&self, verified: &Verified<'_>) -> Result<Entry, Refusal> {
        let entry = |key| Entry { key, value: Bytes::new(), life: self.nonce_life };
        let standard = verified.standard.map(|(id, time)| entry(self.key("standard", time, id)));
        let Some(nonce) = verified.nonce else {
            return Ok(standard.expect("a request is verified by one of the two schemes"));
        };
        // Signed both ways: a copy without the Hookwax headers must not pass for new either.
        if let Some(standard) = standard {
            in_time(self.store.admit(&standard, None)).await?;
        }
        Ok(entry(self.key("nonce", "", nonce)))
    }

    fn read_event(&self, parts: &Parts, body: &Bytes, by: &Verified<'_>) -> Result<Event, Refusal> {
        let event = Event::parse(body)?;
        #[cfg(feature = "schema")]
        self.schemas.check(&event)?;
        let mut keys = parts.headers.get_all("idempotency-key").iter();
        match (keys.next(), keys.next()) {
            (Some(key), None) if key == event.id() => Ok(event),
            // Standard Webhooks does not know this header.
            (None, _) if by.nonce.is_none() => Ok(event),
            _ => Err(Refusal::IdempotencyKey),
        }
    }

    fn repeat(&self, record: &Bytes, request_hash: &Hash) -> Result<Response, Refusal> {
        let mut response = record::replay(record, request_hash)?;
        response.headers_mut().insert(IDEMPOTENT_REPLAYED, HeaderValue::from_static("true"));
        if self.settings.duplicates_conflict {
            *response.status_mut() = StatusCode::CONFLICT;
        }
        Ok(response)
    }

    fn key(&self, kind: &str, scope: &str, name: &str) -> Hash {
        hash(&[kind, scope, name, &self.settings.namespace].map(str::as_bytes))
    }
}
