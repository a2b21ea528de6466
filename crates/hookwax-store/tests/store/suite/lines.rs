use crate::support::*;

const HOLDS: Next = Next::Dead { holds_line: true };

async fn line(store: &dyn Store) -> [DeliveryId; 3] {
    accept(store, at(0), ["a", "b", "c"].map(|id| in_line(id, "k"))).await.map(|seq| id(seq, A))
}

async fn only_the_head_of_each_line_is_due(store: &dyn Store) {
    let [_, b, _] = line(store).await;
    let mut elsewhere = in_line("elsewhere", "k");
    elsewhere.deliveries[0].endpoint = B;
    let more = [in_line("d", "k"), in_line("e", ""), in_line("f", ""), event("g", &[A]), elsewhere];
    accept(store, at(1), more).await;
    assert_eq!(sendable(store).await, ["a", "e", "g"]);
    assert_eq!(page(store, due_query(B, at(1))).await.0, ["elsewhere"]);
    let waiting = row(store, b).await;
    assert_eq!((waiting.status, waiting.due_at), (Status::Pending, None));
    assert_eq!(tallies(store).await, [(A, None, 7), (B, None, 1)]);
}

async fn the_next_becomes_head_when_the_head_finishes(store: &dyn Store) {
    let [a, b, c] = line(store).await;
    settle(store, at(1), a, retry(2)).await;
    assert_eq!(sendable(store).await, ["a"]);
    settle(store, at(2), a, Next::Delivered).await;
    assert_eq!(sendable(store).await, ["b"]);
    settle(store, at(3), b, DEAD).await;
    assert_eq!(row(store, c).await.due_at, Some(at(3)));
}

async fn one_commit_can_end_a_head_and_lengthen_its_line(store: &dyn Store) {
    let [a] = accept(store, at(0), [in_line("a", "k")]).await;
    let commit = Commit {
        now: at(1),
        batches: vec![vec![in_line("b", "k")], vec![in_line("c", "k")]],
        outcomes: vec![outcome(id(a, A), Next::Delivered)],
        ..Commit::default()
    };
    store.commit(&commit).await.unwrap();
    assert_eq!(sendable(store).await, ["b"]);
}

async fn a_dead_head_holds_its_line_until_replayed_or_discarded(store: &dyn Store) {
    let [a, b, _] = line(store).await;
    settle(store, at(1), a, HOLDS).await;
    accept(store, at(2), [in_line("d", "k")]).await;
    assert!(row(store, a).await.holds_line && sendable(store).await.is_empty());
    assert_eq!(store.due_endpoints(&[A.shard()]).await.unwrap(), []);
    assert!(revise(store, at(3), a, REPLAY).await);
    assert_eq!(sendable(store).await, ["a"]);
    settle(store, at(4), a, HOLDS).await;
    assert!(revise(store, at(5), a, DISCARD).await);
    assert_eq!(row(store, b).await.due_at, Some(at(5)));
    assert!(!row(store, a).await.holds_line);
}

async fn revising_one_that_waits_does_not_let_it_past(store: &dyn Store) {
    let [a, b, c] = line(store).await;
    assert!(revise(store, at(1), c, REPLAY).await);
    assert!(revise(store, at(1), b, DISCARD).await);
    assert_eq!(sendable(store).await, ["a"]);
    settle(store, at(2), a, Next::Delivered).await;
    assert_eq!(sendable(store).await, ["c"]);
}

async fn a_replay_waits_for_the_head_and_then_goes_by_event(store: &dyn Store) {
    let [a, b, _] = line(store).await;
    settle(store, at(1), a, DEAD).await;
    let targets = vec![Target { line: Some("k".into()), ..target(a, Status::Dead) }];
    store.revise(Revision { now: at(2), targets, change: REPLAY, audit: None }).await.unwrap();
    assert_eq!(sendable(store).await, ["b"]);
    settle(store, at(3), b, Next::Delivered).await;
    assert_eq!(sendable(store).await, ["a"]);
}

async fn deliveries_added_to_a_line_go_by_event(store: &dyn Store) {
    let [a, b] = accept(store, at(0), [event("a", &[]), event("b", &[])]).await;
    let new = [b, a].map(|seq| (seq, NewDelivery { line: Some("k".into()), ..to(A) }));
    store.add_deliveries(new.into(), at(1)).await.unwrap();
    assert_eq!(sendable(store).await, ["a"]);
}

async fn erasing_the_head_frees_its_line(store: &dyn Store) {
    let events = [of_partner("gone", in_line("a", "k")), in_line("b", "k"), in_line("c", "k")];
    let [_, b, _] = accept(store, at(0), events).await;
    store.erase_partner("gone", 10).await.unwrap();
    assert_eq!(page(store, due_query(A, Time(i64::MAX / 2))).await.0, ["b"]);
    store.erase_payload(b, at(1)).await.unwrap();
    assert_eq!(sendable(store).await, ["c"]);
}

async fn dissolving_makes_all_that_waited_due(store: &dyn Store) {
    let [a, b, c] = line(store).await;
    settle(store, at(1), a, HOLDS).await;
    for expected in [2, 1, 0] {
        assert_eq!(store.dissolve_lines(A, at(5), 2).await.unwrap(), expected);
    }
    assert_eq!(page(store, due_query(A, at(5))).await.0, ["b", "c"]);
    assert!(!work(store, b).await.in_line && !work(store, c).await.in_line);
    let dead = row(store, a).await;
    assert_eq!((dead.status, dead.holds_line), (Status::Dead, false));
}

on_every_store!(
    only_the_head_of_each_line_is_due,
    the_next_becomes_head_when_the_head_finishes,
    one_commit_can_end_a_head_and_lengthen_its_line,
    a_dead_head_holds_its_line_until_replayed_or_discarded,
    revising_one_that_waits_does_not_let_it_past,
    a_replay_waits_for_the_head_and_then_goes_by_event,
    deliveries_added_to_a_line_go_by_event,
    erasing_the_head_frees_its_line,
    dissolving_makes_all_that_waited_due,
);
