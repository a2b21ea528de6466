//! Short ways to run a cached statement and to read Hookwax's types from its rows.

use bytes::Bytes;
use hookwax_core::{EndpointId, Time};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Result, Row};

pub trait Sql {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> Result<T>,
    ) -> Result<Option<T>>;

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>>;

    /// Of a statement that always gives one.
    fn number(&self, sql: &str, params: impl Params) -> Result<i64> {
        self.first(sql, params, |row| row.get(0))?.ok_or(rusqlite::Error::QueryReturnedNoRows)
    }

    /// Runs several reads against one state of the database.
    fn snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.run("BEGIN", [])?;
        let result = read();
        let ended = self.run("ROLLBACK", []);
        result.and_then(|value| ended.map(|_| value))
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.prepare_cached(sql)?.execute(params)
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        self.prepare_cached(sql)?.query_row(params, read).optional()
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.prepare_cached(sql)?.query_map(params, read)?.collect()
    }
}

pub fn time(row: &Row, column: usize) -> Result<Option<Time>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Time))
}

pub fn bytes(row: &Row, column: usize) -> Result<Option<Bytes>> {
    Ok(row.get::<_, Option<Vec<u8>>>(column)?.map(Bytes::from))
}

pub fn decode<T>(code: i16, from_code: fn(i16) -> Option<T>) -> Result<T> {
    from_code(code).ok_or(rusqlite::Error::IntegralValueOutOfRange(0, code.into()))
}

/// Keys cannot hold NULL, and no endpoint has the id 0.
pub fn endpoint_key(endpoint: Option<EndpointId>) -> i64 {
    endpoint.map_or(0, |endpoint| endpoint.0)
}

impl From<rusqlite::Error> for crate::Error {
    fn from(error: rusqlite::Error) -> crate::Error {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => crate::Error::Full,
            _ => crate::Error::Unavailable(format!("SQLite: {error}")),
        }
    }
}
