//! A store in a SQLite file, with group commit: one thread takes all the calls that are waiting
//! into one transaction, and answers them once that is on disk.

mod sweep;
mod tables;

use std::{
    iter,
    path::Path,
    sync::mpsc::{self, RecvTimeoutError, TrySendError},
    thread,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use bytes::Bytes;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use super::{Admitted, Entry, Key, Store, StoreError};
use sweep::Sweep;
use tables::Tables;

const MAX_WAITING: usize = 8192;
const MAX_GROUP: usize = 1024;
/// With no calls for this long, the time goes to deleting what has expired.
const IDLE: Duration = Duration::from_secs(10);

/// Hands a caller its result, once the transaction has committed.
type Reply = Box<dyn FnOnce()>;

/// A call, run inside the transaction. One that is dropped unanswered fails its caller.
type Call = Box<dyn FnOnce(&mut Tables<'_>) -> rusqlite::Result<Reply> + Send>;

/// A file of its own, written in full durability. Several processes may open it.
#[derive(Clone)]
pub struct SqliteStore(mpsc::SyncSender<Call>);

impl SqliteStore {
    /// Opens or creates the file. One that something else made is refused untouched.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let connection = tables::open(path.as_ref())?;
        let (calls, waiting) = mpsc::sync_channel(MAX_WAITING);
        let writer = thread::Builder::new().name("receiver-sqlite".to_owned());
        writer.spawn(move || write(connection, &waiting))?;
        Ok(Self(calls))
    }

    async fn call<T: Send + 'static>(
        &self,
        run: impl FnOnce(&mut Tables<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, replied) = oneshot::channel();
        let call: Call = Box::new(move |tables| {
            let value = run(tables)?;
            Ok(Box::new(move || drop(reply.send(value))))
        });
        self.0.try_send(call).map_err(|error| match error {
            TrySendError::Full(_) => "too many calls wait for SQLite",
            TrySendError::Disconnected(_) => "the SQLite writer has stopped",
        })?;
        Ok(replied.await.map_err(|_| "SQLite could not commit")?)
    }
}

fn write(mut connection: Connection, waiting: &mpsc::Receiver<Call>) {
    let mut sweep = Sweep::default();
    loop {
        let group: Vec<Call> = match waiting.recv_timeout(IDLE) {
            Ok(first) => iter::once(first).chain(waiting.try_iter()).take(MAX_GROUP).collect(),
            Err(RecvTimeoutError::Timeout) => Vec::new(),
            Err(RecvTimeoutError::Disconnected) => return,
        };
        match commit(&mut connection, group, &mut sweep) {
            Ok(replies) => replies.into_iter().for_each(|reply| reply()),
            Err(error) => tracing::error!(%error, "SQLite could not commit"),
        }
    }
}

fn commit(
    connection: &mut Connection,
    group: Vec<Call>,
    sweep: &mut Sweep,
) -> rusqlite::Result<Vec<Reply>> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
    sweep.step(&transaction, group.len(), now)?;
    let mut tables = Tables::new(&transaction, now)?;
    let replies = group.into_iter().map(|call| call(&mut tables)).collect::<Result<_, _>>()?;
    drop(tables);
    transaction.commit().map(|()| replies)
}

#[async_trait]
impl Store for SqliteStore {
    async fn admit(&self, nonce: &Entry, claim: Option<&Entry>) -> Result<Admitted, StoreError> {
        let (nonce, claim) = (nonce.clone(), claim.cloned());
        self.call(move |tables| tables.admit(&nonce, claim.as_ref())).await
    }

    async fn renew(&self, claim: &Entry) -> Result<bool, StoreError> {
        let claim = claim.clone();
        self.call(move |tables| tables.renew(&claim)).await
    }

    async fn release(&self, claim: &Entry) -> Result<(), StoreError> {
        let claim = claim.clone();
        self.call(move |tables| tables.release(&claim)).await
    }

    async fn finish(&self, answer: &Entry) -> Result<(), StoreError> {
        let answer = answer.clone();
        self.call(move |tables| tables.finish(&answer)).await
    }

    async fn get(&self, key: &Key) -> Result<Option<Bytes>, StoreError> {
        let key = *key;
        self.call(move |tables| tables.get(&key)).await
    }
}
