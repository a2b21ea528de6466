//! Opens the database, with the master keys that belong to it.

use std::sync::Arc;

use anyhow::Context;
use hookwax_engine::MasterKey;
use hookwax_store::Store;
use hookwax_store::postgres::{OpenError, PostgresStore};
use hookwax_store::sqlite::{DATABASE_FILE, SqliteStore};

use super::args::Storage;
use super::{keys, parse_secret};
use crate::data_dir;
use crate::output::Usage;
use crate::settings::Secret;

pub struct Data {
    pub store: Arc<dyn Store>,
    /// For people; it holds no password.
    pub place: String,
    pub is_new: bool,
    pub master_key: MasterKey,
    pub previous_master_key: Option<MasterKey>,
}

pub async fn open(args: &Storage) -> anyhow::Result<Data> {
    let given = parse_secret("--master-key", &args.master_key)?;
    let previous = parse_secret("--previous-master-key", &args.previous_master_key)?;
    match &args.database_url {
        Some(url) => open_postgres(url, given, previous).await,
        None => open_sqlite(args, given, previous).await,
    }
}

async fn open_postgres(
    url: &Secret,
    master_key: Option<MasterKey>,
    previous_master_key: Option<MasterKey>,
) -> anyhow::Result<Data> {
    let needed = "--database-url needs --master-key, the same on every node. Make one with \
                  `openssl rand -base64 32`, and keep it: stored secrets are lost without it";
    let master_key = master_key.ok_or(Usage(needed.into()))?;
    let store = match PostgresStore::connect(url.expose()).await {
        Err(OpenError::Url(error)) => return Err(Usage(format!("--database-url: {error}")).into()),
        other => other.context("cannot open the PostgreSQL database")?,
    };
    let place = match url::Url::parse(url.expose()) {
        Ok(url) => {
            format!("PostgreSQL, {}", &url[url::Position::BeforeHost..url::Position::AfterPath])
        }
        Err(_) => "PostgreSQL".to_owned(),
    };
    Ok(Data {
        place,
        is_new: store.is_new(),
        store: Arc::new(store),
        master_key,
        previous_master_key,
    })
}

async fn open_sqlite(
    args: &Storage,
    given: Option<MasterKey>,
    given_previous: Option<MasterKey>,
) -> anyhow::Result<Data> {
    let dir = &args.data_dir;
    data_dir::create(dir)?;
    if given.is_none() {
        keys::ensure_master_key(dir, !dir.join(DATABASE_FILE).try_exists()?)?;
    }
    let store = SqliteStore::open(dir).await?;
    let (master_key, previous_master_key) = match given {
        Some(key) => (key, given_previous),
        None => {
            let (key, previous) = keys::saved_master_keys(dir, args.rotate_master_key)?;
            (key, given_previous.or(previous))
        }
    };
    let place = dir.canonicalize()?.display().to_string();
    Ok(Data {
        place,
        is_new: store.is_new(),
        store: Arc::new(store),
        master_key,
        previous_master_key,
    })
}
