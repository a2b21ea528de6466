//! Short ways to fill a store and to look into it.

pub use bytes::Bytes;
pub use hookwax_core::alert::AlertKind;
pub use hookwax_core::{Attempt, Cause, DeliveryId, EndpointId, EventSeq, Status, Time};
pub use hookwax_store::*;

pub const A: EndpointId = EndpointId(0x1a00_0000_0000_0001);
pub const B: EndpointId = EndpointId(0x1a00_0000_0000_0002);
pub const C: EndpointId = EndpointId(0x1a00_0000_0000_0003);

/// This many seconds into the test.
pub fn at(seconds: i64) -> Time {
    Time(1_790_000_000_000 + seconds * 1000)
}

pub fn to(endpoint: EndpointId) -> NewDelivery {
    NewDelivery { endpoint, line: None, fault: None }
}

pub fn body_of(id: &str) -> Bytes {
    format!("<body of {id}>").into()
}

pub fn event(id: &str, endpoints: &[EndpointId]) -> NewEvent {
    NewEvent {
        event_id: id.into(),
        event_type: "invoice.paid".into(),
        body: body_of(id),
        deliveries: endpoints.iter().copied().map(to).collect(),
        ..NewEvent::default()
    }
}

pub fn of_partner(partner: &str, event: NewEvent) -> NewEvent {
    NewEvent { partner: partner.into(), ..event }
}

/// An event for [`A`] that joins a line.
pub fn in_line(id: &str, line: &str) -> NewEvent {
    let delivery = NewDelivery { line: Some(line.into()), ..to(A) };
    NewEvent { deliveries: vec![delivery], ..event(id, &[]) }
}

pub fn id(event: EventSeq, endpoint: EndpointId) -> DeliveryId {
    DeliveryId { event, endpoint }
}

pub fn attempt(response: &str) -> Attempt {
    Attempt { response: Bytes::copy_from_slice(response.as_bytes()), ..Attempt::default() }
}

/// The first outcome of a new delivery.
pub fn outcome(delivery: DeliveryId, next: Next) -> Outcome {
    let failure = (next != Next::Delivered).then(|| (Cause::ServerError, "HTTP 500".into()));
    Outcome {
        delivery,
        generation: 0,
        step: 1,
        epoch: 0,
        attempts: vec![attempt("answer")],
        counts: true,
        trips: false,
        next,
        failure,
        alerts: Vec::new(),
    }
}

pub const DEAD: Next = Next::Dead { holds_line: false };
pub const REPLAY: Change = Change::Replay { body: None };
pub const DISCARD: Change = Change::Discard { reason: None };

pub fn retry(seconds: i64) -> Next {
    Next::Retry { due_at: at(seconds) }
}

pub fn note(kind: AlertKind, endpoint: Option<EndpointId>, example: &str) -> AlertNote {
    AlertNote { kind, endpoint, example: Some(example.into()) }
}

pub fn entry(action: &str) -> AuditEntry {
    let (actor, target, detail) = ("key_1".into(), "ep_1".into(), "why".into());
    AuditEntry { at: at(0), actor, action: action.into(), target, detail }
}

pub async fn submit(store: &dyn Store, now: Time, batches: Vec<Vec<NewEvent>>) -> Vec<BatchResult> {
    store.commit(&Commit { now, batches, ..Commit::default() }).await.unwrap().batches
}

pub fn stored(result: &BatchResult) -> &[Stored] {
    match result {
        BatchResult::Stored(stored) => stored,
        conflict => panic!("expected the batch to be stored, got {conflict:?}"),
    }
}

pub async fn accept_all(store: &dyn Store, now: Time, events: Vec<NewEvent>) -> Vec<EventSeq> {
    stored(&submit(store, now, vec![events]).await[0]).iter().map(|it| it.seq).collect()
}

pub async fn accept<const N: usize>(
    store: &dyn Store,
    now: Time,
    events: [NewEvent; N],
) -> [EventSeq; N] {
    accept_all(store, now, events.into()).await.try_into().unwrap()
}

/// One new delivery to [`A`], accepted at the start.
pub async fn pending(store: &dyn Store, event_id: &str) -> DeliveryId {
    id(accept(store, at(0), [event(event_id, &[A])]).await[0], A)
}

/// Answers whether the outcome applied.
pub async fn record(store: &dyn Store, now: Time, outcome: Outcome) -> bool {
    let commit = Commit { now, outcomes: vec![outcome], ..Commit::default() };
    store.commit(&commit).await.unwrap().applied[0]
}

/// Records the next outcome of a delivery that has a due time, as its lane would.
pub async fn settle(store: &dyn Store, now: Time, delivery: DeliveryId, next: Next) {
    let Work { generation, step, .. } = work(store, delivery).await;
    let outcome = Outcome { generation, step: step + 1, ..outcome(delivery, next) };
    assert!(record(store, now, outcome).await);
}

pub fn target(delivery: DeliveryId, status: Status) -> Target {
    Target { delivery, status, line: None }
}

/// Answers whether it changed the delivery.
pub async fn revise(store: &dyn Store, now: Time, delivery: DeliveryId, change: Change) -> bool {
    let targets = vec![target(delivery, row(store, delivery).await.status)];
    store.revise(Revision { now, targets, change, audit: None }).await.unwrap() == [delivery]
}

pub fn due_query(endpoint: EndpointId, now: Time) -> DueQuery {
    let (skip, max_bytes) = (Vec::new(), 1 << 24);
    DueQuery { endpoint, now, skip, limit: 1000, max_bytes, untripped_first: false }
}

/// The ids of the events in the page, and its `next_due`.
pub async fn page(store: &dyn Store, query: DueQuery) -> (Vec<String>, Option<Time>) {
    let page = store.due(query).await.unwrap();
    (page.work.into_iter().map(|work| work.event_id).collect(), page.next_due)
}

/// The ids of the events that [`A`] could be sent, now or later.
pub async fn sendable(store: &dyn Store) -> Vec<String> {
    page(store, due_query(A, at(1_000_000))).await.0
}

pub async fn work(store: &dyn Store, delivery: DeliveryId) -> Work {
    let page = store.due(due_query(delivery.endpoint, at(1_000_000))).await.unwrap();
    page.work.into_iter().find(|work| work.event == delivery.event).expect("a due time")
}

pub async fn detail(store: &dyn Store, delivery: DeliveryId) -> DeliveryDetail {
    store.delivery(delivery).await.unwrap().expect("the delivery")
}

pub async fn row(store: &dyn Store, delivery: DeliveryId) -> DeliveryRow {
    detail(store, delivery).await.row
}

pub fn any_event() -> EventQuery {
    EventQuery { limit: 1000, ..EventQuery::default() }
}

pub fn any_delivery() -> DeliveryQuery {
    DeliveryQuery { limit: 1000, ..DeliveryQuery::default() }
}

pub async fn event_ids(store: &dyn Store, query: EventQuery) -> Vec<String> {
    store.events(query).await.unwrap().into_iter().map(|event| event.event_id).collect()
}

pub async fn delivery_ids(store: &dyn Store, query: DeliveryQuery) -> Vec<DeliveryId> {
    store.deliveries(query).await.unwrap().into_iter().map(|row| row.id).collect()
}

/// Sorted.
pub async fn tallies(store: &dyn Store) -> Vec<(EndpointId, Option<Cause>, u64)> {
    let tallies = store.tallies(None).await.unwrap();
    let mut tallies: Vec<_> =
        tallies.iter().map(|it| (it.endpoint, it.dead_of, it.count)).collect();
    tallies.sort();
    tallies
}

/// Every alert with something to report, sorted.
pub async fn alerts(store: &dyn Store) -> Vec<AlertRow> {
    let mut alerts = store.alerts_due(at(1_000_000), 100).await.unwrap();
    alerts.sort_by_key(|alert| (alert.note.kind, alert.note.endpoint));
    alerts
}

/// One whole walk of retention. Answers with how many events it deleted.
pub async fn prune(store: &dyn Store, cutoff: Time) -> u64 {
    let (mut deleted, mut next) = (0, Some(EventSeq(0)));
    while let Some(after) = next {
        let pruned = store.prune(cutoff, after, 1000).await.unwrap();
        (deleted, next) = (deleted + pruned.deleted, pruned.resume_after);
    }
    deleted
}
