use crate::support::*;

fn rollup(endpoint: Option<EndpointId>, second: i64, n: u64) -> Rollup {
    let latency = std::array::from_fn(|bucket| n * bucket as u64);
    let start = at(second);
    Rollup { endpoint, start, accepted: n, delivered: 2 * n, failed: 3 * n, dead: 4 * n, latency }
}

async fn raise(store: &dyn Store, example: &str) {
    store.raise(note(AlertKind::DeliveryDead, Some(A), example)).await.unwrap();
}

async fn send(store: &dyn Store, now: Time, alerts_sent: Vec<AlertRow>) {
    store.commit(&Commit { now, alerts_sent, ..Commit::default() }).await.unwrap();
}

async fn tallies_can_be_read_for_one_endpoint(store: &dyn Store) {
    accept(store, at(0), [event("a", &[A, B]), event("b", &[B])]).await;
    let tally = Tally { endpoint: B, dead_of: None, count: 2 };
    assert_eq!(store.tallies(Some(B)).await.unwrap(), [tally]);
    assert_eq!(store.tallies(Some(C)).await.unwrap(), []);
}

async fn rollups_add_up_by_endpoint_and_period(store: &dyn Store) {
    let first = vec![rollup(Some(A), 60, 1), rollup(Some(A), 0, 2), rollup(None, 60, 3)];
    store.add_rollups(first).await.unwrap();
    store.add_rollups(vec![rollup(Some(A), 60, 10), rollup(None, 60, 20)]).await.unwrap();
    let of_a = [rollup(Some(A), 0, 2), rollup(Some(A), 60, 11)];
    assert_eq!(store.rollups(Some(A), at(0)).await.unwrap(), of_a);
    assert_eq!(store.rollups(Some(A), at(60)).await.unwrap(), of_a[1..]);
    assert_eq!(store.rollups(None, at(0)).await.unwrap(), [rollup(None, 60, 23)]);
    store.prune_summaries(at(60)).await.unwrap();
    assert_eq!(store.rollups(Some(A), at(0)).await.unwrap(), of_a[1..]);
}

async fn alerts_count_by_kind_and_endpoint(store: &dyn Store) {
    raise(store, "old").await;
    raise(store, "new").await;
    let others =
        [note(AlertKind::DeliveryDead, None, "x"), note(AlertKind::OrderBlocked, Some(A), "y")];
    for other in others.clone() {
        store.raise(other).await.unwrap();
    }
    let counted = Vec::from_iter(alerts(store).await.into_iter().map(|it| (it.note, it.count)));
    let [unowned, blocked] = others;
    let dead = note(AlertKind::DeliveryDead, Some(A), "new");
    assert_eq!(counted, [(unowned, 1), (dead, 2), (blocked, 1)]);
    assert_eq!(store.alerts_due(at(0), 2).await.unwrap().len(), 2);
}

async fn sending_an_alert_subtracts_once_and_starts_its_wait(store: &dyn Store) {
    raise(store, "a").await;
    let sent = alerts(store).await;
    raise(store, "meanwhile").await;
    send(store, at(10), sent.clone()).await;
    send(store, at(20), sent.clone()).await;
    assert_eq!(store.alerts_due(at(9), 10).await.unwrap(), []);
    let due = store.alerts_due(at(10), 10).await.unwrap();
    assert!(due[0].count == 1 && due[0].serial != sent[0].serial, "{due:?}");
    send(store, at(30), due).await;
    assert_eq!(alerts(store).await, []);
}

async fn pruning_keeps_unreported_alerts_and_brings_no_serial_back(store: &dyn Store) {
    let mut serials = std::collections::BTreeSet::new();
    for round in 0..6 {
        raise(store, "a").await;
        if round % 2 == 0 {
            store.prune_summaries(at(100)).await.unwrap();
        }
        let due = alerts(store).await;
        assert!(serials.insert(due[0].serial));
        send(store, at(1), due).await;
        if round % 2 == 1 {
            store.prune_summaries(at(100)).await.unwrap();
        }
    }
}

on_every_store!(
    tallies_can_be_read_for_one_endpoint,
    rollups_add_up_by_endpoint_and_period,
    alerts_count_by_kind_and_endpoint,
    sending_an_alert_subtracts_once_and_starts_its_wait,
    pruning_keeps_unreported_alerts_and_brings_no_serial_back,
);
