//! A database of its own for each test.

use std::sync::atomic::{AtomicU32, Ordering};

use tokio_postgres::{Client, NoTls};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Sqlite,
    Postgres,
}

/// A fresh database, removed when dropped.
pub struct Postgres {
    pub url: String,
    name: String,
}

fn admin_url() -> String {
    std::env::var("HOOKWAX_TEST_POSTGRES_URL").expect("run the tests with scripts/test")
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

impl Postgres {
    pub async fn create() -> Postgres {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let (count, now) = (COUNT.fetch_add(1, Ordering::Relaxed), jiff::Timestamp::now());
        let name = format!("e2e_{}_{count}_{}", std::process::id(), now.as_microsecond());
        let create = format!("CREATE DATABASE {name}");
        connect(&admin_url()).await.batch_execute(&create).await.unwrap();
        let mut url = url::Url::parse(&admin_url()).unwrap();
        url.set_path(&name);
        Postgres { url: url.into(), name }
    }

    pub async fn connect(&self) -> Client {
        connect(&self.url).await
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let remove = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        // The test's own runtime cannot be blocked on.
        let cleaner = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let remove = async { connect(&admin_url()).await.batch_execute(&remove).await };
            runtime.unwrap().block_on(remove)
        });
        let _ = cleaner.join();
    }
}
