//! Each list is held against a plain filter over all rows, for every pair of filters.

use crate::support::*;

/// 60 events over three partners, types and endpoints, with deliveries in every state.
async fn fill(store: &dyn Store) {
    for second in 0..10 {
        let new = |n: usize| NewEvent {
            event_type: ["paid", "sent", "paid", "voided"][n % 4].into(),
            partner: ["", "acme", "zenith"][n % 3].into(),
            ..event(&format!("e{}", n / 3), [&[A][..], &[A, B, C], &[], &[B], &[C, A]][n % 5])
        };
        accept_all(store, at(second as i64), (second * 6..second * 6 + 6).map(new).collect()).await;
    }
    for (n, delivery) in delivery_ids(store, any_delivery()).await.into_iter().enumerate() {
        let failure = Some(([Cause::Timeout, Cause::Gone][n % 2], "failed".into()));
        let outcome = match n % 11 {
            0..=3 => outcome(delivery, Next::Delivered),
            4..=6 => Outcome { failure, ..outcome(delivery, DEAD) },
            7 | 8 => Outcome { failure, ..outcome(delivery, retry(30)) },
            _ => continue,
        };
        assert!(record(store, at(20), outcome).await);
        match n % 11 {
            3 => assert!(revise(store, at(21), delivery, REPLAY).await),
            6 => assert!(revise(store, at(21), delivery, DISCARD).await),
            _ => {}
        }
    }
}

/// Sets a filter on a query, and says which rows pass it.
type Filter<Q, R> = (fn(&mut Q), fn(&R) -> bool);

/// Filters in one group set the same field, so only those of different groups are paired.
fn queries<Q: Clone, R: Clone>(base: Q, all: &[R], groups: &[&[Filter<Q, R>]]) -> Vec<(Q, Vec<R>)> {
    let unfiltered: Filter<Q, R> = (|_| {}, |_| true);
    let mut queries = vec![(base.clone(), all.to_vec())];
    for (index, group) in groups.iter().enumerate() {
        for first in *group {
            assert!(!all.iter().all(first.1), "a filter that every row passes shows nothing");
            for second in groups[..index].iter().copied().flatten().chain([&unfiltered]) {
                let mut query = base.clone();
                (first.0)(&mut query);
                (second.0)(&mut query);
                let rows = all.iter().filter(|row| first.1(row) && second.1(row));
                queries.push((query, rows.cloned().collect()));
            }
        }
    }
    queries
}

async fn events_are_filtered_and_paged_both_ways(store: &dyn Store) {
    fill(store).await;
    let all = store.events(any_event()).await.unwrap();
    assert!(all.len() == 60 && all.is_sorted_by(|a, b| a.seq > b.seq));
    let groups: &[&[Filter<EventQuery, EventRow>]] = &[
        &[(|q| q.event_id = Some("e7".into()), |r| r.event_id == "e7")],
        &[
            (|q| q.event_type = Some("paid".into()), |r| r.event_type == "paid"),
            (|q| q.event_type = Some("PAID".into()), |_| false),
        ],
        &[
            (|q| q.partner = Some("acme".into()), |r| r.partner == "acme"),
            (|q| q.partner = Some(String::new()), |r| r.partner.is_empty()),
        ],
        &[(|q| q.unrouted = true, |r| r.delivery_count == 0)],
        &[(|q| q.since = Some(at(3)), |r| r.accepted_at >= at(3))],
        &[(|q| q.until = Some(at(7)), |r| r.accepted_at < at(7))],
    ];
    for (query, mut expected) in queries(EventQuery { limit: 4, ..any_event() }, &all, groups) {
        for oldest_first in [false, true] {
            let mut query = EventQuery { oldest_first, ..query.clone() };
            for chunk in expected.chunks(4).chain([&[][..]]) {
                assert_eq!(store.events(query.clone()).await.unwrap(), chunk, "{query:?}");
                query.after = chunk.last().map(|event| event.seq);
            }
            expected.reverse();
        }
    }
}

async fn deliveries_are_filtered_and_paged_both_ways(store: &dyn Store) {
    fill(store).await;
    let all = store.deliveries(any_delivery()).await.unwrap();
    assert!(all.len() == 84 && all.is_sorted_by(|a, b| a.id > b.id));
    let groups: &[&[Filter<DeliveryQuery, DeliveryRow>]] = &[
        &[
            (|q| q.status = Some(Status::Pending), |r| r.status == Status::Pending),
            (|q| q.status = Some(Status::Delivered), |r| r.status == Status::Delivered),
            (|q| q.status = Some(Status::Dead), |r| r.status == Status::Dead),
            (|q| q.status = Some(Status::Discarded), |r| r.status == Status::Discarded),
        ],
        &[(|q| q.cause = Some(Cause::Gone), |r| r.cause == Some(Cause::Gone))],
        &[
            (|q| q.endpoints = Some(vec![B]), |r| r.id.endpoint == B),
            (|q| q.endpoints = Some(vec![C, A]), |r| r.id.endpoint != B),
            (|q| q.endpoints = Some(Vec::new()), |_| false),
        ],
        &[(|q| q.event_id = Some("e7".into()), |r| r.event_id == "e7")],
        &[(|q| q.event_type = Some("sent".into()), |r| r.event_type == "sent")],
        &[
            (|q| q.partner = Some("acme".into()), |r| r.partner == "acme"),
            (|q| q.partner = Some(String::new()), |r| r.partner.is_empty()),
        ],
        &[(|q| q.since = Some(at(3)), |r| r.accepted_at >= at(3))],
        &[(|q| q.until = Some(at(7)), |r| r.accepted_at < at(7))],
    ];
    let base = DeliveryQuery { limit: 5, ..any_delivery() };
    for (query, mut expected) in queries(base, &all, groups) {
        for oldest_first in [false, true] {
            let mut query = DeliveryQuery { oldest_first, ..query.clone() };
            for chunk in expected.chunks(5).chain([&[][..]]) {
                assert_eq!(store.deliveries(query.clone()).await.unwrap(), chunk, "{query:?}");
                query.after = chunk.last().map(|row| row.id);
            }
            expected.reverse();
        }
    }
}

async fn the_deliveries_of_one_event_are_listed(store: &dyn Store) {
    let [_, seq, _] = accept(store, at(0), ["a", "b", "c"].map(|id| event(id, &[B, A]))).await;
    let query = DeliveryQuery { event: Some(seq), ..any_delivery() };
    assert_eq!(delivery_ids(store, query).await, [id(seq, B), id(seq, A)]);
}

async fn times_filter_rightly_after_the_clock_went_back(store: &dyn Store) {
    for (name, second) in [("a", 10), ("b", 50), ("c", 20), ("d", 60)] {
        accept(store, at(second), [event(name, &[])]).await;
    }
    let until = EventQuery { until: Some(at(30)), ..any_event() };
    assert_eq!(event_ids(store, until).await, ["c", "a"]);
    let since = EventQuery { since: Some(at(30)), ..any_event() };
    assert_eq!(event_ids(store, since).await, ["d", "b"]);
}

async fn the_farthest_times_are_valid_bounds(store: &dyn Store) {
    pending(store, "a").await;
    let (first, last) = (Some(Time(-377_705_023_201_000)), Some(Time(253_402_207_200_000)));
    assert_eq!(
        event_ids(store, EventQuery { since: first, until: last, ..any_event() }).await,
        ["a"]
    );
    assert!(event_ids(store, EventQuery { since: last, ..any_event() }).await.is_empty());
    assert!(event_ids(store, EventQuery { until: first, ..any_event() }).await.is_empty());
}

async fn bodies_are_listed_on_request_up_to_a_size(store: &dyn Store) {
    accept(store, at(0), ["a", "b", "c"].map(|id| event(id, &[]))).await;
    assert!(store.events(any_event()).await.unwrap().iter().all(|event| event.body.is_none()));
    let query = EventQuery { body_bytes: Some(body_of("a").len() + 1), ..any_event() };
    let bodies = store.events(query).await.unwrap().into_iter().map(|event| event.body.unwrap());
    assert_eq!(Vec::from_iter(bodies), [body_of("c"), body_of("b")]);
}

on_every_store!(
    events_are_filtered_and_paged_both_ways,
    deliveries_are_filtered_and_paged_both_ways,
    the_deliveries_of_one_event_are_listed,
    times_filter_rightly_after_the_clock_went_back,
    the_farthest_times_are_valid_bounds,
    bodies_are_listed_on_request_up_to_a_size,
);
