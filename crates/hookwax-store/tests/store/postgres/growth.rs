//! Work does not grow with the tables, even under plans and statistics from when they were empty.

use super::*;
use crate::support::*;

const ROWS: i64 = 20_000;

/// Every kind of call, on a few events of its own. What it looks for is at the far end of the log.
async fn exercise(store: &PostgresStore, name: &str, now: Time) {
    let rare =
        |id: &str| NewEvent { event_type: "rare".into(), ..of_partner("rare", in_line(id, "k")) };
    let [dead, done, _] = accept(
        store,
        now,
        [rare(name), event(&format!("{name}2"), &[B]), event(&format!("{name}3"), &[])],
    )
    .await;
    assert!(record(store, now, outcome(id(dead, A), Next::Dead { holds_line: true })).await);
    assert!(record(store, now, outcome(id(done, B), Next::Delivered)).await);
    store.due(DueQuery { limit: 5, untripped_first: true, ..due_query(A, now) }).await.unwrap();
    store.due_endpoints(&[A.shard()]).await.unwrap();
    store.oldest_pending(Some(B)).await.unwrap();
    store.oldest_pending(None).await.unwrap();

    let text = |text: &str| Some(text.to_owned());
    for oldest_first in [false, true] {
        let any = EventQuery { limit: 5, oldest_first, ..any_event() };
        for query in [
            EventQuery { event_id: text(name), ..any.clone() },
            EventQuery { event_type: text("rare"), ..any.clone() },
            EventQuery { partner: text("rare"), ..any.clone() },
            EventQuery { unrouted: true, ..any.clone() },
            EventQuery { since: Some(at(50)), until: Some(at(51)), ..any.clone() },
            EventQuery { after: Some(dead), ..any },
        ] {
            store.events(query).await.unwrap();
        }
        let any = DeliveryQuery { limit: 5, oldest_first, ..any_delivery() };
        let mut queries = vec![
            DeliveryQuery { event: Some(dead), ..any.clone() },
            DeliveryQuery { event_id: text(name), ..any.clone() },
            DeliveryQuery { event_type: text("rare"), ..any.clone() },
            DeliveryQuery { event_type: text("usual"), ..any.clone() },
            DeliveryQuery { partner: text("rare"), ..any.clone() },
            DeliveryQuery { cause: Some(Cause::ServerError), ..any.clone() },
            DeliveryQuery { since: Some(at(50)), until: Some(at(51)), ..any.clone() },
            DeliveryQuery { after: Some(id(dead, A)), ..any.clone() },
        ];
        for status in Status::ALL.iter().copied().map(Some).chain([None]) {
            for endpoints in [None, Some(vec![A, B])] {
                queries.push(DeliveryQuery { status, endpoints, ..any.clone() });
            }
        }
        for query in queries {
            store.deliveries(query).await.unwrap();
        }
    }

    assert!(revise(store, now, id(dead, A), REPLAY).await);
    store.add_deliveries(vec![(done, to(C))], now).await.unwrap();
    store.dissolve_lines(A, now, 5).await.unwrap();
    store.erase_payload(done, now).await.unwrap();
    store.prune(at(1000), EventSeq(0), 5).await.unwrap();
    assert_eq!(store.erase_partner("rare", 5).await.unwrap(), 1);
}

#[tokio::test]
async fn no_call_reads_a_large_table_through() {
    let (store, place) = fresh().await;
    let still = "SELECT format('ALTER TABLE %s SET (autovacuum_enabled = off);', oid::regclass)
        FROM pg_class WHERE relnamespace = 'hookwax'::regnamespace AND relkind = 'r'";
    let session = place.session().await;
    for table in session.query(still, &[]).await.unwrap() {
        session.batch_execute(table.get(0)).await.unwrap();
    }
    session.batch_execute("VACUUM ANALYZE").await.unwrap();
    exercise(&store, "first", at(0)).await;

    let (start, a) = (at(1).0, A.0);
    let fill = format!(
        "INSERT INTO hookwax.events SELECT ({start} + n * 5) << 20, {start} + n * 5, 1, '', n, 'usual',
            NULL, NULL, '', '' FROM generate_series(1::bigint, {ROWS}) n;
        INSERT INTO hookwax.deliveries (event, endpoint, status, due_at, cause)
        SELECT ({start} + n * 5) << 20, {a}, n % 4, CASE n % 4 WHEN 0 THEN {start} END, 1
        FROM generate_series(1::bigint, {ROWS}) n"
    );
    session.batch_execute(&fill).await.unwrap();
    drop(session);
    exercise(&store, "second", at(200)).await;

    // A connection reports what it has read when it ends.
    store.close().await;
    place.until_connections(0, "true").await;
    let rows = "SELECT ((SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)
        + (SELECT sum(seq_tup_read) FROM pg_stat_user_tables))::bigint";
    let read = place.number(rows).await;
    assert!((100..ROWS / 4).contains(&read), "read {read} rows");
}

#[tokio::test]
async fn a_long_drained_backlog_still_yields_a_delivery_that_is_due_earlier() {
    let (store, _place) = fresh().await;
    let backlog = (0..5000).map(|n| event(&format!("e{n}"), &[A])).collect();
    let seqs = accept_all(&store, at(10), backlog).await;
    accept(&store, at(20), [event("last", &[A])]).await;
    let outcomes = seqs.iter().map(|seq| outcome(id(*seq, A), Next::Delivered)).collect();
    store.commit(&Commit { now: at(30), outcomes, ..Commit::default() }).await.unwrap();
    assert_eq!(store.due_endpoints(&[A.shard()]).await.unwrap(), [(A, at(20))]);

    accept(&store, at(5), [event("by a slow clock", &[A])]).await;
    assert_eq!(sendable(&store).await, ["by a slow clock", "last"]);
}
