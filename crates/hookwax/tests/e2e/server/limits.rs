//! Each stated limit: at it, just past it, and ten times past it.

use super::sockets::Wire;
use super::*;

const MIB: usize = 1 << 20;

fn event_of(id: &str, size: usize) -> String {
    let with = |data: &str| format!(r#"{{"event_id":"{id}","event_type":"t","data":"{data}"}}"#);
    with(&"x".repeat(size - with("").len()))
}

async fn start_publishing(server: &Server, headers: &str) -> Wire {
    let mut wire = Wire::to(&server.url()).await;
    let key = server.key();
    wire.write(format!(
        "POST /v1/events HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {key}\r\n{headers}\r\n\r\n"
    ))
    .await;
    wire
}

async fn an_event_may_have_one_mebibyte(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({})).await;
    for size in [MIB + 1, 10 * MIB] {
        server.post("/v1/events", event_of("e", size)).await.refused(413, "--max-event-size");
    }
    let batch = format!("[{},{}]", event_of("small", 100), event_of("e", MIB + 1));
    server.post("/v1/events", batch).await.refused(413, "[1]");
    server.post("/v1/events", event_of("e", MIB)).await.expect(202);
    server.delivery("e", "delivered").await;
    assert_eq!(arrivals(&receiver), ["e"]);
    assert!(receiver.requests()[0].body.len() > MIB);
}

async fn a_batch_may_have_a_thousand_events(backend: Backend) {
    let server = Server::start(backend).await;
    for count in [1001, 10_000] {
        let batch = Value::from_iter((0..count).map(|n| event(&n.to_string(), json!({}))));
        server.post("/v1/events", batch).await.refused(413, "1000 events");
    }
    publish_many(&server, "e", 1000, json!({})).await;
    assert_eq!(server.list("/v1/events").await.len(), 1000);
}

on_both!(an_event_may_have_one_mebibyte, a_batch_may_have_a_thousand_events);

#[tokio::test]
async fn a_request_may_have_sixteen_mebibytes_and_so_may_an_event_if_allowed() {
    let server = Server::start_with(Backend::Sqlite, &["--max-event-size=16MiB"]).await;
    let receiver = Receiver::start().await;
    server.add_endpoint(&receiver, json!({"timeout_ms": 120_000})).await;
    for size in [16 * MIB + 1, 160 * MIB] {
        let headers = format!("Content-Length: {size}\r\nExpect: 100-continue");
        let answer = start_publishing(&server, &headers).await.message().await;
        assert!(answer.starts_with("HTTP/1.1 413"), "{answer}");
    }
    let mut chunked = start_publishing(&server, "Transfer-Encoding: chunked").await;
    chunked.write(format!("{:x}\r\n{}", 160 * MIB, " ".repeat(16 * MIB + 1))).await;
    assert!(chunked.message().await.starts_with("HTTP/1.1 413"));

    server.post("/v1/events", event_of("e", 16 * MIB)).await.expect(202);
    assert!(receiver.wait_for(1).await[0].verified);
}

#[tokio::test]
async fn json_may_nest_128_levels_even_through_a_filter_and_a_schema() {
    let (server, _receiver, _) = connected(Backend::Sqlite, json!({"filter": "data != 1"})).await;
    let schema = json!({"schema": {"type": "array", "items": {"$ref": "#"}}});
    server.send("PUT", "/v1/event-types/t", schema).await.expect(200);
    let nested = |levels: usize| {
        let data = "[".repeat(levels - 1) + &"]".repeat(levels - 1);
        format!(r#"{{"event_id":"e","event_type":"t","data":{data}}}"#)
    };
    for levels in [129, 1280, 400_000] {
        server.post("/v1/events", nested(levels)).await.refused(400, "128 levels");
        server.post("/v1/events", format!("[{}]", nested(levels))).await.refused(400, "128 levels");
    }
    server.post("/v1/events", nested(128)).await.expect(202);
    server.delivery("e", "delivered").await;
}

#[tokio::test]
async fn bytes_that_wait_for_the_disk_are_bounded_and_small_events_still_pass() {
    let server = Server::start(Backend::Sqlite).await;
    let headers = format!("Content-Length: {}\r\nExpect: 100-continue", 16 * MIB);
    let mut uploads = Vec::new();
    let refusal = loop {
        let mut upload = start_publishing(&server, &headers).await;
        let answer = upload.message().await;
        if !answer.starts_with("HTTP/1.1 100") {
            break answer.to_lowercase();
        }
        uploads.push(upload);
        assert!(uploads.len() < 10, "every upload is let in");
    };
    assert!(refusal.starts_with("http/1.1 503") && refusal.contains("retry-after: "), "{refusal}");
    server.publish("small").await;
    drop(uploads);
    eventually("room", async || server.post("/v1/events", event_of("e", MIB)).await.status == 202)
        .await;
}

#[tokio::test]
async fn other_calls_refuse_a_large_body_and_an_unfinished_one_stores_nothing() {
    let server = Server::start(Backend::Sqlite).await;
    let name = json!({"name": "x".repeat(2 * MIB)});
    server.post("/v1/endpoints", name).await.refused(413, "at most");
    let mut cut_off = start_publishing(&server, "Content-Length: 200").await;
    cut_off.write(event_of("cut-off", 100)).await;
    drop(cut_off);
    server.publish("whole").await;
    assert_eq!(column(&server.list("/v1/events").await, "event_id"), json!(["whole"]));
}
