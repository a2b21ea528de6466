//! What an engine is started with.

use std::sync::Arc;
use std::time::Duration;

use hookwax_core::endpoint::Secret;
use hookwax_core::guard::Guard;
use hookwax_store::Store;

use crate::transport::Transport;
use crate::world::TokioScheduler;
use crate::{Clock, MasterKey, Random, Scheduler, SystemClock, SystemRandom, Tracer};

/// The outside world.
pub struct Parts {
    pub store: Arc<dyn Store>,
    pub transport: Arc<dyn Transport>,
    pub clock: Arc<dyn Clock>,
    pub random: Arc<dyn Random>,
    pub scheduler: Arc<dyn Scheduler>,
    pub tracer: Option<Arc<dyn Tracer>>,
}

impl Parts {
    /// With the system's clock and randomness, and no tracer.
    pub fn new(store: Arc<dyn Store>, transport: Arc<dyn Transport>) -> Parts {
        Parts {
            store,
            transport,
            clock: Arc::new(SystemClock),
            random: Arc::new(SystemRandom),
            scheduler: Arc::new(TokioScheduler),
            tracer: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub master_key: MasterKey,
    /// What it opens is encrypted anew with `master_key` at the start.
    pub previous_master_key: Option<MasterKey>,
    /// An admin key that is good on this node for as long as it is set.
    pub api_key: Secret,
    /// For the word on a URL when it is saved. The transport has its own.
    pub guard: Guard,
    pub retention: Duration,
    pub max_event_size: usize,
    /// With fewer bytes free, publishers get 503.
    pub disk_reserve: u64,
    /// An endpoint with a delivery pending for this long raises `hookwax.endpoint.backlog`.
    pub backlog_alert_after: Duration,
    /// How long a stop waits for attempts in flight. Those it cuts off are sent again later.
    pub drain_timeout: Duration,
    /// For the list of nodes.
    pub node_name: String,
}

impl Settings {
    pub fn new(master_key: MasterKey, api_key: String) -> Settings {
        Settings {
            master_key,
            previous_master_key: None,
            api_key: Secret(api_key),
            guard: Guard::default(),
            retention: Duration::from_secs(30 * 86_400),
            max_event_size: 1 << 20,
            disk_reserve: 128 << 20,
            backlog_alert_after: Duration::from_secs(15 * 60),
            drain_timeout: Duration::from_secs(8),
            node_name: String::new(),
        }
    }
}
