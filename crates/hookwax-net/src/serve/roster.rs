//! The open connections, and the choice of which to close.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    sync::oneshot,
    task::{AbortHandle, Id, JoinSet},
    time::Instant,
};

use super::{
    Options,
    activity::{Activity, WaitingFor},
};

/// The time that an idle connection gets to close in good order.
const GOODBYE: Duration = Duration::from_secs(5);

pub struct Roster<'a> {
    options: &'a Options,
    tasks: JoinSet<()>,
    open: HashMap<Id, Open>,
}

struct Open {
    task: AbortHandle,
    /// Dropping this asks the connection to finish its requests and close.
    keep: Option<oneshot::Sender<()>>,
    activity: Arc<Activity>,
    progress: u64,
    progressed_at: Instant,
}

impl Open {
    /// What the connection waits for, and how long its client has made it wait.
    fn observe(&mut self, now: Instant) -> (WaitingFor, Duration) {
        let (waiting_for, progress) = (self.activity.waiting_for(), self.activity.progress());
        if waiting_for == WaitingFor::Server || progress != self.progress {
            (self.progress, self.progressed_at) = (progress, now);
        }
        (waiting_for, now - self.progressed_at)
    }
}

impl<'a> Roster<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, tasks: JoinSet::new(), open: HashMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Starts a connection, or drops it if every place is taken by one that is being served.
    pub fn admit<F>(&mut self, run: impl FnOnce(Arc<Activity>, oneshot::Receiver<()>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        if self.open.len() >= self.options.max_connections && !self.evict() {
            tracing::debug!("refusing a connection: all others are being served");
            return;
        }
        let activity = Arc::new(Activity::default());
        let (keep, closing) = oneshot::channel();
        let task = self.tasks.spawn(run(activity.clone(), closing));
        let (id, keep) = (task.id(), Some(keep));
        self.open
            .insert(id, Open { task, keep, activity, progress: 0, progressed_at: Instant::now() });
    }

    /// Closes the connection that has waited longest on its client, if any waits.
    pub fn evict(&mut self) -> bool {
        let now = Instant::now();
        let stalest = (self.open.iter_mut())
            .map(|(id, open)| (*id, open.observe(now)))
            .filter(|(_, (waiting_for, _))| *waiting_for != WaitingFor::Server)
            .max_by_key(|(_, (_, waited))| *waited);
        stalest.and_then(|(id, _)| self.open.remove(&id)).map(|open| open.task.abort()).is_some()
    }

    /// Closes the connections whose clients are past a time limit.
    pub fn sweep(&mut self) {
        let (now, options) = (Instant::now(), self.options);
        for open in self.open.values_mut() {
            let (waiting_for, waited) = open.observe(now);
            let limit = match waiting_for {
                WaitingFor::Server => continue,
                WaitingFor::FirstRequest => options.header_timeout,
                WaitingFor::Body => options.body_timeout,
                WaitingFor::NextRequest => options.idle_timeout + GOODBYE,
            };
            if waited >= limit {
                open.task.abort();
            } else if waiting_for == WaitingFor::NextRequest && waited >= options.idle_timeout {
                open.keep = None;
            }
        }
    }

    /// Waits for a connection to end. False at once if there is none.
    pub async fn reap(&mut self) -> bool {
        let Some(ended) = self.tasks.join_next_with_id().await else { return false };
        self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        true
    }

    /// Asks every connection to close, and waits until all have.
    pub async fn drain(&mut self) {
        self.open.clear();
        while self.reap().await {}
    }
}
