//! One lane for each endpoint that has work. An idle endpoint has no task, timer or query.

mod backlog;
mod capacity;
mod finish;
mod flights;
mod flow;
mod lane;
mod launch;
mod leases;
mod upkeep;

use std::sync::{Mutex, MutexGuard};

use hookwax_core::endpoint::State;
use hookwax_core::lane::Next;
use hookwax_core::{EndpointId, EventSeq, Shard, Time};
use hookwax_store::{Hint, Work};
use rustc_hash::FxHashMap;
use tokio::sync::mpsc;

pub(crate) use leases::Leases;

use crate::Engine;
use capacity::Capacity;
use flow::Flow;
use lane::Lane;

pub(crate) enum Message {
    /// Just committed, and handed over so that a lane that keeps up never reads the disk.
    Fresh(Vec<Work>),
    /// The store has a delivery that is due at this time.
    Due(Time),
    Saved(Vec<Saved>),
    /// Finished deliveries were replayed.
    Revived,
    /// Pending deliveries were replayed or discarded, so what the lane has read may be out of date.
    Revised,
    /// The endpoint, or who owns it, has changed.
    Changed,
}

/// An outcome that is now on disk.
pub(crate) struct Saved {
    pub event: EventSeq,
    pub applied: bool,
    pub next: Next,
}

#[derive(Default)]
pub(crate) struct Lanes {
    table: Mutex<Table>,
    capacity: Capacity,
}

#[derive(Default)]
struct Table {
    running: FxHashMap<EndpointId, mpsc::UnboundedSender<Message>>,
    /// What a lane that went idle must not forget, if anything.
    parked: FxHashMap<EndpointId, Box<Flow>>,
}

impl Lanes {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().expect("no holder of the lane table panics")
    }

    /// The shards in which a lane is running.
    pub fn busy_shards(&self) -> std::collections::BTreeSet<Shard> {
        self.table().running.keys().map(|id| id.shard()).collect()
    }

    pub fn ownership_changed(&self) {
        self.table().running.values().for_each(|lane| drop(lane.send(Message::Changed)));
    }
}

impl Engine {
    /// Tells the endpoint's lane, on whichever node it is.
    pub(crate) fn tell_lane(&self, id: EndpointId, message: Message) {
        if self.leases.epoch(id.shard()).is_none() {
            match message {
                Message::Fresh(_) | Message::Due(_) => self.hint(Hint::Work(id)),
                Message::Revived | Message::Revised => self.hint(Hint::Revised(id)),
                Message::Saved(_) | Message::Changed => {}
            }
        }
        self.tell_own_lane(id, message);
    }

    /// Starts the lane if this node owns the endpoint and there can be something to do.
    pub(crate) fn tell_own_lane(&self, id: EndpointId, message: Message) {
        let mut table = self.lanes.table();
        if let Some(lane) = table.running.get(&id) {
            return drop(lane.send(message));
        }
        let Some(entry) = self.config.endpoint(id) else { return };
        if self.leases.epoch(id.shard()).is_none()
            || matches!(entry.state, State::Paused | State::Disabled)
        {
            return;
        }
        let (sender, inbox) = mpsc::unbounded_channel();
        drop(sender.send(message));
        table.running.insert(id, sender);
        let flow = table.parked.remove(&id).map(|flow| *flow);
        self.spawn(Lane::new(self.clone(), entry, flow, inbox).run());
    }

    pub(crate) fn endpoint_changed(&self, id: EndpointId) {
        match self.config.endpoint(id) {
            // A new one can have nothing waiting.
            Some(entry)
                if entry.updated_at == entry.created_at
                    && !self.lanes.table().running.contains_key(&id) => {}
            _ => self.tell_own_lane(id, Message::Changed),
        }
    }
}
