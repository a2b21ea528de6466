//! Where nonces, claims and answers are kept.
//!
//! | store | feature | survives a restart | shared by replicas |
//! |---|---|---|---|
//! | [`MemoryStore`] | | no | no |
//! | `SqliteStore` | `sqlite` | yes | on one machine |
//! | `RedisStore` | `redis` | as Redis is set up | yes |
//! | `PostgresStore` | `postgres` | yes | yes |

mod memory;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::{error::Error, iter::successors, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;

pub use self::memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
use crate::Refusal;

/// A store that takes longer than this is down. Two calls still fit a sender's 15 s.
const DEADLINE: Duration = Duration::from_secs(5);

/// A hash, so keys are evenly spread and reveal neither path nor id.
pub type Key = [u8; 16];

/// Any failure of a store. It is logged, so it must hold no credentials.
pub type StoreError = Box<dyn Error + Send + Sync>;

/// A value that lives for a time, counted on the store's clock from when it is written.
#[derive(Debug, Clone)]
pub struct Entry {
    pub key: Key,
    pub value: Bytes,
    pub life: Duration,
}

/// The result of [`Store::admit`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Admitted {
    /// The nonce was stored, and so was the claim if there was one.
    Fresh,
    /// The nonce is known. Nothing was stored.
    NonceSeen,
    /// The nonce was stored, but the claim's key holds this other claim or an answer.
    Taken(Bytes),
}

/// Expiring entries. Every call is atomic across replicas, and an entry is never dropped before
/// its time: a store that is full fails instead.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Stores `nonce` if it is new, and only then stores `claim` if its key is free.
    async fn admit(&self, nonce: &Entry, claim: Option<&Entry>) -> Result<Admitted, StoreError>;

    /// Starts the claim's life anew. False if its key no longer holds its value.
    async fn renew(&self, claim: &Entry) -> Result<bool, StoreError>;

    /// Frees the claim's key, if it still holds the claim's value.
    async fn release(&self, claim: &Entry) -> Result<(), StoreError>;

    /// Stores `answer` in place of any claim, even another's: the work is done either way.
    async fn finish(&self, answer: &Entry) -> Result<(), StoreError>;

    /// The claim or answer under `key`.
    async fn get(&self, key: &Key) -> Result<Option<Bytes>, StoreError>;
}

impl<S: Store> From<S> for Box<dyn Store> {
    fn from(store: S) -> Self {
        Box::new(store)
    }
}

/// Bounds a call to the store, and logs its failure.
pub(crate) async fn in_time<T>(
    call: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, Refusal> {
    let result = tokio::time::timeout(DEADLINE, call).await;
    result.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| {
        let chain = successors(Some(&*error as &dyn Error), |&error| error.source());
        let error = chain.map(ToString::to_string).collect::<Vec<_>>().join(": ");
        tracing::error!(error, "the receiver's store failed");
        Refusal::Store
    })
}
