//! What each answer of a receiver leads to.

use super::*;

/// Answers with the status that the event's id names.
fn as_named(request: &Received) -> Reply {
    Reply::status(request.event_id.parse().unwrap())
}

async fn assert_ends(server: &Server, codes: &[u16], status: &str, attempts: usize) {
    for code in codes {
        server.publish(&code.to_string()).await;
        let delivery = server.delivery(&code.to_string(), status).await;
        assert_eq!(delivery["attempt_count"], attempts, "{delivery}");
        assert_eq!(of_attempts(&delivery, "status_code"), json!(vec![code; attempts]));
        let error = delivery["last_error"].as_str().unwrap_or_default();
        assert_eq!(error.contains(&code.to_string()), status == "dead", "{delivery}");
    }
}

async fn each_status_is_delivered_retried_or_a_dead_letter_at_once(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({"breaker": false})).await;
    receiver.answer(as_named);
    assert_ends(&server, &[200, 201, 202, 204, 299], "delivered", 1).await;
    assert_ends(&server, &[408, 429, 500, 502, 503, 599], "dead", 3).await;
    assert_ends(&server, &[301, 304, 308, 400, 401, 403, 404, 409, 413, 422], "dead", 1).await;
    assert_eq!(receiver.requests().len(), 5 + 6 * 3 + 10);
}

async fn gone_disables_the_endpoint_which_keeps_its_later_events(backend: Backend) {
    let (server, receiver, endpoint) = connected(backend, json!({})).await;
    receiver.answer(as_named);
    assert_ends(&server, &[410], "dead", 1).await;
    let disabled = server.get(&endpoint).await.expect(200);
    assert_eq!(disabled["status"], "disabled");
    assert!(text(&disabled["disabled_reason"]).contains("410"));
    assert_eq!(server.publish("200").await["deliveries"], 1);
    assert_eq!(server.delivery("200", "pending").await["attempt_count"], 0);
    assert_eq!(act(&server, &endpoint, "resume").await["status"], "active");
    server.delivery("200", "delivered").await;
}

async fn an_attempt_keeps_what_is_needed_to_explain_it(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({})).await;
    receiver.answer(|_| {
        let body = format!("no\0pe {}", "x".repeat(5000));
        Reply::status(422).header("X-Correlation-ID", "req-7").body(body)
    });
    server.publish("e").await;
    let dead = server.delivery("e", "dead").await;
    let attempt = &dead["attempts"][0];
    assert_eq!(dead["url"], receiver.url("/hook"));
    assert_eq!(dead["body"], receiver.requests()[0].text());
    assert_eq!(attempt["correlation_id"], "req-7");
    assert_eq!(attempt["error"], dead["last_error"]);
    assert_eq!(attempt["request_headers"]["Idempotency-Key"], "e");
    assert_eq!(attempt["response"], format!("no\0pe {}", "x".repeat(4090)));
    assert!(attempt["duration_ms"].is_u64());
    assert!(text(&dead["created_at"]) <= text(&dead["finished_at"]));
}

async fn retries_wait_as_the_policy_says_or_as_long_as_the_receiver_asks(backend: Backend) {
    let retry = json!({"max_attempts": 6, "base_ms": 40, "cap_ms": 160, "jitter_ms": 0});
    let (server, receiver, _) = connected(backend, json!({"retry": retry})).await;
    let date = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 3).unwrap();
    let header = date.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
    receiver.answer(move |request| match request.attempt {
        4 => Reply::status(503).header("retry-after", "1"),
        5 => Reply::status(429).header("retry-after", &header),
        _ => Reply::status(500),
    });
    server.publish("e").await;
    let dead = server.delivery("e", "dead").await;
    let gaps = gaps(&dead);
    assert!(
        gaps.iter().zip([40, 80, 160, 1000, 160]).all(|(gap, least)| *gap >= least),
        "{gaps:?}"
    );
    assert!(started(&dead["attempts"][5]) >= date);
}

on_both!(
    each_status_is_delivered_retried_or_a_dead_letter_at_once,
    gone_disables_the_endpoint_which_keeps_its_later_events,
    an_attempt_keeps_what_is_needed_to_explain_it,
    retries_wait_as_the_policy_says_or_as_long_as_the_receiver_asks,
);

#[tokio::test]
async fn an_endpoint_can_retry_more_statuses_and_take_409_for_success() {
    let settings = json!({"retry_statuses": [302, 404, 410], "conflict_is_success": true});
    let (server, receiver, endpoint) = connected(Backend::Sqlite, settings).await;
    receiver.answer(as_named);
    assert_ends(&server, &[302, 404, 410], "dead", 3).await;
    assert_ends(&server, &[409], "delivered", 1).await;
    change(&server, &endpoint, json!({"retry": {"max_attempts": 1}})).await;
    assert_ends(&server, &[500], "dead", 1).await;
}

#[tokio::test]
async fn the_body_of_a_2xx_matters_only_with_require_ack() {
    let settings = json!({"retry": {"base_ms": 1, "jitter_ms": 0}});
    let (server, receiver, endpoint) = connected(Backend::Sqlite, settings).await;
    receiver.answer(|request| match request.attempt {
        1 => Reply::status(200).header("content-type", "application/json").body("{broken"),
        2 => Reply::status(204),
        3 => Reply::status(200).body(json!({"event_id": "another"})),
        _ => request.accept(),
    });
    server.publish("plain").await;
    assert_eq!(server.delivery("plain", "delivered").await["attempt_count"], 1);
    change(&server, &endpoint, json!({"require_ack": true})).await;
    server.publish("acked").await;
    let delivery = server.delivery("acked", "delivered").await;
    assert_eq!(delivery["attempt_count"], 4);
    assert!(text(&delivery["attempts"][0]["error"]).contains("event_id"));
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_its_location_is_shown() {
    let (server, receiver, _) = connected(Backend::Sqlite, json!({})).await;
    let elsewhere = unchecked(Received::accept).await;
    let location = elsewhere.url("/login");
    receiver.answer(move |_| Reply::status(302).header("location", &location));
    server.publish("e").await;
    let dead = server.delivery("e", "dead").await;
    assert!(text(&dead["last_error"]).contains(&elsewhere.url("/login")));
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn retry_after_counts_up_to_an_hour_and_on_a_429_holds_the_whole_endpoint() {
    let (server, receiver, _) = connected(Backend::Sqlite, json!({})).await;
    receiver.answer(|request| match (&*request.event_id, request.attempt) {
        ("busy", _) => Reply::status(503).header("retry-after", "86400"),
        ("limited", 1) => Reply::status(429).header("retry-after", "2"),
        _ => request.accept(),
    });
    let tried = async |id: &str| {
        server.publish(id).await;
        let path = path_of(&deliveries(&server, &format!("event_id={id}"), 1).await[0]);
        until(&server, &path, |it| it["attempt_count"] != 0).await
    };
    let busy = tried("busy").await;
    let due: jiff::Timestamp = text(&busy["next_attempt_at"]).parse().unwrap();
    assert!((3600..3700).contains(&due.duration_since(started(&busy["attempts"][0])).as_secs()));
    let limited = started(&tried("limited").await["attempts"][0]);
    let other = started(&tried("other").await["attempts"][0]);
    assert!(other.duration_since(limited).as_secs() >= 2);
}
