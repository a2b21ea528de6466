//! Bounds the bytes that wait for the disk, and refuses publishers when that disk is nearly full.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Error, Result};

pub const MAX_REQUEST_BYTES: usize = 16 << 20;

/// Large requests have their own room, so that a few slow uploads cannot shut out small ones.
const LARGE_FROM: usize = 256 << 10;
const ROOM_FOR_SMALL: usize = 4 << 20;
const ROOM_FOR_LARGE: usize = 2 * MAX_REQUEST_BYTES;
/// What a request costs besides its body.
const OVERHEAD: usize = 1024;
/// A burst is absorbed; a lasting overload is told so quickly.
const PATIENCE: Duration = Duration::from_millis(500);

pub(crate) struct Admission {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
    pub disk_low: AtomicBool,
}

/// Room for one request's body, held until its events are on disk.
#[derive(Debug)]
pub struct Reservation {
    _permit: OwnedSemaphorePermit,
}

impl Default for Admission {
    fn default() -> Self {
        Admission {
            small: Arc::new(Semaphore::new(ROOM_FOR_SMALL)),
            large: Arc::new(Semaphore::new(ROOM_FOR_LARGE)),
            disk_low: AtomicBool::new(false),
        }
    }
}

impl Admission {
    pub fn check_disk(&self) -> Result<()> {
        if self.disk_low.load(Ordering::Relaxed) {
            let cause =
                "the disk is nearly full (--disk-reserve), so no event is accepted; try again";
            return Err(Error::Unavailable(cause.into()));
        }
        Ok(())
    }

    pub async fn reserve(&self, bytes: usize) -> Result<Reservation> {
        if bytes > MAX_REQUEST_BYTES {
            return Err(Error::TooLarge("a request may have 16 MiB at most".into()));
        }
        self.check_disk()?;
        let room = if bytes < LARGE_FROM { &self.small } else { &self.large };
        let wanted = bytes.max(OVERHEAD) as u32;
        // The timer is set only if there is no room at once.
        match tokio::time::timeout(PATIENCE, room.clone().acquire_many_owned(wanted)).await {
            Ok(Ok(_permit)) => Ok(Reservation { _permit }),
            _ => Err(Error::Unavailable(
                "more is being published than can be stored; try again".into(),
            )),
        }
    }
}
