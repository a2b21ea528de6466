//! The body that a receiver gets.

use std::borrow::Cow;

use bytes::Bytes;
use ring::digest;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Event;

/// The fields stand in the order of the wire contract.
#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope<'a> {
    #[serde(borrow)]
    pub event_id: Cow<'a, str>,
    #[serde(borrow)]
    pub event_type: Cow<'a, str>,
    #[serde(borrow)]
    pub occurred_at: Cow<'a, str>,
    #[serde(borrow)]
    pub data: &'a RawValue,
}

impl<'a> Envelope<'a> {
    pub fn read(body: &'a [u8]) -> serde_json::Result<Envelope<'a>> {
        serde_json::from_slice(body)
    }

    pub fn to_bytes(&self) -> Bytes {
        const KEYS: usize = r#"{"event_id":"","event_type":"","occurred_at":"","data":}"#.len();
        let texts = [&self.event_id, &self.event_type, &self.occurred_at, self.data.get()];
        let mut body = Vec::with_capacity(KEYS + texts.map(str::len).iter().sum::<usize>());
        serde_json::to_writer(&mut body, self).expect("strings and raw JSON always serialise");
        body.into()
    }

    pub fn into_event(self, partner: &str) -> Event {
        Event {
            partner: partner.to_owned(),
            ordering_key: None,
            fingerprint: self.fingerprint(),
            body: self.to_bytes(),
            event_id: self.event_id.into_owned(),
            event_type: self.event_type.into_owned(),
        }
    }

    /// Leaves out `occurred_at`, which a publisher that retries may fill in anew.
    fn fingerprint(&self) -> [u8; 16] {
        let mut hash = digest::Context::new(&digest::SHA256);
        hash.update(self.event_type.as_bytes());
        hash.update(b"\n");
        hash.update(self.data.get().as_bytes());
        *hash.finish().as_ref().first_chunk().expect("SHA-256 has 32 bytes")
    }
}

/// A stored body with other data in it.
pub fn with_data(body: &[u8], data: &RawValue) -> serde_json::Result<Bytes> {
    Ok(Envelope { data, ..Envelope::read(body)? }.to_bytes())
}
