use crate::support::*;

fn with_other_data(event: NewEvent) -> NewEvent {
    NewEvent { fingerprint: [9; 16], ..event }
}

async fn an_event_is_kept_byte_for_byte(store: &dyn Store) {
    let body: Bytes = (0..=255).cycle().take(1 << 20).collect();
    let (partner, event_id) = ("Müller 'x'", "INV-1:\"paid\"\\%_");
    let new = NewEvent {
        body: body.clone(),
        ordering_key: Some("注文".into()),
        ..of_partner(partner, event(event_id, &[A, B]))
    };
    let [seq] = accept(store, at(3), [new]).await;
    let expected = EventRow {
        seq,
        partner: partner.into(),
        event_id: event_id.into(),
        event_type: "invoice.paid".into(),
        ordering_key: Some("注文".into()),
        accepted_at: at(3),
        delivery_count: 2,
        erased: false,
        body: Some(body),
    };
    assert!(store.event(partner, event_id).await.unwrap() == Some(expected));
    assert_eq!(store.event("", event_id).await.unwrap(), None);
}

async fn seqs_rise_even_when_the_clock_goes_back(store: &dyn Store) {
    let batches = vec![vec![event("a", &[A]), event("b", &[])], vec![event("c", &[A])]];
    let results = submit(store, at(60), batches).await;
    let mut seqs: Vec<_> = results.iter().flat_map(stored).map(|it| it.seq).collect();
    seqs.extend(accept(store, at(0), [event("d", &[A])]).await);
    assert!(seqs[0].0 > 0 && seqs.is_sorted_by(|a, b| a < b), "{seqs:?}");
    assert_eq!(seqs.len(), 4);
}

async fn a_duplicate_answers_with_the_original_and_adds_nothing(store: &dyn Store) {
    let [seq] = accept(store, at(0), [event("a", &[A, B])]).await;
    let results = submit(store, at(1), vec![vec![event("a", &[C])]]).await;
    assert_eq!(stored(&results[0]), [Stored { seq, duplicate: true, deliveries: 2 }]);
    assert_eq!(tallies(store).await, [(A, None, 1), (B, None, 1)]);
}

async fn duplicates_are_found_within_a_batch_and_a_commit(store: &dyn Store) {
    let batches = vec![vec![event("a", &[A]), event("a", &[A, B])], vec![event("a", &[])]];
    let results = submit(store, at(0), batches).await;
    let all: Vec<_> = results.iter().flat_map(stored).copied().collect();
    let original = Stored { seq: all[0].seq, duplicate: false, deliveries: 1 };
    let repeat = Stored { duplicate: true, ..original };
    assert_eq!(all, [original, repeat, repeat]);
    assert_eq!(event_ids(store, any_event()).await, ["a"]);
}

async fn a_conflict_refuses_its_whole_batch_and_no_other(store: &dyn Store) {
    accept(store, at(0), [event("old", &[])]).await;
    let bad = vec![
        event("x", &[A]),
        with_other_data(event("old", &[A])),
        event("old", &[A]),
        with_other_data(event("x", &[A])),
    ];
    let batches = vec![
        vec![event("first", &[B])],
        bad,
        vec![with_other_data(event("first", &[A]))],
        vec![with_other_data(event("x", &[B]))],
    ];
    let results = submit(store, at(1), batches).await;
    assert_eq!(results[1..3], [BatchResult::Conflict(vec![1, 3]), BatchResult::Conflict(vec![0])]);
    assert!(!stored(&results[3])[0].duplicate, "a refused batch takes no id");
    assert_eq!(event_ids(store, any_event()).await, ["x", "first", "old"]);
    assert_eq!(tallies(store).await, [(B, None, 2)]);
}

async fn ids_are_unique_within_a_partner_and_case_counts(store: &dyn Store) {
    let events = [("", "a"), ("acme", "a"), ("acme", "A"), ("acm", "ea")];
    let events = events.map(|(partner, id)| of_partner(partner, event(id, &[])));
    let seqs = accept(store, at(0), events).await;
    assert!(seqs.is_sorted_by(|a, b| a < b), "{seqs:?}");
    assert_eq!(store.event("acme", "a").await.unwrap().unwrap().seq, seqs[1]);
}

async fn events_routed_with_an_old_configuration_write_nothing(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    store.put_config(ConfigUpdate::default()).await.unwrap();
    let mut commit = Commit {
        now: at(1),
        batches: vec![vec![event("b", &[A])]],
        outcomes: vec![outcome(delivery, Next::Delivered)],
        ..Commit::default()
    };
    assert!(matches!(store.commit(&commit).await, Err(Error::Stale)));
    assert_eq!(sendable(store).await, ["a"]);
    commit.config_version = 1;
    assert_eq!(store.commit(&commit).await.unwrap().applied, [true]);
    assert_eq!(sendable(store).await, ["b"]);
}

async fn outcomes_alone_need_no_current_configuration(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    store.put_config(ConfigUpdate::default()).await.unwrap();
    assert!(record(store, at(1), outcome(delivery, Next::Delivered)).await);
}

async fn an_events_alert_counts_only_if_it_is_stored_as_new(store: &dyn Store) {
    let unrouted =
        |id| NewEvent { alert: Some(note(AlertKind::EventUnrouted, None, id)), ..event(id, &[]) };
    let refused = vec![unrouted("b"), with_other_data(unrouted("a"))];
    submit(store, at(0), vec![vec![unrouted("a")], vec![unrouted("a")], refused]).await;
    let alert = &alerts(store).await[0];
    assert_eq!((&alert.note, alert.count), (&note(AlertKind::EventUnrouted, None, "a"), 1));
}

async fn added_deliveries_pass_over_those_that_exist_and_events_that_are_gone(store: &dyn Store) {
    let [a, b] = accept(store, at(0), [event("a", &[A]), event("b", &[])]).await;
    settle(store, at(1), id(a, A), Next::Delivered).await;
    let new = vec![(a, to(A)), (a, to(B)), (b, to(B)), (EventSeq(b.0 + 1), to(B))];
    assert_eq!(store.add_deliveries(new, at(5)).await.unwrap(), 2);
    assert_eq!(row(store, id(a, A)).await.status, Status::Delivered);
    assert_eq!(row(store, id(b, B)).await.due_at, Some(at(5)));
    assert_eq!(store.event("", "a").await.unwrap().unwrap().delivery_count, 2);
    assert!(event_ids(store, EventQuery { unrouted: true, ..any_event() }).await.is_empty());
    assert_eq!(tallies(store).await, [(B, None, 2)]);
}

on_every_store!(
    an_event_is_kept_byte_for_byte,
    seqs_rise_even_when_the_clock_goes_back,
    a_duplicate_answers_with_the_original_and_adds_nothing,
    duplicates_are_found_within_a_batch_and_a_commit,
    a_conflict_refuses_its_whole_batch_and_no_other,
    ids_are_unique_within_a_partner_and_case_counts,
    events_routed_with_an_old_configuration_write_nothing,
    outcomes_alone_need_no_current_configuration,
    an_events_alert_counts_only_if_it_is_stored_as_new,
    added_deliveries_pass_over_those_that_exist_and_events_that_are_gone,
);
