//! The group commit. One task takes all that is waiting, new events and finished attempts alike,
//! into one transaction. A lone event is as quick as one fsync.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use hookwax_core::EndpointId;
use hookwax_store::{
    self as store, AlertRow, BatchResult, Commit, Committed, NewEvent, Outcome, Stored, Work,
};
use rustc_hash::FxHashMap;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::{Instant, timeout};

use super::{Reservation, routing};
use crate::lanes::{Message, Saved};
use crate::{Caller, Engine, Error, Result};

/// Past these, the rest waits for the next commit, which keeps each one short.
const MAX_ROWS: usize = 8192;
const MAX_BYTES: usize = 8 << 20;
/// Outcomes in a commit, besides one for each new row. So a backlog that drains does not make
/// publishers wait behind thousands.
const OWN_OUTCOMES: usize = 512;
/// Where no commit is quicker than this, waiting for fuller ones pays.
const SLOW_STORAGE: Duration = Duration::from_millis(2);
const LONGEST_WAIT_FOR_COMPANY: Duration = Duration::from_millis(10);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Submission {
    pub events: Vec<NewEvent>,
    /// The configuration's version when they were routed.
    pub routed_at: u64,
    pub origin: Origin,
    pub reply: oneshot::Sender<Result<BatchResult>>,
}

pub(crate) enum Origin {
    Publisher {
        caller: Caller,
        _room: Reservation,
    },
    /// Rows that must be stored in order share the flag, which is set once one has failed.
    Outbox(Arc<AtomicBool>),
    /// The events, if anyone subscribes, report this alert.
    Alert(AlertRow),
    /// The events come with their one delivery.
    Test,
}

impl Origin {
    pub fn is_routed(&self) -> bool {
        !matches!(self, Origin::Test)
    }
}

pub(crate) enum Job {
    Events(Submission),
    /// The permit bounds the outcomes that wait here.
    Outcome(Outcome, OwnedSemaphorePermit),
}

pub(crate) struct Writer(pub mpsc::UnboundedSender<Job>);

impl Writer {
    // Once the writer has stopped, a submission's dropped reply tells its sender, and a delivery
    // whose outcome is dropped is still pending on disk.
    pub fn submit(&self, submission: Submission) {
        drop(self.0.send(Job::Events(submission)));
    }

    pub fn record(&self, outcome: Outcome, ticket: OwnedSemaphorePermit) {
        drop(self.0.send(Job::Outcome(outcome, ticket)));
    }
}

/// What waits for the next transaction.
#[derive(Default)]
struct Group {
    submissions: Vec<Submission>,
    outcomes: Vec<Outcome>,
    tickets: Vec<OwnedSemaphorePermit>,
    /// Of the submissions, as are the bytes.
    rows: usize,
    bytes: usize,
}

impl Group {
    fn add(&mut self, job: Job) {
        match job {
            Job::Events(Submission { origin: Origin::Outbox(failed), reply, .. })
                if failed.load(Relaxed) =>
            {
                drop(reply.send(Err(Error::Unavailable("an earlier row was not stored".into()))));
            }
            Job::Events(submission) => {
                for event in &submission.events {
                    self.rows += 1 + event.deliveries.len();
                    self.bytes += event.body.len();
                }
                self.submissions.push(submission);
            }
            Job::Outcome(outcome, ticket) => {
                self.outcomes.push(outcome);
                self.tickets.push(ticket);
            }
        }
    }

    fn add_waiting(&mut self, jobs: &mut mpsc::UnboundedReceiver<Job>) {
        while self.has_room() {
            let Ok(job) = jobs.try_recv() else { break };
            self.add(job);
        }
    }

    /// Publishers who were just answered tend to come straight back. If the next commit started
    /// without them, each would wait for two.
    async fn wait_for(&mut self, answered: usize, jobs: &mut mpsc::UnboundedReceiver<Job>) {
        self.add_waiting(jobs);
        let expected = self.submissions.len() + answered;
        while self.submissions.len() < expected && self.has_room() {
            let Some(job) = jobs.recv().await else { return };
            self.add(job);
        }
    }

    fn take_submissions(&mut self) -> Vec<Submission> {
        (self.rows, self.bytes) = (0, 0);
        std::mem::take(&mut self.submissions)
    }

    fn has_room(&self) -> bool {
        self.rows < MAX_ROWS && self.bytes < MAX_BYTES
    }

    fn is_empty(&self) -> bool {
        self.submissions.is_empty() && self.outcomes.is_empty()
    }
}

pub(crate) async fn run(engine: Engine, mut jobs: mpsc::UnboundedReceiver<Job>) {
    let mut group = Group::default();
    let (mut pause, mut quickest) = (FIRST_PAUSE, LONGEST_WAIT_FOR_COMPANY);
    loop {
        while group.is_empty() {
            let Some(job) = jobs.recv().await else { return };
            group.add(job);
        }
        group.add_waiting(&mut jobs);
        let (began, answered) = (Instant::now(), group.submissions.len());
        match commit(&engine, &mut group).await {
            Ok(()) => {
                pause = FIRST_PAUSE;
                quickest = quickest.min(began.elapsed());
                if quickest >= SLOW_STORAGE && group.outcomes.is_empty() {
                    timeout(quickest, group.wait_for(answered, &mut jobs)).await.ok();
                }
            }
            Err(error) => {
                // The outcomes stay: it is the write that is tried again, not the sending.
                refuse(&engine, &mut group, error.into());
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        }
    }
}

async fn commit(engine: &Engine, group: &mut Group) -> store::Result<()> {
    loop {
        let config_version = reroute(engine, group);
        let alerts = group.submissions.iter().filter_map(|submission| match &submission.origin {
            Origin::Alert(row) => Some(row.clone()),
            _ => None,
        });
        let outcomes = group.outcomes.len().min(OWN_OUTCOMES + group.rows);
        let commit = Commit {
            now: engine.now(),
            config_version,
            alerts_sent: alerts.collect(),
            batches: group
                .submissions
                .iter_mut()
                .map(|it| std::mem::take(&mut it.events))
                .collect(),
            outcomes: group.outcomes.drain(..outcomes).collect(),
        };
        match engine.store.commit(&commit).await {
            Ok(committed) => {
                announce(engine, group, commit, committed);
                return Ok(());
            }
            Err(error) => {
                group.outcomes.splice(..0, commit.outcomes);
                for (submission, events) in group.submissions.iter_mut().zip(commit.batches) {
                    submission.events = events;
                }
                match error {
                    store::Error::Stale => engine.refresh_config().await?,
                    error => return Err(error),
                }
            }
        }
    }
}

/// Brings each submission up to the configuration in memory, and answers with its version.
fn reroute(engine: &Engine, group: &mut Group) -> u64 {
    let registry = engine.config.read();
    let revoked = group.submissions.extract_if(.., |submission| {
        if std::mem::replace(&mut submission.routed_at, registry.version) == registry.version {
            return false;
        }
        if submission.origin.is_routed() {
            submission.events.iter_mut().for_each(|event| routing::route(&registry, event));
        }
        matches!(&submission.origin,
            Origin::Publisher { caller, .. } if !registry.key_is_good(&caller.id, engine.now()))
    });
    revoked.for_each(|submission| drop(submission.reply.send(Err(Error::Unauthenticated))));
    registry.version
}

/// The commit may have happened all the same, so the lanes look.
fn refuse(engine: &Engine, group: &mut Group, error: Error) {
    let mut endpoints = std::collections::BTreeSet::new();
    for submission in group.take_submissions() {
        let deliveries = submission.events.iter().flat_map(|event| &event.deliveries);
        if let Origin::Outbox(failed) = &submission.origin {
            failed.store(true, Relaxed);
        }
        endpoints.extend(deliveries.map(|delivery| delivery.endpoint));
        drop(submission.reply.send(Err(error.clone())));
    }
    endpoints.into_iter().for_each(|id| engine.tell_lane(id, Message::Due(engine.now())));
}

#[derive(Default)]
struct News {
    fresh: Vec<Work>,
    joined_a_line: bool,
    saved: Vec<Saved>,
}

/// Tells the lanes and the publishers what is now on disk.
fn announce(engine: &Engine, group: &mut Group, commit: Commit, committed: Committed) {
    let mut news = FxHashMap::<EndpointId, News>::default();
    let (mut accepted, mut alerts) = (0, false);
    for (events, result) in commit.batches.into_iter().zip(&committed.batches) {
        let BatchResult::Stored(stored) = result else { continue };
        for (event, stored) in
            events.into_iter().zip(stored).filter(|(_, stored)| !stored.duplicate)
        {
            accepted += 1;
            alerts |= event.alert.is_some();
            hand_over(event, stored, &mut news);
        }
    }
    for (outcome, applied) in commit.outcomes.iter().zip(committed.applied) {
        alerts |= !outcome.alerts.is_empty();
        let saved = Saved { event: outcome.delivery.event, applied, next: outcome.next };
        news.entry(outcome.delivery.endpoint).or_default().saved.push(saved);
    }
    group.tickets.truncate(group.outcomes.len());
    engine.stats.committed(commit.now, accepted, &commit.outcomes);
    if alerts {
        engine.alerts_raised.notify_one();
    }
    for (id, News { fresh, joined_a_line, saved }) in news {
        if !saved.is_empty() {
            engine.tell_lane(id, Message::Saved(saved));
        }
        if !fresh.is_empty() {
            engine.tell_lane(id, Message::Fresh(fresh));
        }
        if joined_a_line {
            engine.tell_lane(id, Message::Due(commit.now));
        }
    }
    for (submission, result) in group.take_submissions().into_iter().zip(committed.batches) {
        drop(submission.reply.send(Ok(result)));
    }
}

fn hand_over(event: NewEvent, stored: &Stored, news: &mut FxHashMap<EndpointId, News>) {
    for delivery in event.deliveries {
        let news = news.entry(delivery.endpoint).or_default();
        // Only the store knows whose turn it is in a line.
        if delivery.line.is_some() {
            news.joined_a_line = true;
            continue;
        }
        news.fresh.push(Work {
            event: stored.seq,
            event_id: event.event_id.clone(),
            body: event.body.clone(),
            traceparent: event.traceparent.clone(),
            fault: delivery.fault,
            ..Work::default()
        });
    }
}
