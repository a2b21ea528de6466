//! What is particular to PostgreSQL.

mod dumps;
mod growth;
mod import;
mod leases;
mod opening;
mod outbox;
mod races;
mod sample;

use hookwax_net::postgres::Database;
use hookwax_store::postgres::PostgresStore;
use tokio_postgres::Client;

/// A database of one test's own, removed when dropped.
pub struct Place {
    pub url: String,
    pub name: String,
}

fn admin_url() -> String {
    std::env::var("HOOKWAX_TEST_POSTGRES_URL").expect("run the tests with scripts/test")
}

async fn session(url: &str) -> Client {
    let (client, connection) = Database::from_url(url).unwrap().connect().await.unwrap();
    tokio::spawn(connection);
    client
}

impl Place {
    pub async fn new() -> Place {
        let admin = session(&admin_url()).await;
        let random = "SELECT 'store_' || replace(gen_random_uuid()::text, '-', '')";
        let name: String = admin.query_one(random, &[]).await.unwrap().get(0);
        admin.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
        Place { url: format!("{}/{name}", admin_url().rsplit_once('/').unwrap().0), name }
    }

    /// One more node's store.
    pub async fn store(&self) -> PostgresStore {
        PostgresStore::connect(&self.url).await.unwrap()
    }

    pub async fn session(&self) -> Client {
        session(&self.url).await
    }

    pub async fn run(&self, sql: &str) {
        self.session().await.batch_execute(sql).await.unwrap();
    }

    pub async fn number(&self, sql: &str) -> i64 {
        self.session().await.query_one(sql, &[]).await.unwrap().get(0)
    }

    /// Waits until this many of the database's other connections meet the condition.
    pub async fn until_connections(&self, count: i64, condition: &str) {
        let sql = format!(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
            AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND {condition}"
        );
        let session = self.session().await;
        patiently(async {
            while session.query_one(&sql, &[]).await.unwrap().get::<_, i64>(0) != count {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
        })
        .await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let sql = [
            format!("DROP DATABASE {} WITH (FORCE)", self.name),
            format!("DROP ROLE IF EXISTS {}", self.name),
        ];
        // The test's own runtime cannot be blocked on.
        let cleaner = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let admin = session(&admin_url()).await;
                for sql in sql {
                    let _ = admin.batch_execute(&sql).await;
                }
            });
        });
        let _ = cleaner.join();
    }
}

pub async fn fresh() -> (PostgresStore, Place) {
    let place = Place::new().await;
    (place.store().await, place)
}

async fn patiently<T>(wait: impl Future<Output = T>) -> T {
    tokio::time::timeout(std::time::Duration::from_secs(90), wait).await.expect("gave up waiting")
}
