//! Moving up from SQLite.

use hookwax_store::postgres::{ImportError, Imported, import};
use hookwax_store::sqlite::SqliteStore;
use tempfile::TempDir;

use super::sample::{contents, fill};
use super::*;
use crate::support::*;

async fn stopped_sqlite() -> (TempDir, Vec<String>) {
    let dir = TempDir::new().unwrap();
    let store = SqliteStore::open(dir.path()).await.unwrap();
    fill(&store).await;
    let contents = contents(&store).await;
    store.close().await;
    (dir, contents)
}

#[tokio::test]
async fn everything_reads_the_same_afterwards_and_work_goes_on() {
    let ((dir, before), place) = (stopped_sqlite().await, Place::new().await);
    let (tell, told) = std::sync::mpsc::channel();
    let progress = move |done, total| tell.send((done, total)).unwrap();
    let imported = import(dir.path(), &place.url, progress).await.unwrap();
    assert_eq!(imported, Imported { events: 5, deliveries: 6 });
    assert!(told.iter().last().is_some_and(|(done, total)| done == total));
    let store = place.store().await;
    assert_eq!(contents(&store).await, before);

    let dead = DeliveryQuery { status: Some(Status::Dead), ..any_delivery() };
    revise(&store, at(9), delivery_ids(&store, dead).await[0], DISCARD).await;
    assert_eq!(sendable(&store).await, ["waits"]);
    store.audit(entry("later")).await.unwrap();
    assert_eq!(store.audit_log(None, 1).await.unwrap()[0].1, entry("later"));
}

#[tokio::test]
async fn a_copy_that_fails_leaves_nothing_and_a_database_in_use_is_refused() {
    let ((dir, _), place) = (stopped_sqlite().await, Place::new().await);
    let file = rusqlite::Connection::open(dir.path().join(sqlite::DATABASE_FILE)).unwrap();
    file.execute("UPDATE deliveries SET status = 9 WHERE status = 3", []).unwrap();
    drop(file);
    let failure = import(dir.path(), &place.url, |_, _| {}).await;
    assert!(matches!(failure, Err(ImportError::Failed(_))), "{failure:?}");

    assert!(place.store().await.is_new());
    let refusal = import(dir.path(), &place.url, |_, _| {}).await;
    assert!(matches!(refusal, Err(ImportError::NotEmpty)), "{refusal:?}");
}
