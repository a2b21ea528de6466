//! Makes the `hookwax` schema, or checks the one that is there.

use tokio_postgres::Client;

use super::OpenError;
use crate::Error;

pub const FORMAT: i32 = 1;

const OLDEST_SERVER: i32 = 15;

/// The lock makes nodes that start together take turns. A schema made beforehand is used, since a
/// role may own one without being allowed to create any.
const PREPARE: &str = "
    SELECT pg_advisory_xact_lock(x'686b7778'::int, 0);
    DO $$ BEGIN
        IF to_regnamespace('hookwax') IS NULL THEN CREATE SCHEMA hookwax; END IF;
    END $$;
    SET LOCAL synchronous_commit = on;
    SET LOCAL search_path = hookwax, pg_temp;";

const DEFINITIONS: &str = concat!(
    include_str!("sql/tables.sql"),
    include_str!("sql/steps.sql"),
    include_str!("sql/commit.sql"),
    include_str!("sql/work.sql"),
    include_str!("sql/retention.sql"),
    include_str!("sql/records.sql"),
    include_str!("sql/cluster.sql"),
    include_str!("sql/outbox.sql"),
    include_str!("sql/settings.sql"),
);

/// All that makes the schema, as one request. It fails if the tables exist.
pub fn migration() -> String {
    format!("{PREPARE}{DEFINITIONS} INSERT INTO format VALUES ({FORMAT});")
}

/// Answers whether this call made the schema.
pub async fn ensure(client: &Client) -> Result<bool, OpenError> {
    check_server(client).await?;
    let mut made = false;
    if !exists(client).await? {
        match client.batch_execute(&migration()).await {
            Ok(()) => made = true,
            Err(_) if exists(client).await? => {}
            Err(error) => return Err(failed(error)),
        }
    }
    check_format(client).await?;
    // Shows a missing right or an unusable setting now, not with the first event.
    client.batch_execute("SELECT hookwax.raise_alerts('{}', '{}', '{}')").await.map_err(failed)?;
    Ok(made)
}

pub fn failed(error: impl Into<Error>) -> OpenError {
    OpenError::Unusable(error.into().to_string())
}

pub async fn check_server(client: &Client) -> Result<(), OpenError> {
    let sql = "SELECT current_setting('server_version_num')::int / 10000,
        current_setting('server_encoding'), pg_is_in_recovery(), current_setting('fsync')::bool";
    let row = client.query_typed_one(sql, &[]).await.map_err(failed)?;
    let (version, encoding): (i32, &str) = (row.get(0), row.get(1));
    if !row.get::<_, bool>(3) {
        tracing::warn!("PostgreSQL runs with fsync off, so a power cut can lose accepted events");
    }
    let refusal = if version < OLDEST_SERVER {
        format!("this is PostgreSQL {version}, and Hookwax needs {OLDEST_SERVER} or later")
    } else if !matches!(encoding, "UTF8" | "SQL_ASCII") {
        format!("the database's encoding is {encoding}, and Hookwax needs UTF8")
    } else if row.get(2) {
        "this PostgreSQL is a read-only standby; give the primary's URL".into()
    } else {
        return Ok(());
    };
    Err(OpenError::Unusable(refusal))
}

pub async fn exists(client: &Client) -> Result<bool, OpenError> {
    let sql = "SELECT FROM pg_tables WHERE schemaname = 'hookwax' AND tablename = 'format'";
    Ok(!client.query_typed(sql, &[]).await.map_err(failed)?.is_empty())
}

pub async fn check_format(client: &Client) -> Result<(), OpenError> {
    let sql = "SELECT max(version) FROM hookwax.format";
    match client.query_typed_one(sql, &[]).await.map_err(failed)?.get(0) {
        Some(FORMAT) => Ok(()),
        Some(newer) if newer > FORMAT => Err(OpenError::Newer(newer)),
        _ => Err(OpenError::Unusable(
            "the hookwax schema names no known format; restore it whole from a backup".into(),
        )),
    }
}
