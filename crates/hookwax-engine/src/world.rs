//! The clock, the dice and the scheduler, handed in so that a simulation can run the engine.

use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::future::BoxFuture;
use hookwax_core::Time;

/// The time of day. Waiting is left to tokio, whose clock a test can pause.
pub trait Clock: Send + Sync + 'static {
    fn now(&self) -> Time;
}

/// Makes secrets and nonces, so outside tests it must be cryptographically secure.
pub trait Random: Send + Sync + 'static {
    fn fill(&self, bytes: &mut [u8]);
}

impl dyn Random {
    pub(crate) fn bytes<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill(&mut bytes);
        bytes
    }

    pub(crate) fn number(&self) -> u64 {
        u64::from_le_bytes(self.bytes())
    }
}

/// Runs the engine's tasks. A simulation stops polling them to freeze a node.
pub trait Scheduler: Send + Sync + 'static {
    fn spawn(&self, task: BoxFuture<'static, ()>);
}

pub(crate) struct TokioScheduler;

impl Scheduler for TokioScheduler {
    fn spawn(&self, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Time(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

pub struct SystemRandom;

impl Random for SystemRandom {
    fn fill(&self, bytes: &mut [u8]) {
        rand::fill(bytes);
    }
}
