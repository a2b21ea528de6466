//! What all lanes share: requests in flight, bytes in memory, reads of the store, and outcomes
//! that wait to be written. Slow and failing lanes have their own half, so they cannot starve
//! the healthy ones.

use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_SLOTS_PER_POOL: u64 = 2048;
pub(super) const BYTES_PER_POOL: usize = 16 << 20;
/// What a lane that has yet to answer may hold even of a crowded pool.
const MODEST_BYTES: usize = 16 << 10;
/// A page is in memory before its bytes are reserved, so few may be read at once.
const READS_PER_POOL: usize = 4;
/// Sending stops past this, which also bounds what a crash sends twice.
const MAX_UNSAVED: usize = 8192;

pub(super) struct Capacity {
    pub healthy: Pool,
    pub troubled: Pool,
}

#[derive(Clone)]
pub(super) struct Pool {
    slots: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
    reads: Arc<Semaphore>,
    unsaved: Arc<Semaphore>,
}

/// The right to one attempt.
pub(super) struct Slot {
    pub in_flight: OwnedSemaphorePermit,
    /// Goes to the writer with the outcome.
    pub ticket: OwnedSemaphorePermit,
}

/// What an attempt keeps from others until it ends.
pub(super) struct Holding {
    pub slot: OwnedSemaphorePermit,
    pub bytes: OwnedSemaphorePermit,
}

impl Default for Capacity {
    fn default() -> Self {
        // The rest of the descriptors are for publishers, idle connections and the database.
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let slots = (descriptors / 6).clamp(8, MAX_SLOTS_PER_POOL) as usize;
        let unsaved = Arc::new(Semaphore::new(MAX_UNSAVED));
        let pool = || Pool {
            slots: Arc::new(Semaphore::new(slots)),
            bytes: Arc::new(Semaphore::new(BYTES_PER_POOL)),
            reads: Arc::new(Semaphore::new(READS_PER_POOL)),
            unsaved: unsaved.clone(),
        };
        Capacity { healthy: pool(), troubled: pool() }
    }
}

async fn acquire(semaphore: &Arc<Semaphore>, permits: usize) -> OwnedSemaphorePermit {
    semaphore
        .clone()
        .acquire_many_owned(permits as u32)
        .await
        .expect("these semaphores are never closed")
}

impl Pool {
    /// Lanes then stop reading ahead, so that the second half is left for requests that can go.
    pub fn crowded(&self) -> bool {
        self.bytes.available_permits() < BYTES_PER_POOL / 2
    }

    /// Whether a lane that may never get an answer should not have this much of the pool.
    pub fn cannot_risk(&self, bytes: usize) -> bool {
        bytes > MODEST_BYTES && self.crowded()
    }

    pub fn take_over(&self, holding: &mut Holding) {
        if let Ok(slot) = self.slots.clone().try_acquire_owned() {
            holding.slot = slot;
        }
        if let Some(bytes) = self.try_bytes(holding.bytes.num_permits()) {
            holding.bytes = bytes;
        }
    }

    pub fn try_slot(&self) -> Option<Slot> {
        let in_flight = self.slots.clone().try_acquire_owned().ok()?;
        Some(Slot { in_flight, ticket: self.unsaved.clone().try_acquire_owned().ok()? })
    }

    pub async fn slot(self) -> Slot {
        Slot { in_flight: acquire(&self.slots, 1).await, ticket: acquire(&self.unsaved, 1).await }
    }

    pub fn try_bytes(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.bytes.clone().try_acquire_many_owned(bytes as u32).ok()
    }

    /// More than the pool holds gets all of it, so that the largest event can still be sent.
    pub async fn bytes(&self, bytes: usize) -> OwnedSemaphorePermit {
        acquire(&self.bytes, bytes.min(BYTES_PER_POOL)).await
    }

    pub async fn read(&self) -> OwnedSemaphorePermit {
        acquire(&self.reads, 1).await
    }
}
