//! `hookwax.publish`, and the rows that it leaves.

use super::*;
use crate::support::*;

async fn waiting(store: &PostgresStore, limit: u32, max_bytes: usize) -> Vec<String> {
    store.outbox(limit, max_bytes).await.unwrap().into_iter().map(|row| row.event_id).collect()
}

async fn refusal(session: &Client, sql: &str) -> String {
    hookwax_net::postgres::describe(&session.batch_execute(sql).await.unwrap_err())
}

#[tokio::test]
async fn a_row_keeps_the_applications_own_bytes_and_tells_time_in_utc() {
    let (store, place) = fresh().await;
    let sql = r#"SET TIME ZONE 'Asia/Tokyo'; SET datestyle = 'German';
        SELECT hookwax.publish('a.b', '{"z": 1.0, "a":"é"}', 'e1', partner => 'acme',
            ordering_key => 'k', occurred_at => '2026-10-29T12:00:00.5+02');
        SELECT hookwax.publish('a.b', 'null')"#;
    place.run(sql).await;
    let [full, bare] = store.outbox(10, 1000).await.unwrap().try_into().unwrap();
    assert_eq!(full.data, r#"{"z": 1.0, "a":"é"}"#);
    assert_eq!(full.occurred_at, "2026-10-29T10:00:00.5Z");
    assert_eq!((full.partner.unwrap(), full.ordering_key.unwrap()), ("acme".into(), "k".into()));
    assert_eq!((bare.partner, bare.event_id.len()), (None, 36));
    assert!(bare.occurred_at.parse::<Time>().unwrap().0.abs_diff(bare.created_at.0) <= 1);
}

#[tokio::test]
async fn what_cannot_be_an_event_fails_the_applications_transaction() {
    let (store, place) = fresh().await;
    let session = place.session().await;
    for (arguments, words) in [
        ("'a.b', '{'", "invalid input syntax for type json"),
        ("'a.b', '{}'::jsonb", "does not exist"),
        ("'a.b', NULL", "needs event_type and data"),
        ("'a.b', '1', partner => NULL", "partner is null or empty"),
        ("'a.b', '1', partner => ''", "partner is null or empty"),
        ("'a.b', to_json(repeat('x', 1 << 20))", "1 MiB"),
        ("repeat('x', 5000), '1'", "4 KiB"),
    ] {
        let refusal = refusal(&session, &format!("SELECT hookwax.publish({arguments})")).await;
        assert!(refusal.contains(words), "{arguments}: {refusal}");
    }
    assert!(waiting(&store, 10, 1000).await.is_empty());
}

#[tokio::test]
async fn a_role_can_be_granted_publishing_and_nothing_more() {
    let (store, place) = fresh().await;
    let (role, session) = (&place.name, place.session().await);
    place.run(&format!("CREATE ROLE {role}; GRANT USAGE ON SCHEMA hookwax TO {role}")).await;
    session.batch_execute(&format!("SET ROLE {role}")).await.unwrap();
    let publish = "SELECT hookwax.publish('a.b', '1', 'e1')";
    assert!(refusal(&session, publish).await.contains("permission denied"));

    place.run(&format!("GRANT EXECUTE ON FUNCTION hookwax.publish TO {role}")).await;
    session.batch_execute(publish).await.unwrap();
    assert_eq!(waiting(&store, 10, 1000).await, ["e1"]);
    for sql in ["TABLE hookwax.outbox", "TABLE hookwax.documents", "SELECT hookwax.leave('a')"] {
        assert!(refusal(&session, sql).await.contains("permission denied"), "{sql}");
    }
}

#[tokio::test]
async fn rows_come_in_pages_until_they_are_settled() {
    let (store, place) = fresh().await;
    place.run("SELECT hookwax.publish('a.b', '1234', 'e' || n) FROM generate_series(1, 4) n").await;
    assert_eq!(waiting(&store, 3, 1000).await, ["e1", "e2", "e3"]);
    assert_eq!(waiting(&store, 3, 11).await, ["e1", "e2"]);
    assert_eq!(waiting(&store, 3, 0).await, ["e1"]);

    for _two_nodes in 0..2 {
        store.settle_outbox(&[1], &[(2, "why".into()), (3, "because".into())]).await.unwrap();
    }
    assert_eq!(waiting(&store, 3, 1000).await, ["e4"]);
    let [alert] = alerts(&store).await.try_into().unwrap();
    assert_eq!((alert.note, alert.count), (note(AlertKind::OutboxRefused, None, "3"), 2));
    let older = store.refused_outbox(Some(3), 10).await.unwrap();
    assert_eq!((older.len(), older[0].refusal.as_deref()), (1, Some("why")));

    assert!(store.retry_outbox(2).await.unwrap() && !store.retry_outbox(1).await.unwrap());
    assert_eq!(waiting(&store, 3, 1000).await, ["e2", "e4"]);
}
