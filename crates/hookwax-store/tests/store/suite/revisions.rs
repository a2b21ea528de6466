use crate::support::*;

fn corrected(body: &'static str) -> Change {
    Change::Replay { body: Some(body.into()) }
}

async fn a_replay_gives_a_fresh_budget_and_keeps_the_history(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    settle(store, at(1), delivery, retry(2)).await;
    settle(store, at(2), delivery, DEAD).await;
    assert!(revise(store, at(7), delivery, REPLAY).await);
    let it = work(store, delivery).await;
    assert_eq!((it.generation, it.step, it.budget_used, it.attempt_count), (1, 0, 0, 2));
    let it = row(store, delivery).await;
    assert_eq!((it.status, it.due_at, it.finished_at), (Status::Pending, Some(at(7)), None));
    assert_eq!((it.cause, it.last_error), (Some(Cause::ServerError), Some("HTTP 500".into())));
    assert_eq!(tallies(store).await, [(A, None, 1)]);
    settle(store, at(8), delivery, Next::Delivered).await;
    assert_eq!(detail(store, delivery).await.attempts.len(), 3);
}

async fn a_delivery_in_any_state_can_be_replayed(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    settle(store, at(1), delivery, retry(60)).await;
    assert!(revise(store, at(2), delivery, REPLAY).await);
    assert_eq!(row(store, delivery).await.due_at, Some(at(2)));
    settle(store, at(3), delivery, Next::Delivered).await;
    assert!(revise(store, at(4), delivery, REPLAY).await);
    assert!(revise(store, at(5), delivery, DISCARD).await);
    assert!(revise(store, at(6), delivery, REPLAY).await);
    assert_eq!(work(store, delivery).await.generation, 4);
    assert!(row(store, delivery).await.ever_delivered);
    assert_eq!(tallies(store).await, [(A, None, 1)]);
}

async fn a_correction_is_for_one_delivery_and_keeps_the_original(store: &dyn Store) {
    let [seq] = accept(store, at(0), [event("a", &[A, B])]).await;
    for change in [corrected("first"), corrected("second"), REPLAY] {
        assert!(revise(store, at(1), id(seq, A), change).await);
    }
    assert_eq!(work(store, id(seq, A)).await.body, "second");
    assert_eq!(work(store, id(seq, B)).await.body, body_of("a"));
    settle(store, at(2), id(seq, A), Next::Delivered).await;
    let it = detail(store, id(seq, A)).await;
    assert_eq!((it.body, it.corrected_body), (Some(body_of("a")), Some("second".into())));
    assert!(it.row.corrected);
}

async fn what_was_ever_delivered_cannot_be_corrected(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    settle(store, at(1), delivery, Next::Delivered).await;
    assert!(revise(store, at(2), delivery, REPLAY).await);
    settle(store, at(3), delivery, DEAD).await;
    assert!(!revise(store, at(4), delivery, corrected("new")).await);
    assert_eq!(detail(store, delivery).await.corrected_body, None);
}

async fn only_pending_and_dead_deliveries_are_discarded(store: &dyn Store) {
    let seqs = accept(store, at(0), ["a", "b", "c"].map(|id| event(id, &[A]))).await;
    let [waits, dead, delivered] = seqs.map(|seq| id(seq, A));
    settle(store, at(1), dead, DEAD).await;
    settle(store, at(1), delivered, Next::Delivered).await;
    assert!(revise(store, at(2), waits, Change::Discard { reason: Some("deleted".into()) }).await);
    assert!(revise(store, at(2), dead, DISCARD).await);
    assert!(!revise(store, at(3), dead, DISCARD).await);
    assert!(!revise(store, at(3), delivered, DISCARD).await);
    for (delivery, error) in [(waits, "deleted"), (dead, "HTTP 500")] {
        let it = row(store, delivery).await;
        assert_eq!((it.status, it.due_at, it.finished_at), (Status::Discarded, None, Some(at(2))));
        assert_eq!(it.last_error.unwrap(), error);
    }
    assert!(tallies(store).await.is_empty());
}

async fn targets_that_changed_status_are_passed_over_and_not_audited(store: &dyn Store) {
    let [seq] = accept(store, at(0), [event("a", &[A, B])]).await;
    settle(store, at(1), id(seq, A), DEAD).await;
    settle(store, at(1), id(seq, B), Next::Delivered).await;
    let targets = [A, B, C].map(|endpoint| target(id(seq, endpoint), Status::Dead)).into();
    let revision = Revision { now: at(2), targets, change: REPLAY, audit: Some(entry("replay")) };
    assert_eq!(store.revise(revision.clone()).await.unwrap(), [id(seq, A)]);
    assert_eq!(store.revise(revision).await.unwrap(), []);
    assert_eq!(store.audit_log(None, 10).await.unwrap().len(), 1);
}

on_every_store!(
    a_replay_gives_a_fresh_budget_and_keeps_the_history,
    a_delivery_in_any_state_can_be_replayed,
    a_correction_is_for_one_delivery_and_keeps_the_original,
    what_was_ever_delivered_cannot_be_corrected,
    only_pending_and_dead_deliveries_are_discarded,
    targets_that_changed_status_are_passed_over_and_not_audited,
);
