//! A store for simulations: plain maps behind one lock, with leases on tokio's clock. It keeps
//! nothing past the process, and spends no thought on speed.

mod cluster;
mod history;
mod records;
mod store;
mod writes;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use bytes::Bytes;
use hookwax_core::{Attempt, Cause, DeliveryId, EventSeq, Status, Time};
use tokio::sync::broadcast;

use crate::{Commit, Committed, Hint, NewEvent, Result};

/// What nodes share.
#[derive(Clone, Default)]
pub struct Database(Arc<Mutex<Tables>>);

#[derive(Clone, Default)]
pub struct Tables {
    pub events: BTreeMap<EventSeq, Event>,
    pub deliveries: BTreeMap<DeliveryId, Delivery>,
    last_seq: i64,
    records: records::Records,
    cluster: cluster::State,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub new: NewEvent,
    pub accepted_at: Time,
    pub erased: bool,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub status: Status,
    /// `None` for a pending one means that it waits in its line.
    pub due_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub generation: u32,
    pub step: u32,
    pub budget_used: u32,
    pub attempt_count: u32,
    pub tripped: bool,
    pub ever_delivered: bool,
    pub line: Option<String>,
    pub cause: Option<Cause>,
    pub last_error: Option<String>,
    pub correction: Option<Bytes>,
    pub attempts: Vec<Attempt>,
}

/// The way from one node to the database, where a simulation puts its delays and faults.
#[async_trait]
pub trait Link: Send + Sync + 'static {
    async fn travel(&self, _leg: Leg) -> Result<()> {
        Ok(())
    }

    /// Lets a simulation watch commits, or get them wrong on purpose.
    fn commit(&self, tables: &mut Tables, commit: &Commit) -> Result<Committed> {
        tables.commit(commit)
    }

    fn carries_hint(&self) -> bool {
        true
    }
}

/// A call that fails on its way back has been carried out.
#[derive(Clone, Copy, PartialEq)]
pub enum Leg {
    There,
    Back,
}

/// A link on which nothing goes wrong.
pub struct Direct;

impl Link for Direct {}

/// One node's view of a [`Database`].
pub struct MemoryStore {
    database: Database,
    link: Arc<dyn Link>,
    /// `None` for a server that has the database to itself.
    hints: Option<broadcast::Sender<Hint>>,
}

impl Database {
    pub fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().expect("an earlier call panicked")
    }

    /// A store without a [`crate::Cluster`], as SQLite's is.
    pub fn alone(&self, link: Arc<dyn Link>) -> MemoryStore {
        MemoryStore { database: self.clone(), link, hints: None }
    }

    pub fn shared(&self, link: Arc<dyn Link>) -> MemoryStore {
        let hints = Some(self.tables().cluster.listen());
        MemoryStore { database: self.clone(), link, hints }
    }
}

impl MemoryStore {
    async fn call<T>(&self, work: impl FnOnce(&mut Tables) -> T) -> Result<T> {
        self.link.travel(Leg::There).await?;
        let answer = work(&mut self.database.tables());
        self.link.travel(Leg::Back).await?;
        Ok(answer)
    }
}
