//! Starting and stopping, and the state that all parts share.

use std::sync::Arc;
use std::time::Duration;

use hookwax_core::Time;
use hookwax_core::endpoint::Endpoint;
use hookwax_store::{Hint, Node, Store};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::chores::{self, cluster};
use crate::config::Config;
use crate::intake::Admission;
use crate::intake::writer::{self, Writer};
use crate::lanes::{Lanes, Leases};
use crate::ops::KeptCensus;
use crate::sender::Target;
use crate::stats::Stats;
use crate::transport::Transport;
use crate::{Caller, Clock, Parts, Random, Result, Scheduler, Settings, StartError, Tracer};

const DRAIN_POLL: Duration = Duration::from_millis(5);
const LAST_WRITES: Duration = Duration::from_secs(1);

/// A running engine. Cheap to clone. Its operations are in [`crate::ops`].
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub struct Shared {
    pub(crate) settings: Settings,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) transport: Arc<dyn Transport>,
    clock: Arc<dyn Clock>,
    pub(crate) random: Arc<dyn Random>,
    scheduler: Arc<dyn Scheduler>,
    pub(crate) tracer: Option<Arc<dyn Tracer>>,
    pub(crate) node: Node,
    pub(crate) configured_key: Caller,
    pub(crate) config: Config,
    pub(crate) admission: Admission,
    pub(crate) writer: Writer,
    pub(crate) lanes: Lanes,
    pub(crate) leases: Leases,
    pub(crate) stats: Stats,
    pub(crate) kept_census: KeptCensus,
    pub(crate) alerts_raised: Notify,
    pub(crate) leases_changed: Notify,
    hints: mpsc::UnboundedSender<Hint>,
    /// Ends the chores, and has the lanes finish what is in flight.
    pub(crate) stopping: CancellationToken,
    /// Ends every task where it stands.
    halted: CancellationToken,
    lease_keeper: TaskTracker,
}

impl std::ops::Deref for Engine {
    type Target = Shared;
    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Engine {
    /// Once this returns, events can be published, and what was pending is on its way.
    pub async fn start(parts: Parts, settings: Settings) -> Result<Engine, StartError> {
        let Parts { store, transport, clock, random, scheduler, tracer } = parts;
        let (jobs, job_queue) = mpsc::unbounded_channel();
        let (hints, hint_queue) = mpsc::unbounded_channel();
        let configured_key = Caller::configured(&settings.api_key.0, clock.now())?;
        let engine = Engine(Arc::new(Shared {
            node: Node {
                id: format!("node_{}", hex::encode(random.bytes::<8>())),
                name: settings.node_name.clone(),
                version: env!("CARGO_PKG_VERSION").to_owned(),
                started_at: clock.now(),
            },
            config: Config::with_key((*configured_key).clone()),
            configured_key,
            admission: Admission::default(),
            writer: Writer(jobs),
            lanes: Lanes::default(),
            leases: Leases::new(store.cluster().is_some()),
            stats: Stats::default(),
            kept_census: KeptCensus::default(),
            alerts_raised: Notify::new(),
            leases_changed: Notify::new(),
            hints,
            stopping: CancellationToken::new(),
            halted: CancellationToken::new(),
            lease_keeper: TaskTracker::new(),
            settings,
            store,
            transport,
            clock,
            random,
            scheduler,
            tracer,
        }));
        engine.refresh_config().await?;
        engine.adopt_master_key().await?;
        engine.check_disk().await?;
        engine.spawn(writer::run(engine.clone(), job_queue));
        if let Some(shared) = engine.store.cluster() {
            engine.spawn(cluster::take_hints(engine.clone(), shared.hints()));
            engine.spawn(cluster::send_hints(engine.clone(), hint_queue));
            // If this fails, the keeper tries again.
            cluster::beat(&engine, shared, &mut cluster::Leaving::new(), false).await.ok();
            engine.hint(Hint::Leases);
            engine.spawn(engine.lease_keeper.track_future(cluster::keep_leases(engine.clone())));
        }
        chores::start(&engine);
        Ok(engine)
    }

    /// Stops sending, waits for attempts in flight, writes their outcomes and closes the store.
    pub async fn shutdown(&self) {
        self.stop_sending();
        let drained = async {
            self.lease_keeper.wait().await;
            while !self.lanes.busy_shards().is_empty() {
                tokio::time::sleep(DRAIN_POLL).await;
            }
        };
        if timeout(self.settings.drain_timeout, drained).await.is_err() {
            tracing::warn!(
                "stopping with attempts in flight; they stay pending and are sent again"
            );
        }
        timeout(LAST_WRITES, self.write_rollups()).await.ok();
        self.halt();
        timeout(self.settings.drain_timeout, self.store.close()).await.ok();
    }

    /// The first step of a stop, which can run while the listener drains: no new attempt starts,
    /// and other nodes take over. Events are still accepted.
    pub fn stop_sending(&self) {
        self.stopping.cancel();
        self.lease_keeper.close();
        if self.store.cluster().is_some() {
            self.leases_changed.notify_one();
        } else {
            self.leases.set(&[], Instant::now());
            self.lanes.ownership_changed();
        }
    }

    /// Ends every task where it stands, as a crash would.
    pub fn halt(&self) {
        self.stopping.cancel();
        self.halted.cancel();
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn max_event_size(&self) -> usize {
        self.settings.max_event_size
    }

    pub(crate) fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) {
        let halted = self.halted.clone();
        self.scheduler.spawn(Box::pin(async move {
            tokio::select! {
                biased;
                () = halted.cancelled() => {}
                _ = task => {}
            }
        }));
    }

    /// Goes nowhere if the database is not shared.
    pub(crate) fn hint(&self, hint: Hint) {
        self.hints.send(hint).ok();
    }

    pub(crate) fn target(&self, endpoint: &Endpoint) -> Result<Target> {
        Ok(Target::new(endpoint, &self.credentials(endpoint)?, &*self.transport)?)
    }
}
