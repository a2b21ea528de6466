//! The backlog as pages need it: whole, and at a cost that does not grow with each page view.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hookwax_core::access::Permission;
use hookwax_core::{EndpointId, Time};
use rustc_hash::FxHashMap;

use super::{Backlog, Caller};
use crate::{Engine, Result};

/// With fewer, counting again costs about as much as drawing the page.
const GROUPS_WORTH_KEEPING: usize = 200;
const SHELF_LIFE: Duration = Duration::from_secs(5);

pub struct Census {
    /// With all its groups, however many.
    pub backlog: Backlog,
    /// By endpoint, and whether dead.
    counts: FxHashMap<(EndpointId, bool), u64>,
    taken_at: Time,
}

impl Census {
    fn new(backlog: Backlog, taken_at: Time) -> Census {
        let mut counts = FxHashMap::default();
        for group in &backlog.groups {
            *counts.entry((group.endpoint_id, group.dead_of.is_some())).or_default() += group.count;
        }
        Census { backlog, counts, taken_at }
    }

    /// An endpoint's dead letters, or else its pending deliveries.
    pub fn count(&self, endpoint: EndpointId, dead: bool) -> u64 {
        self.counts.get(&(endpoint, dead)).copied().unwrap_or(0)
    }
}

/// The whole server's latest census, if it was a large one.
#[derive(Default)]
pub(crate) struct KeptCensus(Mutex<Option<Arc<Census>>>);

impl KeptCensus {
    fn slot(&self) -> MutexGuard<'_, Option<Arc<Census>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// So that whoever replays or discards sees the effect on the next page.
    pub fn forget(&self) {
        *self.slot() = None;
    }
}

impl Engine {
    /// As [`Engine::backlog`], but a large one of the whole server may be five seconds old.
    pub async fn census(
        &self,
        caller: &Caller,
        endpoint: Option<EndpointId>,
    ) -> Result<Arc<Census>> {
        self.authorize(caller, Permission::Read).await?;
        let (sources, now) = (self.sources(caller, endpoint)?, self.now());
        let whole_server = sources == [None];
        let kept = self.kept_census.slot().clone();
        if let Some(kept) = kept.filter(|it| whole_server && now.since(it.taken_at) < SHELF_LIFE) {
            return Ok(kept);
        }
        let census = Arc::new(Census::new(self.backlog_of(sources).await?, now));
        if whole_server {
            let large = census.backlog.groups.len() > GROUPS_WORTH_KEEPING;
            *self.kept_census.slot() = large.then(|| census.clone());
        }
        Ok(census)
    }
}
