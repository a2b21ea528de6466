//! A small store's worth of data, for tests that carry a whole store somewhere else.

use std::fmt::Debug;

use crate::support::*;

/// Something of every kind, in every state.
pub async fn fill(store: &dyn Store) {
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
pub async fn contents(store: &dyn Store) -> Vec<String> {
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
    let alerts = alerts(store).await.into_iter().map(|alert| (alert.note, alert.count));
    seen.push(Box::new((tallies(store).await, Vec::from_iter(alerts))));
    seen.push(Box::new(store.rollups(Some(A), at(0)).await.unwrap()));
    seen.push(Box::new(store.config_since(0).await.unwrap()));
    seen.push(Box::new(store.audit_log(None, 10).await.unwrap()));
    seen.iter().map(|it| format!("{it:?}")).collect()
}
