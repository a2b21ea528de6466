use futures_util::future::join_all;

use super::*;

async fn data_is_delivered_stored_and_shown_byte_for_byte(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({})).await;
    let samples = [
        r#"{"id":7615917337495251231,"huge":1e999,"exact":0.10}"#,
        r#"{"b":1,"a":2,"b":3}"#,
        "{ \"spaced\" :\r\n\t[ ] }",
        r#""\u0000 \ud800 \u00e9 é \/ </script>""#,
        "null",
    ];
    for (n, data) in samples.into_iter().enumerate() {
        let (id, time) = (format!("e{n}"), "2026-10-29T12:12:45.5+02:00");
        let head = format!(r#""event_id":"{id}","event_type":"t","occurred_at":"{time}""#);
        server.post("/v1/events", format!(r#"{{"data":{data},{head}}}"#)).await.expect(202);
        let body = format!(r#"{{{head},"data":{data}}}"#);
        assert_eq!(server.delivery(&id, "delivered").await["body"], body);
        assert_eq!(receiver.requests()[n].text(), body);
        let shown = server.get(&format!("/v1/events/{id}")).await.text;
        assert!(shown.contains(&format!(r#""data":{data},"#)), "{shown}");
    }
}

async fn an_id_again_is_a_duplicate_and_with_other_content_a_conflict(backend: Backend) {
    let (mut server, receiver, _) = connected(backend, json!({})).await;
    let answer = |duplicate| json!({"status": "accepted", "event_id": "e", "duplicate": duplicate, "deliveries": 1});
    let racing = join_all((0..20).map(|_| server.publish("e"))).await;
    assert_eq!(racing.iter().filter(|&it| *it == answer(false)).count(), 1);
    assert_eq!(racing.iter().filter(|&it| *it == answer(true)).count(), 19);
    server.delivery("e", "delivered").await;
    server.stop().await.ok();
    server.restart().await;

    let later = json!({"occurred_at": "2030-01-01T00:00:00Z"});
    assert_eq!(publish_with(&server, "e", later).await, answer(true));
    for other in [json!({"data": 2}), json!({"event_type": "invoice.sent"})] {
        server.post("/v1/events", event("e", other)).await.refused(409, "event_id");
    }
    server.publish("next").await;
    server.delivery("next", "delivered").await;
    assert_eq!(arrivals(&receiver), ["e", "next"]);
}

async fn a_batch_is_stored_whole_or_refused_with_every_bad_index(backend: Backend) {
    let (server, _receiver, _) = connected(backend, json!({})).await;
    server.publish("taken").await;
    let (good, other_data) = (event("good", json!({})), json!({"data": 2}));
    for (batch, status, indexes) in [
        (json!([good, {"data": 1}, good, 7]), 400, json!([1, 3])),
        (json!([good, event("taken", other_data.clone())]), 409, json!([1])),
        (json!([good, event("good", other_data)]), 409, json!([1])),
    ] {
        let problem = server.post("/v1/events", batch).await.refused(status, "[1]");
        assert_eq!(column(problem["errors"].as_array().unwrap(), "index"), indexes);
        server.get("/v1/events/good").await.refused(404, "good");
    }
    let batch = json!([good, event("taken", json!({})), good]);
    let stored = server.post("/v1/events", batch).await.expect(202);
    let duplicates = column(stored["results"].as_array().unwrap(), "duplicate");
    assert_eq!(duplicates, json!([false, true, true]));
    assert_eq!(server.post("/v1/events", "[]").await.expect(202), json!({"results": []}));
    deliveries(&server, "status=delivered", 2).await;
}

async fn lists_page_without_gaps_and_filter_by_every_field(backend: Backend) {
    let (server, _receiver, endpoint) = connected(backend, json!({})).await;
    publish_many(&server, "e", 5, json!({})).await;
    let odd = "a/b?c=d&e#%+\"\\";
    publish_with(&server, odd, json!({"event_type": "odd"})).await;
    deliveries(&server, "status=delivered", 6).await;
    let odd_in_url: String = url::form_urlencoded::byte_serialize(odd.as_bytes()).collect();
    let shown = server.get(&format!("/v1/events/{odd_in_url}")).await.expect(200);
    assert_eq!(shown["deliveries"][0]["endpoint_id"], id_in(&endpoint));

    for list in ["/v1/events", "/v1/deliveries"] {
        let first = server.get(&format!("{list}?limit=3")).await.expect(200);
        let rest = format!("{list}?limit=3&after={}", text(&first["next"]));
        let rest = server.get(&rest).await.expect(200);
        assert_eq!(rest["next"], Value::Null);
        let items = [&first, &rest].into_iter().flat_map(|page| page["items"].as_array().unwrap());
        assert_eq!(column(items, "event_id"), json!([odd, "e4", "e3", "e2", "e1", "e0"]));
        for (query, count) in [
            (&*format!("event_id={odd_in_url}"), 1),
            ("event_type=invoice.paid", 5),
            ("partner=nobody", 0),
            ("since=0001-01-01T00:00:00Z&until=9000-01-01T00:00:00Z", 6),
            ("since=9000-01-01T00:00:00Z", 0),
            ("until=1969-01-01T00:00:00Z", 0),
        ] {
            assert_eq!(server.list(&format!("{list}?{query}")).await.len(), count, "{query}");
        }
        for (query, field) in [
            ("limit=0", "limit"),
            ("limit=1001", "limit"),
            ("after=x", "after"),
            ("since=yesterday", "since"),
            ("event_id=", "event_id"),
            ("partner=", "partner"),
            ("colour=red", "colour"),
        ] {
            server.get(&format!("{list}?{query}")).await.refused(400, field);
        }
    }
}

on_both!(
    data_is_delivered_stored_and_shown_byte_for_byte,
    an_id_again_is_a_duplicate_and_with_other_content_a_conflict,
    a_batch_is_stored_whole_or_refused_with_every_bad_index,
    lists_page_without_gaps_and_filter_by_every_field,
);

#[tokio::test]
async fn the_id_comes_from_the_body_then_the_header_and_is_otherwise_made() {
    let server = Server::start(Backend::Sqlite).await;
    let with_key = async |key, body: &'static str| {
        server.try_send("POST", "/v1/events", &[("idempotency-key", key)], body).await.unwrap()
    };
    let (bare, named) =
        (r#"{"event_type":"t","data":1}"#, r#"{"event_id":"own","event_type":"t","data":1}"#);
    assert_eq!(with_key("header", named).await.expect(202)["event_id"], "own");
    assert_eq!(with_key("header", bare).await.expect(202)["event_id"], "header");
    assert_eq!(with_key("header", bare).await.expect(202)["duplicate"], true);
    with_key("header", "[]").await.refused(400, "Idempotency-Key");
    with_key("a b", bare).await.refused(400, "Idempotency-Key");

    let made = server.post("/v1/events", bare).await.expect(202);
    let id = uuid::Uuid::parse_str(text(&made["event_id"])).unwrap();
    let stored = server.get(&format!("/v1/events/{id}")).await.expect(200);
    assert!(text(&stored["occurred_at"]) <= text(&stored["accepted_at"]));
}

#[tokio::test]
async fn a_bad_event_is_refused_with_its_field_and_nothing_is_stored() {
    let server = Server::start(Backend::Sqlite).await;
    for (field, values) in [
        ("event_id", json!(["", "a b", "a\r\nX-Evil: 1", "é", "x".repeat(256), 7])),
        ("event_type", json!(["", "a\nb", "invoice.*", "hookwax.test", "Hookwax.x", null])),
        ("occurred_at", json!(["2026-10-29", "2026-02-30T00:00:00Z", 1_700_000_000])),
        ("partner", json!(["", null, " acme", "a\u{0}"])),
        ("ordering_key", json!(["", "x".repeat(256)])),
        ("partner_id", json!(["acme"])),
    ] {
        for value in values.as_array().unwrap() {
            server.post("/v1/events", event("e", json!({field: value}))).await.refused(400, field);
        }
    }
    for (body, words) in [
        (&b""[..], "JSON"),
        (br#"{"event_type":"t"}"#, "data"),
        (br#"{"event_type":"t","data":NaN}"#, "JSON"),
        (br#"{"event_type":"t","data":1} {}"#, "JSON"),
        (br#"{"event_type":"t","data":1,"partner":"a","partner":"b"}"#, "partner"),
        (b"{\"event_type\":\"t\",\"data\":\"\xff\"}", "UTF-8"),
    ] {
        let answer = server.try_send("POST", "/v1/events", &[], body).await.unwrap();
        assert_eq!(answer.header("content-type"), "application/problem+json");
        answer.refused(400, words);
    }
    server.post("/v1/events?partner=acme", event("e", json!({}))).await.refused(400, "query");
    assert!(server.list("/v1/events").await.is_empty());
}

#[tokio::test]
async fn json_as_windows_saves_it_and_curl_posts_it_is_accepted() {
    let server = Server::start(Backend::Sqlite).await;
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let one = "{\r\n  \"event_id\": \"e\",\r\n  \"event_type\": \"t\",\r\n  \"data\": 1\r\n}";
    for body in [format!("\u{feff}{one}\r\n"), format!("\u{feff}\r\n[\r\n{one}\r\n]\r\n\r\n")] {
        server.try_send("POST", "/v1/events", &form, body).await.unwrap().expect(202);
    }
    assert_eq!(server.list("/v1/events").await.len(), 1);
    server.post("/v1/events", "{\r\n\r\n\r\n\"data\": oops}").await.refused(400, "line 4");
}
