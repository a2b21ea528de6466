//! Commits of different nodes at the same moment.

use std::collections::HashSet;

use futures_util::future::join_all;

use super::*;
use crate::support::*;

/// Runs two writes so that both have done all that comes before the tallies, or wait for the
/// other, before either commits.
async fn overlapping<T, U>(
    place: &Place,
    first: impl Future<Output = T>,
    second: impl Future<Output = U>,
) -> (T, U) {
    let (barrier, blocked) = (place.session().await, "wait_event_type = 'Lock'");
    barrier.batch_execute("BEGIN; LOCK hookwax.tallies").await.unwrap();
    let second = async {
        place.until_connections(1, blocked).await;
        second.await
    };
    let lift = async {
        place.until_connections(2, blocked).await;
        barrier.batch_execute("COMMIT").await.unwrap();
    };
    let (first, second, ()) = tokio::join!(first, second, lift);
    (first, second)
}

#[tokio::test]
async fn an_id_that_two_nodes_take_at_once_is_stored_once() {
    let (first, place) = fresh().await;
    let second = place.store().await;
    let other_data = NewEvent { fingerprint: [1; 16], ..event("y", &[A]) };
    let (won, lost) = overlapping(
        &place,
        submit(&first, at(0), vec![vec![event("x", &[A]), event("y", &[A])]]),
        submit(&second, at(0), vec![vec![other_data], vec![event("z", &[A]), event("x", &[A])]]),
    )
    .await;
    assert_eq!(lost[0], BatchResult::Conflict(vec![0]));
    assert_eq!(stored(&lost[1])[1], Stored { duplicate: true, ..stored(&won[0])[0] });
    assert_eq!(tallies(&first).await, [(A, None, 3)]);
}

#[tokio::test]
async fn a_line_that_two_nodes_begin_at_once_has_one_head() {
    let (first, place) = fresh().await;
    let second = place.store().await;
    let joins = [in_line("a", "k"), in_line("b", "k")].map(|event| [event]);
    let [a, b] = joins;
    let (a, b) = overlapping(&place, accept(&first, at(0), a), accept(&second, at(0), b)).await;
    assert_ne!(a, b);
    assert_eq!(sendable(&first).await.len(), 1);
}

#[tokio::test]
async fn an_event_that_joins_a_line_as_its_head_finishes_is_not_stranded() {
    let (first, place) = fresh().await;
    let second = place.store().await;
    let [head] = accept(&first, at(0), [in_line("head", "k")]).await;
    let finish = record(&first, at(1), outcome(id(head, A), Next::Delivered));
    overlapping(&place, accept(&second, at(1), [in_line("next", "k")]), finish).await;
    assert_eq!(sendable(&first).await, ["next"]);
}

#[tokio::test]
async fn a_configuration_change_waits_for_commits_that_were_routed_before_it() {
    let (first, place) = fresh().await;
    let second = place.store().await;
    let change = async {
        second.put_config(ConfigUpdate::default()).await.unwrap();
        tallies(&second).await
    };
    let (_, seen) = overlapping(&place, pending(&first, "e1"), change).await;
    assert_eq!(seen, [(A, None, 1)]);
}

#[tokio::test]
async fn nodes_with_clashing_ids_endpoints_alerts_and_clocks_all_commit() {
    let place = Place::new().await;
    let stores = join_all((0..4).map(|_| place.store())).await;
    let run = async |(node, store): (usize, &PostgresStore)| {
        let mut seqs = Vec::new();
        for round in 0..25 {
            let mut events: Vec<_> = [("x", A), ("y", B), ("z", C)]
                .map(|(name, endpoint)| NewEvent {
                    alert: Some(note(AlertKind::EndpointBacklog, Some(endpoint), name)),
                    ..event(&format!("{name}{round}"), &[endpoint])
                })
                .into();
            events.rotate_left(node % 3);
            events.push(event(&format!("own{node}-{round}"), &[C, A, B]));
            seqs.push(accept_all(store, at(600 * node as i64), events).await[3]);
        }
        assert!(seqs.is_sorted());
        seqs
    };
    let own = join_all(stores.iter().enumerate().map(run)).await;
    assert_eq!(own.iter().flatten().collect::<HashSet<_>>().len(), 100);
    assert_eq!(tallies(&stores[0]).await, [A, B, C].map(|endpoint| (endpoint, None, 125)));
    assert!(alerts(&stores[0]).await.iter().map(|alert| alert.count).eq([25; 3]));

    let by_the_slowest_clock = EventQuery { until: Some(at(1)), ..any_event() };
    let found = event_ids(&stores[0], by_the_slowest_clock).await;
    assert_eq!(found.iter().filter(|id| id.starts_with("own")).count(), 25);
}
