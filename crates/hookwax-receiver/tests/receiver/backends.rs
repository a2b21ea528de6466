//! Fresh stores on real servers, and what is particular to each.

use std::{
    process::{Child, Command, Stdio},
    time::Duration,
};

use deadpool_postgres::{
    Manager, Pool,
    tokio_postgres::{Config, NoTls},
};
use futures_util::future::try_join_all;
use hookwax_receiver::{
    MemoryStore, Store,
    store::{Admitted, PostgresStore, RedisStore, SqliteStore},
};
use tempfile::TempDir;

use crate::{
    stores::{LONG, entry, fresh_key},
    support::eventually,
};

/// Two handles on the same data, each with connections of its own.
pub struct Replicas {
    pub a: Box<dyn Store>,
    pub b: Box<dyn Store>,
    _dir: Option<TempDir>,
}

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is unset: run scripts/test"))
}

pub async fn memory() -> Replicas {
    let store = MemoryStore::default();
    Replicas { a: store.clone().into(), b: store.into(), _dir: None }
}

pub async fn sqlite() -> Replicas {
    let dir = TempDir::new().unwrap();
    let open = || SqliteStore::open(dir.path().join("store.db")).unwrap().into();
    Replicas { a: open(), b: open(), _dir: Some(dir) }
}

/// Keys are random, so tests can share the server.
pub async fn redis() -> Replicas {
    let url = setting("HOOKWAX_TEST_REDIS_URL");
    let open = async || RedisStore::connect(&url).await.unwrap().into();
    Replicas { a: open().await, b: open().await, _dir: None }
}

pub async fn postgres() -> Replicas {
    let pools = postgres_schema().await;
    let open = async || PostgresStore::new(pools()).await.unwrap().into();
    Replicas { a: open().await, b: open().await, _dir: None }
}

/// Makes pools that see one new, empty schema.
async fn postgres_schema() -> impl Fn() -> Pool {
    let mut config: Config = setting("HOOKWAX_TEST_POSTGRES_URL").parse().unwrap();
    let schema = format!("receiver_{}", hex::encode(fresh_key()));
    config.options(format!("-c search_path={schema}"));
    let pools =
        move || Pool::builder(Manager::new(config.clone(), NoTls)).max_size(4).build().unwrap();
    pools().get().await.unwrap().batch_execute(&format!("CREATE SCHEMA {schema}")).await.unwrap();
    pools
}

#[tokio::test]
async fn postgres_replicas_start_together_and_delete_only_what_expired() {
    let pools = postgres_schema().await;
    let stores = try_join_all((0..5).map(|_| PostgresStore::new(pools()))).await.unwrap();
    let live = entry("live", LONG);
    stores[0].finish(&live).await.unwrap();
    let client = pools().get().await.unwrap();
    let expired = "INSERT INTO hookwax_receiver
        SELECT int4send(n), '', now() - interval '1 s' FROM generate_series(1, 2500) n";
    client.batch_execute(expired).await.unwrap();
    let restarted = PostgresStore::new(pools()).await.unwrap();
    let rows = async || client.query("SELECT FROM hookwax_receiver", &[]).await.unwrap().len();
    eventually("expired rows go", async || rows().await == 1).await;
    assert_eq!(restarted.get(&live.key).await.unwrap(), Some(live.value));
}

#[tokio::test]
async fn sqlite_deletes_expired_rows_as_fast_as_new_ones_come() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("store.db");
    let (store, live) = (SqliteStore::open(&path).unwrap(), entry("live", LONG));
    store.finish(&live).await.unwrap();
    let request = async || {
        let brief = || entry("brief", Duration::ZERO);
        store.admit(&brief(), Some(&brief())).await?;
        store.finish(&brief()).await
    };
    for _ in 0..40 {
        try_join_all((0..200).map(|_| request())).await.unwrap();
    }
    let file = rusqlite::Connection::open(&path).unwrap();
    for table in ["nonces", "claims", "answers"] {
        let count = format!("SELECT count(*) FROM {table}");
        let rows: i64 = file.query_row(&count, [], |row| row.get(0)).unwrap();
        assert!(rows < 2048, "{table} has {rows} of 8,000 rows");
    }
    assert_eq!(store.get(&live.key).await.unwrap(), Some(live.value));
}

#[test]
fn sqlite_leaves_a_foreign_or_damaged_file_untouched() {
    let dir = TempDir::new().unwrap();
    let (foreign, damaged) = (dir.path().join("foreign.db"), dir.path().join("damaged.db"));
    rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE t (x)").unwrap();
    std::fs::write(&damaged, [b'x'; 4096]).unwrap();
    for path in [foreign, damaged] {
        let before = std::fs::read(&path).unwrap();
        assert!(SqliteStore::open(&path).is_err());
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

/// A server of the test's own, on a socket in `dir`.
struct Redis(Child);

impl Redis {
    async fn start(dir: &TempDir, settings: &[&str]) -> Redis {
        let mut command = Command::new("redis-server");
        command.args(["--port", "0", "--unixsocket", "socket", "--appendonly", "yes"]);
        command.args(settings).current_dir(dir).stdout(Stdio::null());
        let server = Redis(command.spawn().unwrap());
        let listens =
            async || tokio::net::UnixStream::connect(dir.path().join("socket")).await.is_ok();
        eventually("Redis listens", listens).await;
        server
    }

    fn url(dir: &TempDir) -> String {
        format!("unix://{}/socket", dir.path().display())
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[tokio::test]
async fn redis_that_would_evict_is_refused() {
    let dir = TempDir::new().unwrap();
    let settings = ["--maxmemory", "64mb", "--maxmemory-policy", "volatile-lru"];
    let _server = Redis::start(&dir, &settings).await;
    let error = RedisStore::connect(&Redis::url(&dir)).await.err().unwrap().to_string();
    assert!(error.contains("volatile-lru") && error.contains("noeviction"), "{error}");
}

#[tokio::test]
async fn redis_fails_while_it_is_down_and_works_again_after_a_restart() {
    let dir = TempDir::new().unwrap();
    let server = Redis::start(&dir, &["--appendfsync", "always"]).await;
    let (store, nonce) = (RedisStore::connect(&Redis::url(&dir)).await.unwrap(), entry("", LONG));
    assert_eq!(store.admit(&nonce, None).await.unwrap(), Admitted::Fresh);
    drop(server);
    for _ in 0..2 {
        store.admit(&nonce, None).await.unwrap_err();
    }
    let _server = Redis::start(&dir, &[]).await;
    eventually("a new connection", async || store.get(&nonce.key).await.is_ok()).await;
    assert_eq!(store.admit(&nonce, None).await.unwrap(), Admitted::NonceSeen);
}
