//! Copies a stopped server's SQLite database into PostgreSQL, in one transaction.

use std::path::Path;
use std::pin::Pin;

use bytes::BytesMut;
use hookwax_net::postgres::Database;
use rusqlite::types::ValueRef;
use tokio::runtime::Handle;
use tokio_postgres::Client;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::attempts::pack;
use super::{OpenError, schema};
use crate::sqlite::{self, export::Export};

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Source(#[from] sqlite::OpenError),
    #[error(transparent)]
    Target(#[from] OpenError),
    #[error(
        "that database already has Hookwax's tables, and was left untouched; choose another, or \
         remove them with DROP SCHEMA hookwax CASCADE if nothing in them is needed"
    )]
    NotEmpty,
    #[error("{0}")]
    Failed(String),
}

impl From<rusqlite::Error> for ImportError {
    fn from(error: rusqlite::Error) -> ImportError {
        ImportError::Failed(crate::Error::from(error).to_string())
    }
}

impl From<tokio_postgres::Error> for ImportError {
    fn from(error: tokio_postgres::Error) -> ImportError {
        ImportError::Failed(crate::Error::from(error).to_string())
    }
}

type Result<T> = std::result::Result<T, ImportError>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Imported {
    pub events: u64,
    pub deliveries: u64,
}

struct Table {
    name: &'static str,
    /// PostgreSQL's.
    columns: &'static str,
    /// What SQLite selects for them, where that differs.
    source: Option<&'static str>,
}

const fn alike(name: &'static str, columns: &'static str) -> Table {
    Table { name, columns, source: None }
}

const EVENTS: Table = alike(
    "events",
    "seq, accepted_at, delivery_count, partner, event_id, event_type, ordering_key, traceparent, \
     fingerprint, body",
);

const DELIVERIES: Table = Table {
    name: "deliveries",
    columns: "event, endpoint, status, due_at, finished_at, generation, step, budget_used, \
        attempt_count, tripped, ever_delivered, line, cause, last_error, corrected_body",
    source: Some(
        "event, endpoint, status, due_at, finished_at, generation, step, budget_used,
        attempt_count, tripped, ever_delivered, line, cause, last_error, body
        FROM deliveries LEFT JOIN corrections USING (event, endpoint)",
    ),
};

const SMALL_TABLES: [Table; 7] = [
    Table { name: "config", columns: "version", source: Some("config_version FROM meta") },
    Table {
        name: "log_bounds",
        columns: "highest_deleted, lead_ms",
        source: Some("last_seq, (seq_lead >> 20) + 10 FROM meta"),
    },
    Table {
        name: "documents",
        columns: "kind, id, json, version, place",
        source: Some("kind, id, json, version, position FROM documents"),
    },
    Table {
        name: "tallies",
        columns: "endpoint, dead_of, count, due_floor, churn",
        source: Some("endpoint, cause, count, 0, 0 FROM tallies"),
    },
    Table {
        name: "rollups",
        columns: "endpoint, start, counts",
        source: Some(
            "endpoint, start, concat_ws(' ', accepted, delivered, failed, dead, latency)
            FROM rollups",
        ),
    },
    alike("alerts", "kind, endpoint, count, serial, sent_at, example"),
    alike("audit", "id, at, actor, action, target, detail"),
];

/// Either all of it is in PostgreSQL afterwards, or not even the schema is. `progress` is told
/// how many rows are done, and of how many.
pub async fn import(
    data_dir: &Path,
    url: &str,
    progress: impl FnMut(u64, u64) + Send + 'static,
) -> Result<Imported> {
    let database = Database::from_url(url).map_err(OpenError::from)?;
    let client = database.pool(1).get().await.map_err(schema::failed)?;
    let data_dir = data_dir.to_owned();
    // SQLite's rows are borrowed from a blocking cursor, so the whole copy has its own thread.
    let copy = move || {
        let source = Export::open(&data_dir)?;
        Handle::current().block_on(copy_all(&source, &client, progress))
    };
    tokio::task::spawn_blocking(copy).await.map_err(|e| ImportError::Failed(e.to_string()))?
}

async fn copy_all(
    source: &Export,
    client: &Client,
    mut progress: impl FnMut(u64, u64),
) -> Result<Imported> {
    schema::check_server(client).await?;
    if schema::exists(client).await? {
        return Err(ImportError::NotEmpty);
    }
    let rows =
        "SELECT (SELECT count(*) FROM events) + count(*) + count(last_attempt) FROM deliveries";
    let total: i64 = source.db.query_row(rows, [], |row| row.get(0))?;
    let mut done = 0;
    let mut tick = || {
        done += 1;
        progress(done, total as u64);
    };

    let begin = "BEGIN; SET LOCAL statement_timeout = 0;";
    let clear = "DELETE FROM config; DELETE FROM log_bounds;";
    client.batch_execute(&format!("{begin}{}{clear}", schema::migration())).await?;
    for table in &SMALL_TABLES {
        copy_table(source, client, table, &mut || {}).await?;
    }
    let events = copy_table(source, client, &EVENTS, &mut tick).await?;
    let deliveries = copy_table(source, client, &DELIVERIES, &mut tick).await?;
    copy_attempts(source, client, &mut tick).await?;
    let finish = "SELECT setval(pg_get_serial_sequence('audit', 'id'), max(id)) FROM audit; COMMIT";
    client.batch_execute(finish).await?;
    Ok(Imported { events, deliveries })
}

async fn writer(client: &Client, table: &Table) -> Result<Pin<Box<BinaryCopyInWriter>>> {
    let Table { name, columns, .. } = table;
    let shape = client.prepare(&format!("SELECT {columns} FROM {name}")).await?;
    let types: Vec<_> = shape.columns().iter().map(|column| column.type_().clone()).collect();
    let sink = client.copy_in(&format!("COPY {name} ({columns}) FROM STDIN BINARY")).await?;
    Ok(Box::pin(BinaryCopyInWriter::new(sink, &types)))
}

async fn copy_table(
    source: &Export,
    client: &Client,
    table: &Table,
    tick: &mut impl FnMut(),
) -> Result<u64> {
    let alike = format!("{} FROM {}", table.columns, table.name);
    let mut select = source.db.prepare(&format!("SELECT {}", table.source.unwrap_or(&alike)))?;
    let width = select.column_count();
    let (mut rows, mut writer) = (select.query([])?, writer(client, table).await?);
    while let Some(row) = rows.next()? {
        writer.as_mut().write_raw((0..width).map(|i| Cell(row.get_ref_unwrap(i)))).await?;
        tick();
    }
    Ok(writer.as_mut().finish().await?)
}

async fn copy_attempts(source: &Export, client: &Client, tick: &mut impl FnMut()) -> Result<u64> {
    let tried = "SELECT event, endpoint, last_attempt FROM deliveries WHERE last_attempt NOT NULL";
    let log = alike("attempt_log", "event, endpoint, attempts, responses");
    let mut select = source.db.prepare(tried)?;
    let (mut rows, mut writer) = (select.query([])?, writer(client, &log).await?);
    while let Some(row) = rows.next()? {
        let (event, endpoint, last): (i64, i64, i64) = row.try_into()?;
        for attempt in source.attempts(last)?.chunks(1) {
            let packed = pack(attempt);
            writer
                .as_mut()
                .write(&[&event, &endpoint, &packed.attempts, &packed.responses])
                .await?;
        }
        tick();
    }
    Ok(writer.as_mut().finish().await?)
}

/// A value of SQLite's, as whatever type its column has in PostgreSQL.
#[derive(Debug)]
struct Cell<'a>(ValueRef<'a>);

impl ToSql for Cell<'_> {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> std::result::Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match (self.0, kind) {
            (ValueRef::Null, _) => Ok(IsNull::Yes),
            (value, &Type::BOOL) => (value.as_i64()? != 0).to_sql(kind, out),
            (value, &Type::INT2) => i16::try_from(value.as_i64()?)?.to_sql(kind, out),
            (value, &Type::INT4) => i32::try_from(value.as_i64()?)?.to_sql(kind, out),
            (value, &Type::INT8) => value.as_i64()?.to_sql(kind, out),
            (value, &Type::INT8_ARRAY) => {
                let numbers = value.as_str()?.split(' ').map(str::parse);
                numbers.collect::<std::result::Result<Vec<i64>, _>>()?.to_sql(kind, out)
            }
            (value, _) => value.as_bytes()?.to_sql(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
