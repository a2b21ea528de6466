//! How statements reach the database.
//!
//! None is prepared by name and nothing is set for a session, so a pooler in transaction mode
//! changes nothing. Writes call functions, whose plans the server keeps.

use std::time::Duration;

use deadpool_postgres::Object;
use hookwax_net::postgres::{Pool, PoolError, describe};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::args::{Answer, Args};
use crate::{Error, Result};

/// TCP notices a server that is gone. This notices one that is there and does not answer.
const PATIENCE: Duration = Duration::from_secs(60);

const DEADLOCK_RETRIES: usize = 3;

/// Statistics of tables that fill and empty mislead, so a read is left no way but its indexes.
const BEGIN_READ: &str = "BEGIN READ ONLY; SET LOCAL search_path = hookwax, pg_temp; \
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
    SET LOCAL enable_sort = off; SET LOCAL enable_hashjoin = off; \
    SET LOCAL enable_mergejoin = off; SET LOCAL jit = off; \
    SET LOCAL max_parallel_workers_per_gather = 0; \
    SET LOCAL idle_in_transaction_session_timeout = '5s'";

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Error {
        match error.code() {
            Some(&SqlState::DISK_FULL) => Error::Full,
            _ => unavailable(&error),
        }
    }
}

impl From<PoolError> for Error {
    fn from(error: PoolError) -> Error {
        unavailable(&error)
    }
}

fn unavailable(error: &(dyn std::error::Error + 'static)) -> Error {
    Error::Unavailable(format!("PostgreSQL: {}", describe(error)))
}

pub struct Connections {
    pub pool: Pool,
    /// For callers that give up early: their next call must not queue behind the one that hung.
    pub drops_abandoned: bool,
}

/// A connection with a request under way.
struct Busy {
    client: Option<Object>,
    unfit: bool,
}

impl Drop for Busy {
    fn drop(&mut self) {
        drop(self.client.take_if(|_| self.unfit).map(Object::take));
    }
}

impl Connections {
    async fn ask(&self, request: impl AsyncFnOnce(&Object) -> Answer) -> Result<Answer> {
        let mut busy = Busy { client: None, unfit: self.drops_abandoned };
        let client = busy.client.insert(self.pool.get().await?);
        let Ok(answer) = tokio::time::timeout(PATIENCE, request(client)).await else {
            busy.unfit = true;
            return Err(Error::Unavailable("PostgreSQL did not answer in time".into()));
        };
        // The server is no longer the primary, and a new connection may find the one that is.
        let code = answer.as_ref().err().and_then(|error| error.code());
        busy.unfit = code == Some(&SqlState::READ_ONLY_SQL_TRANSACTION);
        Ok(answer)
    }

    /// Calls one of the schema's functions, and leaves the server's refusal to the caller.
    pub async fn try_call(&self, function: &str, args: &Args<'_>) -> Result<Answer> {
        let sql = format!("SELECT * FROM hookwax.{function}({})", args.placeholders());
        self.ask(async |client| args.query(client, &sql).await).await
    }

    pub async fn call_for_rows(&self, function: &str, args: Args<'_>) -> Result<Vec<Row>> {
        for _ in 0..DEADLOCK_RETRIES {
            match self.try_call(function, &args).await? {
                Err(error) if error.code() == Some(&SqlState::T_R_DEADLOCK_DETECTED) => {}
                answer => return Ok(answer?),
            }
        }
        Ok(self.try_call(function, &args).await??)
    }

    pub async fn call(&self, function: &str, args: Args<'_>) -> Result<Row> {
        Ok(self.call_for_rows(function, args).await?.remove(0))
    }

    /// Runs a query on the schema's tables. The three requests leave together, in one round trip.
    pub async fn read(&self, sql: &str, args: Args<'_>) -> Result<Vec<Row>> {
        let request = async |client: &Object| {
            let (begun, rows, _) = tokio::join!(
                biased;
                client.batch_execute(BEGIN_READ),
                args.query(client, sql),
                client.batch_execute("COMMIT"),
            );
            begun.and(rows)
        };
        Ok(self.ask(request).await??)
    }
}
