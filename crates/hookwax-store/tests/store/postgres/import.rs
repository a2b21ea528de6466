//! Moving up from SQLite.

use std::fmt::Debug;

use hookwax_store::postgres::{ImportError, Imported, import};
use hookwax_store::sqlite::SqliteStore;
use tempfile::TempDir;

use super::*;
use crate::support::*;

/// Something of every kind, in every state.
async fn fill(store: &dyn Store) {
    let traced = NewEvent { traceparent: Some("00-1-2-01".into()), ..event("fanned", &[A, B, C]) };
    let unrouted =
        NewEvent { alert: Some(note(AlertKind::EventUnrouted, None, "x")), ..event("x", &[]) };
    let events = [
        traced,
        of_partner("é", event("erased", &[B])),
        in_line("head", "k"),
        in_line("waits", "k"),
        unrouted,
    ];
    let [fanned, erased, head, ..] = accept(store, at(0), events).await;
    settle(store, at(1), id(fanned, A), retry(2)).await;
    settle(store, at(2), id(fanned, A), Next::Delivered).await;
    settle(store, at(1), id(fanned, B), DEAD).await;
    revise(store, at(3), id(fanned, B), Change::Replay { body: Some("mended".into()) }).await;
    revise(store, at(3), id(fanned, C), DISCARD).await;
    settle(store, at(1), id(head, A), Next::Dead { holds_line: true }).await;
    store.erase_payload(erased, at(4)).await.unwrap();
    let rollup =
        Rollup { endpoint: Some(A), start: at(0), dead: 4, latency: [7; 12], ..Rollup::default() };
    store.add_rollups(vec![rollup]).await.unwrap();
    let document =
        |id: &str| Document { kind: "key".into(), id: id.into(), json: Some("{}".into()) };
    let (documents, audit) = (vec![document("b"), document("a")], vec![entry("made")]);
    store.put_config(ConfigUpdate { documents, audit, ..ConfigUpdate::default() }).await.unwrap();
}

/// All that can be read from it.
async fn contents(store: &dyn Store) -> Vec<String> {
    let mut seen: Vec<Box<dyn Debug>> = Vec::new();
    let in_time = EventQuery {
        since: Some(at(0)),
        until: Some(at(1)),
        body_bytes: Some(1 << 20),
        ..any_event()
    };
    seen.push(Box::new(store.events(in_time).await.unwrap()));
    for delivery in delivery_ids(store, any_delivery()).await {
        seen.push(Box::new(detail(store, delivery).await));
    }
    for endpoint in [A, B, C] {
        seen.push(Box::new(store.due(due_query(endpoint, at(100))).await.unwrap()));
    }
    seen.push(Box::new((tallies(store).await, alerts(store).await)));
    seen.push(Box::new(store.rollups(Some(A), at(0)).await.unwrap()));
    seen.push(Box::new(store.config_since(0).await.unwrap()));
    seen.push(Box::new(store.audit_log(None, 10).await.unwrap()));
    seen.iter().map(|it| format!("{it:?}")).collect()
}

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
