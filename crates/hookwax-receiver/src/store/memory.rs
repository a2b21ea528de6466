//! A store in this process's memory.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use tokio::time::Instant;

use super::{Admitted, Entry, Key, Store, StoreError};

/// What an entry takes besides its value, with the map's spare room.
const OVERHEAD_BYTES: usize = 128;
const FIRST_SWEEP_BYTES: usize = 1 << 20;

/// Forgets everything when the process ends, so it suits tests and development. Clones share their
/// entries.
#[derive(Clone)]
pub struct MemoryStore(Arc<Mutex<Entries>>);

struct Entries {
    map: HashMap<Key, (Bytes, Instant)>,
    bytes: usize,
    max_bytes: usize,
    /// Twice what the last sweep left, so that sweeping costs each entry a constant time.
    sweep_at_bytes: usize,
    swept_at: Instant,
}

impl Default for MemoryStore {
    /// Room for 256 MiB.
    fn default() -> Self {
        Self::with_max_bytes(256 << 20)
    }
}

impl MemoryStore {
    /// With about this much in use, requests get 503 until entries expire.
    pub fn with_max_bytes(max_bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Entries {
            map: HashMap::new(),
            bytes: 0,
            max_bytes,
            sweep_at_bytes: FIRST_SWEEP_BYTES,
            swept_at: Instant::now(),
        })))
    }

    fn lock(&self) -> (MutexGuard<'_, Entries>, Instant) {
        (self.0.lock().expect("nothing panics under this lock"), Instant::now())
    }
}

impl Entries {
    fn live(&self, key: &Key, now: Instant) -> Option<&Bytes> {
        self.map.get(key).filter(|(_, expires)| now < *expires).map(|(value, _)| value)
    }

    fn holds(&self, claim: &Entry, now: Instant) -> bool {
        self.live(&claim.key, now) == Some(&claim.value)
    }

    fn put(&mut self, entry: &Entry, now: Instant) {
        self.bytes += cost(&entry.value);
        let old = self.map.insert(entry.key, (entry.value.clone(), now + entry.life));
        self.bytes -= old.map_or(0, |(value, _)| cost(&value));
    }

    fn has_room(&mut self, now: Instant) -> bool {
        let full = self.bytes >= self.max_bytes && now - self.swept_at >= Duration::from_secs(1);
        if full || self.bytes >= self.sweep_at_bytes {
            self.map.retain(|_, (_, expires)| now < *expires);
            self.bytes = self.map.values().map(|(value, _)| cost(value)).sum();
            (self.sweep_at_bytes, self.swept_at) = (FIRST_SWEEP_BYTES.max(2 * self.bytes), now);
        }
        self.bytes < self.max_bytes
    }
}

fn cost(value: &Bytes) -> usize {
    OVERHEAD_BYTES + value.len()
}

#[async_trait]
impl Store for MemoryStore {
    async fn admit(&self, nonce: &Entry, claim: Option<&Entry>) -> Result<Admitted, StoreError> {
        let (mut entries, now) = self.lock();
        if entries.live(&nonce.key, now).is_some() {
            return Ok(Admitted::NonceSeen);
        }
        if !entries.has_room(now) {
            return Err("the memory store is full".into());
        }
        entries.put(nonce, now);
        if let Some(claim) = claim {
            if let Some(record) = entries.live(&claim.key, now) {
                return Ok(Admitted::Taken(record.clone()));
            }
            entries.put(claim, now);
        }
        Ok(Admitted::Fresh)
    }

    async fn renew(&self, claim: &Entry) -> Result<bool, StoreError> {
        let (mut entries, now) = self.lock();
        let held = entries.holds(claim, now);
        if held {
            entries.put(claim, now);
        }
        Ok(held)
    }

    async fn release(&self, claim: &Entry) -> Result<(), StoreError> {
        let (mut entries, now) = self.lock();
        if entries.holds(claim, now) {
            entries.map.remove(&claim.key);
            entries.bytes -= cost(&claim.value);
        }
        Ok(())
    }

    async fn finish(&self, answer: &Entry) -> Result<(), StoreError> {
        let (mut entries, now) = self.lock();
        entries.put(answer, now);
        Ok(())
    }

    async fn get(&self, key: &Key) -> Result<Option<Bytes>, StoreError> {
        let (entries, now) = self.lock();
        Ok(entries.live(key, now).cloned())
    }
}
