//! Opens the store that the operator named.

use std::path::{Path, PathBuf};

use hookwax_net::postgres::{self, Database};
use hookwax_receiver::{
    Store,
    store::{PostgresStore, RedisStore, SqliteStore},
};

const POSTGRES_CONNECTIONS: usize = 16;

/// Why the store cannot be used. The message leaves out the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("the store URL must start with redis://, rediss:// or postgres://")]
    Scheme,
    #[error(transparent)]
    PostgresUrl(#[from] postgres::UrlError),
    #[error("cannot use {0} as the store: {1}")]
    Server(&'static str, String),
    #[error("cannot use {path} as the store: {1}", path = .0.display())]
    File(PathBuf, String),
}

/// The SQLite store in a data directory.
pub fn open_file(data_dir: &Path) -> Result<Box<dyn Store>, OpenError> {
    let path = data_dir.join("gate.db");
    let store = SqliteStore::open(&path).map_err(|error| OpenError::File(path, error.to_string()));
    Ok(store?.into())
}

/// The Redis or PostgreSQL store at a URL.
pub async fn open_url(url: &str) -> Result<Box<dyn Store>, OpenError> {
    match url.split_once("://").unwrap_or_default().0 {
        "redis" | "rediss" => {
            let store = RedisStore::connect(url).await;
            Ok(store.map_err(|error| OpenError::Server("Redis", error.to_string()))?.into())
        }
        "postgres" | "postgresql" => {
            let store =
                PostgresStore::new(Database::from_url(url)?.pool(POSTGRES_CONNECTIONS)).await;
            Ok(store
                .map_err(|error| OpenError::Server("PostgreSQL", postgres::describe(&*error)))?
                .into())
        }
        _ => Err(OpenError::Scheme),
    }
}
