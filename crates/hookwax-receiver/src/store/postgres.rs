//! A store in PostgreSQL. Each call is one statement, timed by the database's clock.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use deadpool_postgres::{
    Pool,
    tokio_postgres::{Row, types::ToSql},
};
use tokio_util::task::AbortOnDropHandle;

use super::{Admitted, Entry, Key, Store, StoreError};

/// One transaction. The lock makes replicas that start together take turns.
const SCHEMA: &str = "
    SELECT pg_advisory_xact_lock(hashtext('hookwax_receiver'));
    CREATE TABLE IF NOT EXISTS hookwax_receiver (
        key bytea PRIMARY KEY, value bytea NOT NULL, expires_at timestamptz NOT NULL);
    CREATE INDEX IF NOT EXISTS hookwax_receiver_expiry ON hookwax_receiver (expires_at)";

/// A taken key is written back unchanged: only an update returns a row that another transaction
/// committed after this statement began.
const ADMIT: &str = "
    WITH nonce AS (
        INSERT INTO hookwax_receiver AS held VALUES ($1, '', now() + make_interval(secs => $2))
        ON CONFLICT (key) DO UPDATE SET expires_at = excluded.expires_at
        WHERE held.expires_at <= now()
        RETURNING 1
    ), claim AS (
        INSERT INTO hookwax_receiver AS held
        SELECT $3::bytea, $4::bytea, now() + make_interval(secs => $5)
        FROM nonce WHERE $3::bytea IS NOT NULL
        ON CONFLICT (key) DO UPDATE SET
            value = CASE WHEN held.expires_at > now() THEN held.value ELSE excluded.value END,
            expires_at = CASE WHEN held.expires_at > now()
                THEN held.expires_at ELSE excluded.expires_at END
        RETURNING value
    )
    SELECT (SELECT value FROM claim WHERE value <> $4::bytea) FROM nonce";

const RENEW: &str = "
    UPDATE hookwax_receiver SET expires_at = now() + make_interval(secs => $3)
    WHERE key = $1 AND value = $2 AND expires_at > now() RETURNING 1";

const RELEASE: &str = "DELETE FROM hookwax_receiver WHERE key = $1 AND value = $2";

const FINISH: &str = "
    INSERT INTO hookwax_receiver VALUES ($1, $2, now() + make_interval(secs => $3))
    ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at";

const GET: &str = "SELECT value FROM hookwax_receiver WHERE key = $1 AND expires_at > now()";

const SWEEP: &str = "
    DELETE FROM hookwax_receiver WHERE key = ANY (ARRAY(
        SELECT key FROM hookwax_receiver WHERE expires_at <= now()
        ORDER BY expires_at LIMIT 1000 FOR UPDATE SKIP LOCKED))
    RETURNING 1";

/// The table `hookwax_receiver`. Expired rows are deleted every minute.
#[derive(Clone)]
pub struct PostgresStore {
    pool: Pool,
    _sweeper: Arc<AbortOnDropHandle<()>>,
}

impl PostgresStore {
    /// Creates the table if it is not there.
    pub async fn new(pool: Pool) -> Result<Self, StoreError> {
        // Even `IF NOT EXISTS` needs the right to create, and would block running replicas.
        if query(&pool, "SELECT WHERE to_regclass('hookwax_receiver') IS NULL", &[])
            .await?
            .is_some()
        {
            pool.get().await?.batch_execute(SCHEMA).await?;
        }
        let sweeper = AbortOnDropHandle::new(tokio::spawn(sweep(pool.clone())));
        Ok(Self { pool, _sweeper: Arc::new(sweeper) })
    }
}

async fn sweep(pool: Pool) {
    loop {
        match query(&pool, SWEEP, &[]).await {
            Ok(Some(_)) => continue,
            Ok(None) => {}
            Err(error) => tracing::warn!(%error, "cannot delete expired nonces and answers"),
        }
        tokio::time::sleep(Duration::from_secs(60)).await;
    }
}

/// One row of the result, if it has any.
async fn query(
    pool: &Pool,
    sql: &str,
    parameters: &[&(dyn ToSql + Sync)],
) -> Result<Option<Row>, StoreError> {
    let client = pool.get().await?;
    let statement = client.prepare_cached(sql).await?;
    Ok(client.query(&statement, parameters).await?.pop())
}

impl PostgresStore {
    async fn write(&self, sql: &str, entry: &Entry) -> Result<Option<Row>, StoreError> {
        query(&self.pool, sql, &[&&entry.key[..], &&entry.value[..], &entry.life.as_secs_f64()])
            .await
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn admit(&self, nonce: &Entry, claim: Option<&Entry>) -> Result<Admitted, StoreError> {
        let parameters: [&(dyn ToSql + Sync); 5] = [
            &&nonce.key[..],
            &nonce.life.as_secs_f64(),
            &claim.map(|claim| &claim.key[..]),
            &claim.map(|claim| &claim.value[..]),
            &claim.map(|claim| claim.life.as_secs_f64()),
        ];
        let Some(row) = query(&self.pool, ADMIT, &parameters).await? else {
            return Ok(Admitted::NonceSeen);
        };
        let record: Option<Vec<u8>> = row.try_get(0)?;
        Ok(record.map_or(Admitted::Fresh, |record| Admitted::Taken(record.into())))
    }

    async fn renew(&self, claim: &Entry) -> Result<bool, StoreError> {
        Ok(self.write(RENEW, claim).await?.is_some())
    }

    async fn release(&self, claim: &Entry) -> Result<(), StoreError> {
        query(&self.pool, RELEASE, &[&&claim.key[..], &&claim.value[..]]).await.map(drop)
    }

    async fn finish(&self, answer: &Entry) -> Result<(), StoreError> {
        self.write(FINISH, answer).await.map(drop)
    }

    async fn get(&self, key: &Key) -> Result<Option<Bytes>, StoreError> {
        let row = query(&self.pool, GET, &[&&key[..]]).await?;
        Ok(row.map(|row| row.try_get::<_, Vec<u8>>(0)).transpose()?.map(Bytes::from))
    }
}
