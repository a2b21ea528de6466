use crate::support::*;

async fn retention_takes_only_what_finished_before_the_cutoff(store: &dyn Store) {
    let names = ["delivered", "discarded", "pending", "dead", "recent"];
    let seqs = accept(store, at(0), names.map(|name| event(name, &[A, B]))).await;
    accept(store, at(0), [event("unrouted", &[])]).await;
    accept(store, at(10), [event("young", &[])]).await;
    for seq in seqs {
        settle(store, at(1), id(seq, B), Next::Delivered).await;
    }
    let [delivered, discarded, _, dead, recent] = seqs.map(|seq| id(seq, A));
    settle(store, at(9), delivered, Next::Delivered).await;
    assert!(revise(store, at(1), discarded, DISCARD).await);
    settle(store, at(1), dead, DEAD).await;
    settle(store, at(10), recent, Next::Delivered).await;
    assert_eq!(prune(store, at(10)).await, 3);
    assert_eq!(event_ids(store, any_event()).await, ["young", "recent", "dead", "pending"]);
    assert_eq!(store.delivery(delivered).await.unwrap(), None);
    assert_eq!(delivery_ids(store, any_delivery()).await.len(), 6);
    assert_eq!(detail(store, dead).await.attempts.len(), 1);
}

async fn retention_goes_in_steps_past_what_it_keeps(store: &dyn Store) {
    let events = [event("kept", &[A]), event("a", &[]), event("b", &[])];
    let [_, a, _] = accept(store, at(0), events).await;
    let first = store.prune(at(5), EventSeq(0), 2).await.unwrap();
    assert_eq!(first, Pruned { deleted: 1, resume_after: Some(a) });
    assert_eq!(store.prune(at(5), a, 2).await.unwrap(), Pruned { deleted: 1, resume_after: None });
}

async fn a_pruned_id_is_free_again_but_its_seq_is_not(store: &dyn Store) {
    let [old] = accept(store, at(0), [event("a", &[])]).await;
    assert_eq!(prune(store, at(1)).await, 1);
    assert_eq!(store.event("", "a").await.unwrap(), None);
    let [new] = accept(store, at(0), [NewEvent { fingerprint: [1; 16], ..event("a", &[]) }]).await;
    assert!(new > old);
}

async fn erasing_a_payload_leaves_the_id_and_the_log(store: &dyn Store) {
    let [seq, other] = accept(store, at(0), [event("a", &[A, B, C]), event("b", &[A])]).await;
    assert!(revise(store, at(1), id(seq, B), Change::Replay { body: Some("fix".into()) }).await);
    settle(store, at(1), id(seq, B), DEAD).await;
    settle(store, at(1), id(seq, C), Next::Delivered).await;
    let mut discarded = store.erase_payload(seq, at(2)).await.unwrap();
    discarded.sort();
    assert_eq!(discarded, [id(seq, A), id(seq, B)]);

    let erased = store.event("", "a").await.unwrap().unwrap();
    assert_eq!((erased.erased, erased.body), (true, None));
    for (endpoint, status) in [(B, Status::Discarded), (C, Status::Delivered)] {
        let it = detail(store, id(seq, endpoint)).await;
        assert_eq!((it.row.status, it.row.erased), (status, true));
        assert_eq!((it.body, it.corrected_body, it.attempts), (None, None, vec![attempt("")]));
    }
    assert_eq!(accept(store, at(3), [event("a", &[A])]).await, [seq]);
    assert_eq!(work(store, id(other, A)).await.body, body_of("b"));
    assert_eq!(tallies(store).await, [(A, None, 1)]);
}

async fn an_erased_payload_is_never_sent_or_quoted_again(store: &dyn Store) {
    let delivery = pending(store, "a").await;
    store.erase_payload(delivery.event, at(1)).await.unwrap();
    assert!(!record(store, at(2), outcome(delivery, retry(3))).await);
    assert_eq!(detail(store, delivery).await.attempts, [attempt("")]);
    assert!(!revise(store, at(2), delivery, REPLAY).await);
    assert_eq!(store.add_deliveries(vec![(delivery.event, to(B))], at(2)).await.unwrap(), 0);
}

async fn erasing_a_partner_takes_all_of_theirs_and_nothing_else(store: &dyn Store) {
    let theirs = ["a", "b", "c"].map(|name| of_partner("acme", event(name, &[B])));
    let [a, b, _] = accept(store, at(0), theirs).await;
    let ours = pending(store, "a").await;
    settle(store, at(1), id(a, B), DEAD).await;
    settle(store, at(1), id(b, B), Next::Delivered).await;
    for expected in [2, 1, 0] {
        assert_eq!(store.erase_partner("acme", 2).await.unwrap(), expected);
    }
    assert_eq!(event_ids(store, any_event()).await, ["a"]);
    assert_eq!(delivery_ids(store, any_delivery()).await, [ours]);
    assert_eq!(tallies(store).await, [(A, None, 1)]);
    assert_eq!(store.due_endpoints(&[B.shard()]).await.unwrap(), []);
}

on_every_store!(
    retention_takes_only_what_finished_before_the_cutoff,
    retention_goes_in_steps_past_what_it_keeps,
    a_pruned_id_is_free_again_but_its_seq_is_not,
    erasing_a_payload_leaves_the_id_and_the_log,
    an_erased_payload_is_never_sent_or_quoted_again,
    erasing_a_partner_takes_all_of_theirs_and_nothing_else,
);
