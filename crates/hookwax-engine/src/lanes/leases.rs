//! The shards that this node may send for.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use hookwax_core::{SHARDS, Shard};
use hookwax_store::Lease;
use tokio::time::Instant;

const NOT_OWNED: i64 = -1;
const FOR_EVER: u64 = u64::MAX;

pub(crate) struct Leases {
    epochs: [AtomicI64; SHARDS],
    /// Milliseconds after `origin`. That clock is monotonic and runs while the process is frozen,
    /// so a node that wakes knows that its leases are gone before it has asked anyone.
    valid_until: AtomicU64,
    origin: Instant,
}

impl Leases {
    /// A node that shares its database starts with no shard, and any other with all for good.
    pub fn new(shared: bool) -> Leases {
        let (epoch, valid_until) = if shared { (NOT_OWNED, 0) } else { (0, FOR_EVER) };
        let epochs = std::array::from_fn(|_| epoch.into());
        Leases { epochs, valid_until: valid_until.into(), origin: Instant::now() }
    }

    pub fn epoch(&self, shard: Shard) -> Option<i64> {
        let valid_until = self.valid_until.load(SeqCst);
        let epoch = self.epochs[usize::from(shard)].load(SeqCst);
        let valid = valid_until == FOR_EVER || self.uptime() < Duration::from_millis(valid_until);
        (valid && epoch != NOT_OWNED).then_some(epoch)
    }

    pub fn owned(&self) -> Vec<Shard> {
        (0..=Shard::MAX).filter(|&shard| self.epoch(shard).is_some()).collect()
    }

    /// Answers whether anything but the time of validity changed.
    pub fn set(&self, leases: &[Lease], valid_until: Instant) -> bool {
        let mut epochs = [NOT_OWNED; SHARDS];
        leases.iter().for_each(|lease| epochs[usize::from(lease.shard)] = lease.epoch);
        let differing =
            self.epochs.iter().zip(epochs).filter(|(old, new)| old.swap(*new, SeqCst) != *new);
        let changed = differing.count() > 0;
        let valid_until = valid_until.duration_since(self.origin).as_millis() as u64;
        let lapsed =
            Duration::from_millis(self.valid_until.swap(valid_until, SeqCst)) <= self.uptime();
        changed || lapsed
    }

    /// A monotonic clock.
    pub fn uptime(&self) -> Duration {
        self.origin.elapsed()
    }
}
