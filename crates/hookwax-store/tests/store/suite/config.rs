use crate::support::*;

fn document(kind: &str, id: &str, json: Option<&str>) -> Document {
    Document { kind: kind.into(), id: id.into(), json: json.map(String::from) }
}

async fn put(store: &dyn Store, expected_version: u64, document: &Document) {
    let documents = vec![document.clone()];
    let update = ConfigUpdate { expected_version, documents, ..ConfigUpdate::default() };
    assert_eq!(store.put_config(update).await.unwrap(), expected_version + 1);
}

async fn since(store: &dyn Store, version: u64) -> (u64, Vec<Document>) {
    let changes = store.config_since(version).await.unwrap();
    (changes.version, changes.documents)
}

async fn changes_come_oldest_first_and_exactly_as_written(store: &dyn Store) {
    assert_eq!(since(store, 0).await, (0, vec![]));
    let endpoint = document("endpoint", "1", Some(r#"{"b": 1e0, "a":"\u0000é"}"#));
    let key = document("key", "1", Some("{}"));
    put(store, 0, &document("endpoint", "1", Some("{}"))).await;
    put(store, 1, &key).await;
    put(store, 2, &endpoint).await;
    assert_eq!(since(store, 0).await, (3, vec![key, endpoint.clone()]));
    assert_eq!(since(store, 2).await, (3, vec![endpoint]));
    assert_eq!(since(store, 3).await, (3, vec![]));
}

async fn a_deletion_is_told_only_to_those_who_may_have_the_document(store: &dyn Store) {
    put(store, 0, &document("key", "1", Some("{}"))).await;
    put(store, 1, &document("key", "1", None)).await;
    assert_eq!(since(store, 1).await, (2, vec![document("key", "1", None)]));
    assert_eq!(since(store, 0).await, (2, vec![]));
}

async fn of_two_updates_from_one_version_only_one_writes(store: &dyn Store) {
    let update = |name: &str| ConfigUpdate {
        expected_version: 0,
        documents: vec![document("key", name, Some("{}"))],
        audit: vec![entry(name)],
        alerts: vec![note(AlertKind::EndpointDisabled, Some(A), name)],
    };
    let winner = match tokio::join!(store.put_config(update("x")), store.put_config(update("y"))) {
        (Ok(1), Err(Error::Stale)) => update("x"),
        (Err(Error::Stale), Ok(1)) => update("y"),
        other => panic!("{other:?}"),
    };
    assert_eq!(since(store, 0).await, (1, winner.documents));
    let log = store.audit_log(None, 10).await.unwrap();
    assert_eq!(Vec::from_iter(log.into_iter().map(|(_, entry)| entry)), winner.audit);
    let alert = &alerts(store).await[0];
    assert_eq!((&alert.note, alert.count), (&winner.alerts[0], 1));
}

async fn the_audit_log_is_paged_newest_first_and_never_pruned(store: &dyn Store) {
    for action in ["a", "b", "c"] {
        store.audit(entry(action)).await.unwrap();
    }
    store.prune_summaries(at(100)).await.unwrap();
    let first = store.audit_log(None, 2).await.unwrap();
    let second = store.audit_log(Some(first[1].0), 2).await.unwrap();
    let entries = first.into_iter().chain(second).map(|(_, entry)| entry);
    assert_eq!(Vec::from_iter(entries), ["c", "b", "a"].map(entry));
}

on_every_store!(
    changes_come_oldest_first_and_exactly_as_written,
    a_deletion_is_told_only_to_those_who_may_have_the_document,
    of_two_updates_from_one_version_only_one_writes,
    the_audit_log_is_paged_newest_first_and_never_pruned,
);
