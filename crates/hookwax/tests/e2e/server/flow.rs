//! Order, rate and concurrency.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::*;

fn key(name: &str) -> Value {
    json!({"ordering_key": name})
}

fn arrivals_of(receiver: &Receiver, prefix: &str) -> Vec<String> {
    arrivals(receiver).into_iter().filter(|id| id.starts_with(prefix)).collect()
}

async fn events_with_one_key_or_none_keep_their_order_through_retries(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({"ordered": true})).await;
    receiver.answer(|request| match request.attempt == 1 && request.event_id.ends_with('3') {
        true => Reply::status(503),
        false => request.accept(),
    });
    for (prefix, fields) in [("a", key("a")), ("b", key("b")), ("none", json!({}))] {
        publish_many(&server, prefix, 15, fields).await;
    }
    deliveries(&server, "status=delivered", 45).await;
    for prefix in ["a", "b", "none"] {
        let expected =
            (0..15).flat_map(|n| vec![format!("{prefix}{n}"); 1 + usize::from(n % 10 == 3)]);
        assert_eq!(arrivals_of(&receiver, prefix), Vec::from_iter(expected));
    }
}

async fn a_dead_letter_holds_its_key_alone_until_it_is_replayed_or_discarded(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({"ordered": true})).await;
    receiver.answer(|request| {
        Reply::status(if request.attempt == 1 && request.event_id.ends_with('0') {
            422
        } else {
            200
        })
    });
    for (action, expected) in [("replay", &[0, 0, 1, 2][..]), ("discard", &[0, 1, 2])] {
        publish_many(&server, action, 3, key("stuck")).await;
        let dead = server.delivery(&format!("{action}0"), "dead").await;
        assert_eq!(dead["holds_key"], true);
        publish_with(&server, &format!("beside-{action}"), key("free")).await;
        server.delivery(&format!("beside-{action}"), "delivered").await;
        assert_eq!(arrivals_of(&receiver, action).len(), 1);

        act(&server, &path_of(&dead), action).await;
        server.delivery(&format!("{action}2"), "delivered").await;
        let expected = expected.iter().map(|n| format!("{action}{n}"));
        assert_eq!(arrivals_of(&receiver, action), Vec::from_iter(expected));
    }
}

async fn a_dead_letter_holds_nothing_with_skip_dead_or_once_order_is_off(backend: Backend) {
    let (server, receiver, endpoint) =
        connected(backend, json!({"ordered": true, "skip_dead": true})).await;
    receiver
        .answer(|request| Reply::status(if request.event_id.ends_with('0') { 422 } else { 200 }));
    publish_many(&server, "skipped", 2, key("a")).await;
    server.delivery("skipped1", "delivered").await;

    change(&server, &endpoint, json!({"skip_dead": false})).await;
    publish_many(&server, "held", 3, key("a")).await;
    server.delivery("held0", "dead").await;
    change(&server, &endpoint, json!({"ordered": false})).await;
    deliveries(&server, "status=delivered", 3).await;
}

async fn a_hanging_endpoint_with_a_long_queue_holds_up_no_other(backend: Backend) {
    let settings = json!({"partner": "stuck", "timeout_ms": 120_000});
    let (server, hanging, _) = connected(backend, settings).await;
    hanging.answer(|_| Reply::hang());
    for batch in 0..10 {
        publish_many(&server, &format!("{batch}-"), 1000, json!({"partner": "stuck"})).await;
    }
    hanging.wait_for(1).await;
    let healthy = Receiver::start().await;
    server.add_endpoint(&healthy, json!({})).await;
    publish_many(&server, "e", 100, json!({})).await;
    healthy.wait_for(100).await;
    assert!(hanging.requests().len() <= 64);
}

on_both!(
    events_with_one_key_or_none_keep_their_order_through_retries,
    a_dead_letter_holds_its_key_alone_until_it_is_replayed_or_discarded,
    a_dead_letter_holds_nothing_with_skip_dead_or_once_order_is_off,
    a_hanging_endpoint_with_a_long_queue_holds_up_no_other,
);

#[tokio::test]
async fn rate_limit_spaces_attempts_evenly_and_counts_retries() {
    let (server, receiver, _) =
        connected(Backend::Sqlite, json!({"rate_limit": 20, "breaker": false})).await;
    receiver.answer(|request| Reply::status(if request.attempt == 1 { 500 } else { 200 }));
    let before = std::time::Instant::now();
    publish_many(&server, "e", 10, json!({})).await;
    // Counted from before the first, since a delay on the way can bunch two arrivals.
    for (request, n) in receiver.wait_for(20).await.iter().zip(0..) {
        assert!(request.at - before >= Duration::from_millis(50) * n, "request {n} came early");
    }
}

#[tokio::test]
async fn max_in_flight_is_reached_and_never_passed() {
    let settings = json!({"max_in_flight": 6, "timeout_ms": 120_000});
    let (server, receiver, _) = connected(Backend::Sqlite, settings).await;
    let answers = Arc::new(Semaphore::new(0));
    let allowed = answers.clone();
    receiver.answer(move |request| {
        let allowed = allowed.clone();
        request.accept().after(async move { allowed.acquire().await.unwrap().forget() })
    });
    publish_many(&server, "e", 60, json!({})).await;
    for answered in [10, 20, 30] {
        answers.add_permits(10);
        deliveries(&server, "status=delivered", answered).await;
        assert_eq!(receiver.wait_for(answered + 6).await.len(), answered + 6);
    }
}
