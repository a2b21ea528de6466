//! Deletes old events in batches small enough that no commit waits long behind one.

use std::time::Duration;

use hookwax_core::EventSeq;

use crate::{Engine, Result};

const BATCH: u32 = 2000;
/// Events that had to be kept, such as dead letters, are looked at again once in this many walks.
const FROM_THE_START_EVERY: u32 = 30;
/// Charts outlive a short retention.
const SHORTEST_SUMMARY_LIFE: Duration = Duration::from_secs(7 * 86_400);

#[derive(Default)]
pub(super) struct Walk {
    after: EventSeq,
    finished: u32,
}

pub(super) async fn step(engine: &Engine, walk: &mut Walk) -> Result<Duration> {
    let retention = engine.settings.retention;
    while engine.leads() {
        let pruned = engine.store.prune(engine.now() - retention, walk.after, BATCH).await?;
        tracing::debug!(events = pruned.deleted, "retention");
        if let Some(after) = pruned.resume_after {
            walk.after = after;
            continue;
        }
        walk.finished += 1;
        if walk.finished == FROM_THE_START_EVERY {
            *walk = Walk::default();
            engine
                .store
                .prune_summaries(engine.now() - retention.max(SHORTEST_SUMMARY_LIFE))
                .await?;
        }
        break;
    }
    Ok((retention / 100).clamp(Duration::from_millis(200), Duration::from_secs(60)))
}
