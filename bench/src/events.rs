//! The events that are published: invoices with random ids, numbered so that none can go missing.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use hookwax_signature::{Key, Signed};
use http::{Method, Request};
use rand::distr::{Alphanumeric, SampleString};

use crate::client::request;
use crate::receiver::SECRET;

/// The start of each event's data, which the receiver looks for.
pub const NUMBER_MARK: &[u8] = br#""data":{"n":"#;
const FIELDS: &str =
    r#""amount":129900,"currency":"EUR","paid":true,"customer":{"id":7615917337,"tier":"gold"}"#;
/// Filler is cut from a text this much longer than it, so that it differs and does not compress.
const FILLER_SPREAD: usize = 1 << 16;

/// Writes the fields that route event number `n`, each followed by a comma.
pub type Route = Arc<dyn Fn(usize, &mut Vec<u8>) -> std::io::Result<()> + Send + Sync>;

#[derive(Clone)]
pub struct Events {
    filler: Arc<str>,
    route: Route,
    /// Set to send each event as a signed webhook, not as a call to the API.
    key: Option<Key>,
}

impl Events {
    pub fn of_size(data_bytes: usize) -> Events {
        let filler = data_bytes.saturating_sub(FIELDS.len() + 24);
        Events {
            filler: Alphanumeric.sample_string(&mut rand::rng(), filler + FILLER_SPREAD).into(),
            route: Arc::new(|_, out| out.write_all(br#""event_type":"invoice.paid","#)),
            key: None,
        }
    }

    pub fn usual() -> Events {
        Events::of_size(1024)
    }

    pub fn routed(
        self,
        route: impl Fn(usize, &mut Vec<u8>) -> std::io::Result<()> + Send + Sync + 'static,
    ) -> Events {
        Events { route: Arc::new(route), ..self }
    }

    /// Event `n` goes to the partner with this number.
    pub fn by_partner(self, partner: impl Fn(usize) -> usize + Send + Sync + 'static) -> Events {
        self.routed(move |n, out| {
            write!(out, r#""event_type":"invoice.paid","partner":"p{}","#, partner(n))
        })
    }

    pub fn signed(self) -> anyhow::Result<Events> {
        let fields = br#""event_type":"invoice.paid","occurred_at":"2026-10-29T10:12:45Z","#;
        Ok(Events { key: Some(Key::new(SECRET)?), ..self.routed(|_, out| out.write_all(fields)) })
    }

    /// Answers with the event's id.
    pub fn write(&self, n: usize, out: &mut Vec<u8>) -> std::io::Result<uuid::Uuid> {
        let id = uuid::Builder::from_random_bytes(rand::random()).into_uuid();
        write!(out, r#"{{"event_id":"{id}","#)?;
        (self.route)(n, out)?;
        out.write_all(NUMBER_MARK)?;
        let start = rand::random_range(0..FILLER_SPREAD);
        let filler = &self.filler[start..start + self.filler.len() - FILLER_SPREAD];
        write!(out, r#"{n},{FIELDS},"note":"{filler}"}}}}"#)?;
        Ok(id)
    }

    /// Several go as a batch.
    pub fn request(&self, numbers: Range<usize>) -> anyhow::Result<Request<Bytes>> {
        let mut body =
            Vec::with_capacity(numbers.len() * (self.filler.len() - FILLER_SPREAD + 320));
        if numbers.len() > 1 {
            for n in numbers {
                body.push(if body.is_empty() { b'[' } else { b',' });
                self.write(n, &mut body)?;
            }
            body.push(b']');
            return Ok(request(Method::POST, "/v1/events").body(body.into())?);
        }
        let id = self.write(numbers.start, &mut body)?;
        let Some(key) = &self.key else {
            return Ok(request(Method::POST, "/v1/events").body(body.into())?);
        };
        let (path, timestamp) = ("/ok/0", unix_seconds().to_string());
        let nonce = hex::encode(rand::random::<[u8; 16]>());
        let signature = key.sign(&Signed {
            method: "POST",
            path,
            timestamp: &timestamp,
            nonce: &nonce,
            body: &body,
        });
        let request = request(Method::POST, path)
            .header("x-timestamp", timestamp)
            .header("x-nonce", nonce)
            .header("x-signature", signature.as_str())
            .header("idempotency-key", id.to_string());
        Ok(request.body(body.into())?)
    }
}

pub fn unix_seconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
