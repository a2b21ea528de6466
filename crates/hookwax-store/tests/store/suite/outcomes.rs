use crate::support::*;

async fn a_delivered_outcome_finishes_the_delivery_and_logs_its_attempts(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    let full = Attempt {
        started_at: at(1),
        duration_ms: 12,
        url: "https://example.com/hook?x=1".into(),
        request_headers: "X-Nonce: 00\nAuthorization: ***\n".into(),
        status_code: Some(401),
        error: Some("HTTP 401 – nein".into()),
        response: Bytes::from_static(b"\0\xff not text"),
        correlation_id: Some("req-1".into()),
        probe: true,
        already_had_it: true,
    };
    let attempts = vec![full, Attempt::default()];
    let delivered = Outcome { attempts: attempts.clone(), ..outcome(delivery, Next::Delivered) };
    assert!(record(store, at(2), delivered).await);
    let row = DeliveryRow {
        id: delivery,
        partner: String::new(),
        event_id: "a".into(),
        event_type: "invoice.paid".into(),
        ordering_key: None,
        accepted_at: at(0),
        status: Status::Delivered,
        attempt_count: 1,
        cause: None,
        last_error: None,
        due_at: None,
        finished_at: Some(at(2)),
        holds_line: false,
        ever_delivered: true,
        corrected: false,
        erased: false,
    };
    let expected = DeliveryDetail { row, body: Some(body_of("a")), corrected_body: None, attempts };
    assert_eq!(detail(store, delivery).await, expected);
    assert!(sendable(store).await.is_empty() && tallies(store).await.is_empty());
}

async fn a_retry_moves_the_due_time_and_success_clears_the_failure(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    settle(store, at(1), delivery, retry(9)).await;
    let it = row(store, delivery).await;
    assert_eq!((it.status, it.due_at, it.finished_at), (Status::Pending, Some(at(9)), None));
    assert_eq!((it.cause, it.last_error), (Some(Cause::ServerError), Some("HTTP 500".into())));
    let it = work(store, delivery).await;
    assert_eq!((it.step, it.budget_used, it.attempt_count, it.fault), (1, 1, 1, None));
    settle(store, at(9), delivery, Next::Delivered).await;
    let it = row(store, delivery).await;
    assert_eq!((it.cause, it.last_error, it.attempt_count), (None, None, 2));
}

async fn a_dead_letter_is_tallied_by_cause_and_alerts(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    let alert = note(AlertKind::DeliveryDead, Some(A), "dlv_1");
    let dead = Outcome { alerts: vec![alert.clone()], ..outcome(delivery, DEAD) };
    assert!(record(store, at(1), dead).await);
    let it = row(store, delivery).await;
    assert_eq!((it.status, it.due_at, it.finished_at), (Status::Dead, None, Some(at(1))));
    assert_eq!(tallies(store).await, [(A, Some(Cause::ServerError), 1)]);
    assert_eq!(alerts(store).await[0].note, alert);
}

async fn a_probe_is_logged_uses_no_budget_and_its_mark_stays(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    let probe = Outcome { counts: false, trips: true, ..outcome(delivery, retry(2)) };
    assert!(record(store, at(1), probe).await);
    let it = work(store, delivery).await;
    assert_eq!((it.step, it.budget_used, it.attempt_count, it.tripped), (1, 0, 0, true));
    settle(store, at(2), delivery, Next::Delivered).await;
    assert!(revise(store, at(3), delivery, REPLAY).await);
    assert!(work(store, delivery).await.tripped);
    assert_eq!(detail(store, delivery).await.attempts.len(), 2);
}

async fn a_repeated_outcome_writes_nothing(store: &dyn Store) {
    for (name, next) in [("a", retry(5)), ("b", DEAD), ("c", Next::Delivered)] {
        let delivery = pending(store, name).await;
        let notes = vec![note(AlertKind::DeliveryDead, Some(A), name)];
        let outcome = Outcome { alerts: notes, ..outcome(delivery, next) };
        assert!(record(store, at(1), outcome.clone()).await);
        let before = (detail(store, delivery).await, tallies(store).await, alerts(store).await);
        assert!(!record(store, at(2), outcome).await);
        let after = (detail(store, delivery).await, tallies(store).await, alerts(store).await);
        assert_eq!(after, before);
    }
}

async fn a_late_outcome_is_logged_and_loses(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    assert!(revise(store, at(1), delivery, REPLAY).await);
    let notes = vec![note(AlertKind::DeliveryDead, Some(A), "a")];
    let late = Outcome { alerts: notes, trips: true, ..outcome(delivery, DEAD) };
    assert!(!record(store, at(2), late).await);
    let it = work(store, delivery).await;
    assert_eq!((it.step, it.budget_used, it.attempt_count, it.tripped), (0, 0, 1, false));
    let it = detail(store, delivery).await;
    assert_eq!((it.attempts.len(), it.row.cause), (1, None));
    assert!(alerts(store).await.is_empty());
}

async fn a_late_success_leaves_a_discarded_delivery_so_but_marks_it(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    assert!(revise(store, at(1), delivery, DISCARD).await);
    assert!(!record(store, at(2), outcome(delivery, Next::Delivered)).await);
    let it = row(store, delivery).await;
    assert_eq!((it.status, it.ever_delivered, it.attempt_count), (Status::Discarded, true, 1));
    assert_eq!(it.finished_at, Some(at(1)));
}

async fn an_outcome_needs_the_next_step_of_a_pending_delivery(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    assert!(!record(store, at(1), Outcome { step: 2, ..outcome(delivery, DEAD) }).await);
    settle(store, at(2), delivery, Next::Delivered).await;
    assert!(!record(store, at(3), Outcome { step: 2, ..outcome(delivery, retry(4)) }).await);
    assert_eq!(row(store, delivery).await.status, Status::Delivered);
}

async fn each_outcome_of_a_commit_is_judged_alone(store: &dyn Store) {
    let [seq] = accept(store, at(0), [event("a", &[A, B])]).await;
    let outcomes = [B, C, A].map(|endpoint| outcome(id(seq, endpoint), Next::Delivered)).into();
    let committed = store.commit(&Commit { now: at(1), outcomes, ..Commit::default() }).await;
    assert_eq!(committed.unwrap().applied, [true, false, true]);
    assert_eq!(store.delivery(id(seq, C)).await.unwrap(), None);
}

async fn only_the_latest_attempts_are_shown(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    let mut all = Vec::new();
    for step in 1..=2 {
        let attempts = Vec::from_iter((0..600).map(|n| attempt(&format!("{step}.{n}"))));
        all.extend(attempts.clone());
        record(store, at(1), Outcome { step, attempts, ..outcome(delivery, retry(2)) }).await;
    }
    assert!(detail(store, delivery).await.attempts == all[all.len() - MAX_ATTEMPTS_SHOWN..]);
}

on_every_store!(
    a_delivered_outcome_finishes_the_delivery_and_logs_its_attempts,
    a_retry_moves_the_due_time_and_success_clears_the_failure,
    a_dead_letter_is_tallied_by_cause_and_alerts,
    a_probe_is_logged_uses_no_budget_and_its_mark_stays,
    a_repeated_outcome_writes_nothing,
    a_late_outcome_is_logged_and_loses,
    a_late_success_leaves_a_discarded_delivery_so_but_marks_it,
    an_outcome_needs_the_next_step_of_a_pending_delivery,
    each_outcome_of_a_commit_is_judged_alone,
    only_the_latest_attempts_are_shown,
);
