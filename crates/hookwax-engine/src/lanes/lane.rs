//! The task that sends for one endpoint.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use hookwax_core::Time;
use hookwax_core::endpoint::State;
use hookwax_core::lane::Which;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::Message;
use super::backlog::{Backlog, Page};
use super::capacity::{Holding, Pool, Slot};
use super::flights::Flights;
use super::flow::{Flow, SLOW, Standing};
use super::launch::Launch;
use super::upkeep::Upkeep;
use crate::config::Entry;
use crate::sender::Target;
use crate::{Engine, Result};

/// An idle lane stays this long, so that steady traffic keeps its window.
const LINGER: Duration = Duration::from_secs(5);
/// A lane that must wait longer than this holds nothing in memory meanwhile.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// Due times are on the wall clock, which can jump.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const PAUSE_WITHOUT_SECRETS: Duration = Duration::from_secs(5);
/// Pages' worth of new deliveries that a lane takes before it leaves them to the disk.
const HAND_OVER_PAGES: usize = 4;

pub(super) struct Lane {
    pub engine: Engine,
    pub flow: Flow,
    pub backlog: Backlog,
    pub flights: Flights,
    pub upkeep: Upkeep,
    inbox: mpsc::UnboundedReceiver<Message>,
    /// Of the lease under which the backlog was read.
    epoch: Option<i64>,
    pub awaited_slot: Option<BoxFuture<'static, Slot>>,
    idle_since: Option<Instant>,
}

/// Waits for the future if there is one, and for ever if not.
async fn when_done<T>(future: &mut Option<BoxFuture<'static, T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}

impl Lane {
    pub fn new(
        engine: Engine,
        entry: Arc<Entry>,
        parked: Option<Flow>,
        inbox: mpsc::UnboundedReceiver<Message>,
    ) -> Lane {
        Lane {
            epoch: engine.leases.epoch(entry.id.shard()),
            flow: Flow::new(entry, parked, engine.now()),
            engine,
            backlog: Backlog::default(),
            flights: Flights::default(),
            upkeep: Upkeep::default(),
            inbox,
            awaited_slot: None,
            idle_since: None,
        }
    }

    pub async fn run(mut self) {
        let engine = self.engine.clone();
        let mut attempts = FuturesUnordered::new();
        let mut timer = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
        let mut granted = None;
        loop {
            let now = engine.now();
            self.start_upkeep();
            let sleep = match self.lease() {
                Some(epoch) => {
                    while let Some(launch) = self.launch(epoch, now, &mut granted) {
                        attempts.push(launch.run(&engine));
                    }
                    self.look_ahead(now)
                }
                None => {
                    self.stand_down();
                    Some(Duration::ZERO).filter(|_| self.at_rest())
                }
            };
            let sleep = sleep.into_iter().chain(self.watch_for_stall(now)).min();
            granted = None;
            if sleep == Some(Duration::ZERO) && self.at_rest() {
                match self.retire(now) {
                    Some(lane) => self = lane,
                    None => return,
                }
            }
            if let Some(sleep) = sleep {
                timer.as_mut().reset(Instant::now() + sleep.min(LONGEST_SLEEP));
            }
            tokio::select! {
                biased;
                Some(message) = self.inbox.recv() => self.handle(message),
                page = when_done(&mut self.backlog.reading) => self.finish_read(page),
                slot = when_done(&mut self.awaited_slot) => (self.awaited_slot, granted) = (None, Some(slot)),
                done = when_done(&mut self.upkeep.running) => self.finish_upkeep(done),
                Some((launch, report)) = attempts.next() => self.finish(launch, report),
                () = &mut timer, if sleep.is_some() => {}
            }
        }
    }

    fn handle(&mut self, message: Message) {
        let now = self.engine.now();
        match message {
            Message::Fresh(fresh) => {
                let waiting_on_disk = self.backlog.next_due.is_some_and(|due| due <= now);
                let pool = self.pool(0).clone();
                let room = match self.flow.page(pool.crowded()) {
                    _ if self.flow.probing() => 0,
                    // Little enough that the queue runs low and the disk gets its turn.
                    page if waiting_on_disk => page / 2,
                    page => page * HAND_OVER_PAGES,
                };
                self.backlog.hand_over(fresh, room, &pool, self.flow.unproven());
            }
            Message::Due(time) => self.backlog.due_at(time),
            Message::Saved(saved) => saved.into_iter().for_each(|saved| self.backlog.saved(saved)),
            Message::Revived => {
                self.backlog.look_again();
                self.flow.breaker.hurry(now);
            }
            Message::Revised => {
                self.backlog.distrust();
                self.flow.breaker.hurry(now);
            }
            Message::Changed => {
                self.reload();
                self.backlog.due_at(now);
            }
        }
    }

    fn finish_read(&mut self, page: Page) {
        let too_risky = page.too_risky;
        self.backlog.finish_read(page);
        if too_risky {
            self.set_standing(Standing::Slow);
        }
    }

    pub fn reload(&mut self) {
        match self.engine.config.endpoint(self.flow.entry.id) {
            Some(entry) => self.flow.adopt(entry, self.engine.now()),
            None => self.upkeep.erased = true,
        }
    }

    /// The epoch to send under, if this lane may send at all.
    fn lease(&mut self) -> Option<i64> {
        let epoch = self.engine.leases.epoch(self.flow.entry.id.shard());
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.backlog.distrust();
        }
        epoch.filter(|_| self.flow.entry.state == State::Active && !self.upkeep.stops_sending())
    }

    /// A lane that has yet to show that it is quick gets one request among the healthy.
    fn pool(&self, in_flight: usize) -> &Pool {
        let capacity = &self.engine.lanes.capacity;
        let unproven = self.flow.unproven() && in_flight > 0;
        if unproven || self.flow.troubled() { &capacity.troubled } else { &capacity.healthy }
    }

    fn wait(&self, now: Time) -> Duration {
        self.flow.wait(now, || self.engine.leases.uptime())
    }

    /// A busy endpoint that stops answering must not keep the healthy lanes' capacity until its
    /// requests time out. Answers with when to look again.
    fn watch_for_stall(&mut self, now: Time) -> Option<Duration> {
        let since =
            self.flights.unanswered_since().filter(|_| self.flow.standing != Standing::Slow)?;
        let left = (since + SLOW).since(now);
        if left.is_zero() {
            self.set_standing(Standing::Slow);
        }
        Some(left)
    }

    pub fn set_standing(&mut self, standing: Standing) {
        if std::mem::replace(&mut self.flow.standing, standing) == standing {
            return;
        }
        // What it waits for, and what it holds, came from the other pool.
        self.awaited_slot = None;
        if standing == Standing::Slow {
            self.backlog.put_back();
            self.flights.move_to(&self.engine.lanes.capacity.troubled);
        }
    }

    fn launch(&mut self, epoch: i64, now: Time, granted: &mut Option<Slot>) -> Option<Launch> {
        let in_flight = self.flights.count();
        if self.backlog.queued() == 0
            || in_flight >= self.flow.max_in_flight()
            || !self.wait(now).is_zero()
        {
            self.awaited_slot = None;
            return None;
        }
        let pool = self.pool(in_flight);
        let Some(slot) = granted.take().or_else(|| pool.try_slot()) else {
            if self.awaited_slot.is_none() {
                self.awaited_slot = Some(Box::pin(pool.clone().slot()));
            }
            return None;
        };
        let target = self.target().inspect_err(|error| {
            tracing::error!(endpoint = %self.flow.entry.id, %error, "cannot send");
            self.flow.held_until = now + PAUSE_WITHOUT_SECRETS;
        });
        let target = target.ok()?;
        let rotating = target.old.is_some()
            && target.new.hookwax.is_some()
            && target.endpoint.overlap(now).is_some();
        let secrets = if rotating { self.flow.secrets.order(now) } else { &[Which::New] };
        if let Some(rate) = self.flow.entry.settings.rate_limit {
            self.flow.pace.started(self.engine.leases.uptime(), rate);
        }
        let item = self.backlog.pop()?;
        self.flights.begin(
            item.work.event,
            Holding { slot: slot.in_flight, bytes: item.bytes },
            now,
        );
        Some(Launch {
            work: item.work,
            ticket: slot.ticket,
            target,
            secrets,
            epoch,
            as_probe: self.flow.probing(),
        })
    }

    fn target(&mut self) -> Result<Arc<Target>> {
        if let Some(target) = &self.flow.target {
            return Ok(target.clone());
        }
        let target = self.engine.target(&self.flow.entry)?;
        Ok(self.flow.target.insert(Arc::new(target)).clone())
    }

    /// Reads the next page if it is time. Answers with how long to sleep unless something happens;
    /// zero means that the lane has been idle for long enough.
    fn look_ahead(&mut self, now: Time) -> Option<Duration> {
        let (wait, probing) = (self.wait(now), self.flow.probing());
        // A probe is chosen when it can go, and with the last one's outcome on disk.
        let too_early = wait.saturating_sub(if probing { Duration::ZERO } else { SHORT_WAIT });
        if !too_early.is_zero() {
            self.backlog.put_back();
        }
        let pool = self.pool(0);
        let page = self.flow.page(pool.crowded());
        let can_read = if probing {
            self.backlog.holds_nothing()
        } else {
            self.backlog.has_room_for(page, pool)
        };
        let mut read_in =
            self.backlog.next_due.filter(|_| can_read).map(|due| due.since(now).max(too_early));
        if read_in == Some(Duration::ZERO) {
            let (engine, pool) = (self.engine.clone(), pool.clone());
            let (id, unproven) = (self.flow.entry.id, self.flow.unproven());
            self.backlog.start_read(engine, id, pool, page, probing, unproven);
            read_in = None;
        }
        if self.at_rest() && self.backlog.next_due.is_none() {
            let since = *self.idle_since.get_or_insert_with(Instant::now);
            return Some(LINGER.saturating_sub(since.elapsed()));
        }
        self.idle_since = None;
        let could_send =
            self.backlog.queued() > 0 && self.flights.count() < self.flow.max_in_flight();
        // The pace's wait may have run out since `launch` looked.
        let send_in =
            (could_send && self.awaited_slot.is_none()).then(|| wait.max(Duration::from_nanos(1)));
        read_in.into_iter().chain(send_in).min()
    }

    fn stand_down(&mut self) {
        self.backlog.put_back();
        self.awaited_slot = None;
    }

    fn at_rest(&self) -> bool {
        self.backlog.holds_nothing() && self.upkeep.running.is_none()
    }

    /// Ends the lane, or gives it back if a message came in meanwhile.
    fn retire(self, now: Time) -> Option<Lane> {
        let engine = self.engine.clone();
        // Messages are sent under this lock, so none can slip in after the look.
        let mut table = engine.lanes.table();
        if !self.inbox.is_empty() {
            return Some(self);
        }
        let id = self.flow.entry.id;
        table.running.remove(&id);
        if self.flow.worth_keeping(now) && !self.upkeep.erased {
            table.parked.insert(id, Box::new(self.flow));
        }
        None
    }
}
