//! The indexes of the whole history: by event id, type, partner and endpoint.

mod deferred;
mod span;

pub use deferred::{Deferred, Edit};
use hookwax_core::EndpointId;
use rusqlite::{Connection, Result};
use siphasher::sip::SipHasher13;
pub use span::Span;

/// Both map keys to events. A hit is only a candidate, to be confirmed against the event's row.
pub struct Indexes {
    pub event_ids: Deferred,
    /// Keyed by type, by partner, by the endpoint delivered to, and by [`ANY_DELIVERED`].
    pub postings: Deferred,
    hasher: SipHasher13,
}

/// The key of events that were delivered anywhere. Endpoints have the positive keys, and hashes
/// the negative ones.
pub const ANY_DELIVERED: i64 = 0;

/// The low bits of an id's key are its partner's, so that one range has the id under all partners.
const PARTNER_BITS: i64 = (1 << 24) - 1;

impl Indexes {
    pub fn load(db: &Connection) -> Result<Indexes> {
        let salt: [u8; 16] = db.query_row("SELECT salt FROM meta", [], |row| row.get(0))?;
        Ok(Indexes {
            event_ids: Deferred::load(db, "event_ids", 256 * 1024)?,
            postings: Deferred::load(db, "postings", 64 * 1024)?,
            hasher: SipHasher13::new_with_key(&salt),
        })
    }

    fn hash(&self, text: &str) -> i64 {
        self.hasher.hash(text.as_bytes()) as i64
    }

    pub fn id_key(&self, partner: &str, event_id: &str) -> i64 {
        self.hash(event_id) & !PARTNER_BITS | self.hash(partner) & PARTNER_BITS
    }

    /// The lowest and highest key that the id can have.
    pub fn id_keys(&self, partner: Option<&str>, event_id: &str) -> (i64, i64) {
        let key = self.id_key(partner.unwrap_or_default(), event_id);
        if partner.is_some() { (key, key) } else { (key & !PARTNER_BITS, key | PARTNER_BITS) }
    }

    pub fn type_key(&self, event_type: &str) -> i64 {
        self.hash(event_type) | i64::MIN
    }

    pub fn partner_key(&self, partner: &str) -> i64 {
        !self.hash(partner) | i64::MIN
    }

    pub fn delivered_key(endpoint: EndpointId) -> i64 {
        endpoint.0
    }
}
