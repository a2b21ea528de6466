use crate::support::*;

/// Due for [`A`]: b and d at once, c at 5 and a at 20.
async fn backlog(store: &dyn Store) -> [EventSeq; 4] {
    let seqs = accept(store, at(0), ["a", "b", "c", "d"].map(|id| event(id, &[A]))).await;
    settle(store, at(1), id(seqs[0], A), retry(20)).await;
    settle(store, at(1), id(seqs[2], A), retry(5)).await;
    accept(store, at(2), [event("elsewhere", &[B])]).await;
    seqs
}

async fn assert_page(store: &dyn Store, query: DueQuery, ids: &[&str], next_due: Option<Time>) {
    let page = page(store, query).await;
    assert_eq!(page.0, ids);
    assert_eq!(page.1, next_due);
}

async fn work_carries_all_that_an_attempt_needs(store: &dyn Store) {
    let mut new = NewEvent { traceparent: Some("00-trace".into()), ..in_line("a", "") };
    new.deliveries[0].fault = Some("the filter failed".into());
    let [seq] = accept(store, at(0), [new]).await;
    let expected = Work {
        event: seq,
        event_id: "a".into(),
        body: body_of("a"),
        traceparent: Some("00-trace".into()),
        in_line: true,
        fault: Some("the filter failed".into()),
        ..Work::default()
    };
    assert_eq!(work(store, id(seq, A)).await, expected);
    assert!(revise(store, at(1), id(seq, A), REPLAY).await);
    assert_eq!(work(store, id(seq, A)).await.fault, None);
}

async fn work_comes_by_due_time_and_then_by_event(store: &dyn Store) {
    backlog(store).await;
    assert_page(store, due_query(A, at(-1)), &[], Some(at(0))).await;
    assert_page(store, due_query(A, at(5)), &["b", "d", "c"], Some(at(20))).await;
    assert_page(store, due_query(A, at(20)), &["b", "d", "c", "a"], None).await;
    assert_page(store, due_query(C, at(20)), &[], None).await;
}

async fn what_the_lane_holds_is_left_out(store: &dyn Store) {
    let [a, b, _, _] = backlog(store).await;
    let query = DueQuery { skip: vec![a, b], limit: 2, ..due_query(A, at(5)) };
    assert_page(store, query, &["d", "c"], None).await;
}

async fn a_page_ends_at_its_limit_or_size(store: &dyn Store) {
    backlog(store).await;
    let (query, one_body) = (due_query(A, at(5)), body_of("b").len());
    assert_page(store, DueQuery { limit: 2, ..query.clone() }, &["b", "d"], Some(at(5))).await;
    for max_bytes in [1, one_body] {
        assert_page(store, DueQuery { max_bytes, ..query.clone() }, &["b"], Some(at(0))).await;
    }
    let query = DueQuery { max_bytes: one_body + 1, ..query };
    assert_page(store, query, &["b", "d"], Some(at(5))).await;
}

async fn a_probe_takes_an_untripped_delivery_if_one_is_due(store: &dyn Store) {
    let tripped = pending(store, "tripped").await;
    record(store, at(1), Outcome { trips: true, ..outcome(tripped, retry(2)) }).await;
    accept(store, at(3), [event("fresh", &[A])]).await;
    let probe = |now| DueQuery { untripped_first: true, ..due_query(A, now) };
    assert_page(store, probe(at(3)), &["fresh"], Some(at(2))).await;
    assert_page(store, probe(at(2)), &["tripped"], Some(at(3))).await;
}

async fn endpoints_with_work_are_found_by_shard(store: &dyn Store) {
    backlog(store).await;
    let [seq] = accept(store, at(3), [event("done", &[C])]).await;
    settle(store, at(4), id(seq, C), DEAD).await;
    let mut found = store.due_endpoints(&[C, B, A].map(EndpointId::shard)).await.unwrap();
    found.sort();
    assert_eq!(found, [(A, at(0)), (B, at(2))]);
    assert_eq!(store.due_endpoints(&[B.shard()]).await.unwrap(), [(B, at(2))]);
    assert_eq!(store.due_endpoints(&[]).await.unwrap(), []);
}

async fn the_oldest_pending_event_is_known(store: &dyn Store) {
    assert_eq!(store.oldest_pending(None).await.unwrap(), None);
    let [first] = accept(store, at(1), [event("a", &[A, C])]).await;
    accept(store, at(2), [event("b", &[A, B])]).await;
    settle(store, at(3), id(first, A), retry(50)).await;
    settle(store, at(3), id(first, C), DEAD).await;
    for (endpoint, oldest) in
        [(None, Some(at(1))), (Some(A), Some(at(1))), (Some(B), Some(at(2))), (Some(C), None)]
    {
        assert_eq!(store.oldest_pending(endpoint).await.unwrap(), oldest, "{endpoint:?}");
    }
}

on_every_store!(
    work_carries_all_that_an_attempt_needs,
    work_comes_by_due_time_and_then_by_event,
    what_the_lane_holds_is_left_out,
    a_page_ends_at_its_limit_or_size,
    a_probe_takes_an_untripped_delivery_if_one_is_due,
    endpoints_with_work_are_found_by_shard,
    the_oldest_pending_event_is_known,
);
