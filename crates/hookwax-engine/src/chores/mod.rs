//! Background work. Each chore is a step that is run again and again until the engine stops.

mod alerts;
pub(crate) mod cluster;
mod expiry;
mod outbox;
mod retention;

use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::lanes::Message;
use crate::{Engine, Result};

const DISK_INTERVAL: Duration = Duration::from_secs(1);
const ROLLUP_INTERVAL: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);

/// Runs a step, which answers with how long to wait, until the engine stops.
macro_rules! repeat {
    ($engine:expr, |$own:ident| $($state:ident = $initial:expr;)? => $step:expr) => {{
        let (spawner, $own) = ($engine.clone(), $engine.clone());
        spawner.spawn(spawner.stopping.clone().run_until_cancelled_owned(async move {
            $(let mut $state = $initial;)?
            loop {
                // The error was logged where it arose.
                let pause: Result<Duration> = $step.await;
                tokio::time::sleep(pause.unwrap_or(PAUSE_AFTER_ERROR)).await;
            }
        }));
    }};
}

pub(crate) fn start(engine: &Engine) {
    repeat!(engine, |engine| => engine.poll());
    repeat!(engine, |engine| => engine.check_disk());
    repeat!(engine, |engine| => engine.write_rollups());
    repeat!(engine, |engine| => alerts::send_due(&engine));
    repeat!(engine, |engine| seen = alerts::Backlogs::default(); => alerts::watch_backlogs(&engine, &mut seen));
    repeat!(engine, |engine| => expiry::sweep(&engine));
    repeat!(engine, |engine| walk = retention::Walk::default(); => retention::step(&engine, &mut walk));
    if engine.store.cluster().is_some() {
        repeat!(engine, |engine| => outbox::drain(&engine));
    }
}

impl Engine {
    /// Some chores need only one node: the one with the first shard.
    fn leads(&self) -> bool {
        self.leases.epoch(0).is_some()
    }

    /// Finds the work and the changes that no message told of: all of them at the start, and later
    /// those whose hint was lost.
    pub(crate) async fn poll(&self) -> Result<Duration> {
        let due = self.store.due_endpoints(&self.leases.owned()).await?;
        // After the query, so that every endpoint in its answer is known.
        self.refresh_config().await?;
        due.into_iter().for_each(|(id, due)| self.tell_own_lane(id, Message::Due(due)));
        Ok(Duration::from_secs(if self.store.cluster().is_some() { 2 } else { 30 }))
    }

    pub(crate) async fn check_disk(&self) -> Result<Duration> {
        let free = self.store.free_bytes().await?;
        let low = free.is_some_and(|free| free < self.settings.disk_reserve);
        match (self.admission.disk_low.swap(low, Ordering::Relaxed), low) {
            (false, true) => {
                tracing::error!(free_bytes = free, "the disk is nearly full; publishers get 503")
            }
            (true, false) => tracing::info!(free_bytes = free, "the disk has room again"),
            _ => {}
        }
        Ok(DISK_INTERVAL)
    }

    /// Counts whose write fails are dropped, since it may have happened: they only feed charts.
    pub(crate) async fn write_rollups(&self) -> Result<Duration> {
        let unwritten = std::mem::take(&mut *self.stats.unwritten());
        if !unwritten.is_empty() {
            self.store.add_rollups(unwritten.into_values().collect()).await?;
        }
        Ok(ROLLUP_INTERVAL)
    }
}
