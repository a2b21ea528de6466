//! How statements reach the database.
//!
//! None is prepared by name and nothing is set for a session, so a pooler in transaction mode
//! changes nothing. Writes call functions, whose plans the server keeps.

use std::time::Duration;

use deadpool_postgres::Object;
use hookwax_net::postgres::{Pool, describe};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use crate::{Error, Result};

/// TCP notices a server that is gone. This notices one that is there and does not answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

const DEADLOCK_RETRIES: usize = 3;

/// Statistics of tables that fill and empty mislead, so a read is left no way but its indexes.
const BEGIN_READ: &str = "BEGIN READ ONLY; SET LOCAL search_path = hookwax, pg_temp; \
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
    SET LOCAL enable_sort = off; SET LOCAL enable_hashjoin = off; \
    SET LOCAL enable_mergejoin = off; SET LOCAL jit = off; \
    SET LOCAL max_parallel_workers_per_gather = 0; \
    SET LOCAL idle_in_transaction_session_timeout = '5s'";

/// A Rust type's counterpart in SQL.
pub trait Typed: ToSql + Sync {
    const ONE: Type;
    const MANY: Type;
}

macro_rules! typed {
    ($($rust:ty => $one:ident $many:ident,)+) => {
        $(impl Typed for $rust {
            const ONE: Type = Type::$one;
            const MANY: Type = Type::$many;
        })+
    };
}

typed! {
    bool => BOOL BOOL_ARRAY,
    i16 => INT2 INT2_ARRAY,
    i32 => INT4 INT4_ARRAY,
    i64 => INT8 INT8_ARRAY,
    &str => TEXT TEXT_ARRAY,
    &[u8] => BYTEA BYTEA_ARRAY,
}

impl<T: Typed> Typed for Option<T> {
    const ONE: Type = T::ONE;
    const MANY: Type = T::MANY;
}

/// A statement's arguments, in order.
#[derive(Default)]
pub struct Args<'a>(Vec<(Box<dyn ToSql + Send + Sync + 'a>, Type)>);

pub fn args<'a>() -> Args<'a> {
    Args::default()
}

impl<'a> Args<'a> {
    pub fn one<T: Typed + Send + 'a>(mut self, value: T) -> Self {
        self.bind(value);
        self
    }

    /// An array of one field of each item.
    pub fn each<I, T: Typed + Send + 'a>(
        mut self,
        items: impl IntoIterator<Item = I>,
        field: impl FnMut(I) -> T,
    ) -> Self {
        self.bind_all(items.into_iter().map(field).collect());
        self
    }

    /// Adds a value, and answers with its placeholder.
    pub fn bind<T: Typed + Send + 'a>(&mut self, value: T) -> String {
        self.0.push((Box::new(value), T::ONE));
        format!("${}", self.0.len())
    }

    pub fn bind_all<T: Typed + Send + 'a>(&mut self, values: Vec<T>) -> String {
        self.0.push((Box::new(values), T::MANY));
        format!("${}", self.0.len())
    }

    async fn query(&self, client: &Client, sql: &str) -> Answer {
        let typed = self.0.iter().map(|(value, kind)| (&**value as _, kind.clone()));
        client.query_typed(sql, &typed.collect::<Vec<_>>()).await
    }
}

type Answer = std::result::Result<Vec<Row>, tokio_postgres::Error>;

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Error {
        match error.code() {
            Some(&SqlState::DISK_FULL) => Error::Full,
            _ => unavailable(&error),
        }
    }
}

fn unavailable(error: &(dyn std::error::Error + 'static)) -> Error {
    Error::Unavailable(format!("PostgreSQL: {}", describe(error)))
}

pub struct Connections(pub Pool);

impl Connections {
    pub async fn get(&self) -> Result<Object> {
        self.0.get().await.map_err(|error| unavailable(&error))
    }

    /// Calls one of the schema's functions, and leaves the server's refusal to the caller.
    pub async fn try_call(&self, function: &str, args: &Args<'_>) -> Result<Answer> {
        let places: Vec<_> = (1..=args.0.len()).map(|place| format!("${place}")).collect();
        let sql = format!("SELECT * FROM hookwax.{function}({})", places.join(","));
        let client = self.get().await?;
        let answer = tokio::time::timeout(ANSWER_TIMEOUT, args.query(&client, &sql)).await;
        checked(client, answer.ok())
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
        let client = self.get().await?;
        let answer = tokio::time::timeout(ANSWER_TIMEOUT, async {
            let (begun, rows, _) = tokio::join!(
                biased;
                client.batch_execute(BEGIN_READ),
                args.query(&client, sql),
                client.batch_execute("COMMIT"),
            );
            begun.and(rows)
        });
        let answer = answer.await;
        Ok(checked(client, answer.ok())??)
    }
}

/// Keeps out of the pool a connection that hangs, or whose server is no longer the primary.
fn checked(client: Object, answer: Option<Answer>) -> Result<Answer> {
    let code = answer.as_ref().and_then(|answer| answer.as_ref().err()?.code());
    if answer.is_none() || code == Some(&SqlState::READ_ONLY_SQL_TRANSACTION) {
        drop(Object::take(client));
    }
    let seconds = ANSWER_TIMEOUT.as_secs();
    answer.ok_or_else(|| Error::Unavailable(format!("PostgreSQL did not answer in {seconds} s")))
}
