use super::*;

const NEW: &str = "the new secret";

async fn rotate(server: &Server, endpoint: &str, overlap: Option<u32>) {
    let rotation = json!({"secret": NEW, "overlap_seconds": overlap});
    let rotated = server.post(&format!("{endpoint}/rotate-secret"), rotation).await.expect(200);
    assert_eq!(rotated["secret"], NEW);
}

async fn a_receiver_with_one_secret_switches_when_it_likes_and_loses_nothing(backend: Backend) {
    let (server, receiver, endpoint) =
        connected(backend, json!({"retry": {"max_attempts": 1}})).await;
    act(&server, &endpoint, "pause").await;
    publish_many(&server, "waiting", 20, json!({})).await;
    rotate(&server, &endpoint, None).await;
    act(&server, &endpoint, "resume").await;
    deliveries(&server, "status=delivered", 20).await;
    assert!(receiver.requests()[0].is_signed(NEW, "/hook"), "the new one is tried first");
    assert!(receiver.requests().len() < 40, "the one that works is kept");
    assert_eq!(server.get(&endpoint).await.ok()["rotation"]["new_secret_accepted"], false);

    publish_many(&server, "during", 100, json!({})).await;
    receiver.set_secret(Some(NEW));
    publish_many(&server, "after", 20, json!({})).await;
    let delivered = deliveries(&server, "status=delivered", 140).await;
    assert!(delivered.iter().all(|delivery| delivery["attempt_count"] == 1));
    until(&server, &endpoint, |it| it["rotation"]["new_secret_accepted"] == true).await;
}

async fn a_leaked_secret_is_dropped_at_once_and_deliveries_wait_for_the_new(backend: Backend) {
    let (server, receiver, endpoint) = connected(backend, json!({"breaker": false})).await;
    rotate(&server, &endpoint, Some(0)).await;
    publish_many(&server, "e", 30, json!({})).await;
    until(&server, &endpoint, |it| !it["failing_since"].is_null()).await;
    receiver.set_secret(Some(NEW));
    deliveries(&server, "status=delivered", 30).await;
    assert!(receiver.requests().iter().all(|request| request.is_signed(NEW, "/hook")));
    until(&server, &endpoint, |it| it["rotation"].is_null()).await;
}

on_both!(
    a_receiver_with_one_secret_switches_when_it_likes_and_loses_nothing,
    a_leaked_secret_is_dropped_at_once_and_deliveries_wait_for_the_new,
);

#[tokio::test]
async fn the_old_secret_signs_nothing_after_the_overlap() {
    let (server, receiver, endpoint) = connected(Backend::Sqlite, json!({})).await;
    rotate(&server, &endpoint, Some(1)).await;
    until(&server, &endpoint, |it| it["rotation"]["overlap_ends_at"].is_null()).await;
    server.publish("e").await;
    assert!(receiver.wait_for(2).await.iter().all(|request| request.is_signed(NEW, "/hook")));
    server.delivery("e", "pending").await;
}

#[tokio::test]
async fn rotating_twice_keeps_the_secret_that_the_receiver_still_has() {
    let (server, _receiver, endpoint) = connected(Backend::Sqlite, json!({})).await;
    act(&server, &endpoint, "rotate-secret").await;
    act(&server, &endpoint, "rotate-secret").await;
    server.publish("e").await;
    server.delivery("e", "delivered").await;
}
