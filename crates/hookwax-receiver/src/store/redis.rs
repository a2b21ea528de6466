//! A store in Redis.

use std::{sync::LazyLock, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use redis::{
    AsyncCommands, Client, InfoDict, Script,
    aio::{ConnectionManager, ConnectionManagerConfig},
};

use super::{Admitted, DEADLINE, Entry, Key, Store, StoreError};

static ADMIT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if not redis.call('SET', KEYS[1], '', 'NX', 'PX', ARGV[1]) then return {0, false} end
         if not KEYS[2] or redis.call('SET', KEYS[2], ARGV[2], 'NX', 'PX', ARGV[3]) then
           return {1, false}
         end
         return {1, redis.call('GET', KEYS[2])}",
    )
});

/// With a time of 0, Redis deletes the key.
static EXPIRE_IF_HELD: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
         return redis.call('PEXPIRE', KEYS[1], ARGV[2])",
    )
});

/// Keys under `hookwax:` in one Redis server (not a cluster). It reconnects by itself.
#[derive(Clone)]
pub struct RedisStore(ConnectionManager);

impl RedisStore {
    /// Connects to a `redis://` or `rediss://` URL. A server that would evict keys when it is full
    /// is refused, since an evicted nonce lets a replay through.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(2)
            .set_max_delay(Duration::from_millis(500))
            .set_connection_timeout(Some(DEADLINE))
            .set_response_timeout(Some(DEADLINE));
        let mut connection = ConnectionManager::new_with_config(Client::open(url)?, config).await?;
        redis::cmd("PING").exec_async(&mut connection).await?;
        match redis::cmd("INFO").arg("memory").query_async(&mut connection).await {
            Ok(info) => refuse_eviction(&info)?,
            Err(error) => tracing::warn!(%error, "cannot tell whether Redis evicts keys"),
        }
        Ok(Self(connection))
    }

    async fn expire_if_held(&self, claim: &Entry, millis: u64) -> Result<bool, StoreError> {
        let mut call = EXPIRE_IF_HELD.key(name(&claim.key));
        Ok(call.arg(&claim.value[..]).arg(millis).invoke_async(&mut self.0.clone()).await?)
    }
}

fn refuse_eviction(info: &InfoDict) -> Result<(), StoreError> {
    let bounded = info.get::<u64>("maxmemory").is_some_and(|bytes| bytes > 0);
    match info.get::<String>("maxmemory_policy") {
        Some(policy) if bounded && policy != "noeviction" => Err(format!(
            "Redis has maxmemory-policy {policy}, which would drop live nonces; set it to noeviction"
        )
        .into()),
        _ => Ok(()),
    }
}

fn name(key: &Key) -> String {
    format!("hookwax:{}", hex::encode(key))
}

fn millis(entry: &Entry) -> u64 {
    entry.life.as_millis() as u64
}

#[async_trait]
impl Store for RedisStore {
    async fn admit(&self, nonce: &Entry, claim: Option<&Entry>) -> Result<Admitted, StoreError> {
        let mut call = ADMIT.key(name(&nonce.key));
        call.arg(millis(nonce));
        if let Some(claim) = claim {
            call.key(name(&claim.key)).arg(&claim.value[..]).arg(millis(claim));
        }
        Ok(match call.invoke_async::<(bool, Option<Vec<u8>>)>(&mut self.0.clone()).await? {
            (false, _) => Admitted::NonceSeen,
            (true, None) => Admitted::Fresh,
            (true, Some(record)) => Admitted::Taken(record.into()),
        })
    }

    async fn renew(&self, claim: &Entry) -> Result<bool, StoreError> {
        self.expire_if_held(claim, millis(claim)).await
    }

    async fn release(&self, claim: &Entry) -> Result<(), StoreError> {
        self.expire_if_held(claim, 0).await.map(drop)
    }

    async fn finish(&self, answer: &Entry) -> Result<(), StoreError> {
        Ok(self.0.clone().pset_ex(name(&answer.key), &answer.value[..], millis(answer)).await?)
    }

    async fn get(&self, key: &Key) -> Result<Option<Bytes>, StoreError> {
        Ok(self.0.clone().get::<_, Option<Vec<u8>>>(name(key)).await?.map(Bytes::from))
    }
}
