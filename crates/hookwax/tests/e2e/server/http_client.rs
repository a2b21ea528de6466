//! The connection to a receiver, and all that can go wrong with it.

use bytes::Bytes;
use futures_util::stream;
use http::Version;

use super::sockets::{Listener, OK};
use super::*;

async fn server_for(url: String, flags: &[&str]) -> Server {
    let server = Server::start_with(Backend::Sqlite, flags).await;
    let settings = json!({"url": url, "retry": {"max_attempts": 1}, "timeout_ms": 120_000});
    server.post("/v1/endpoints", settings).await.expect(201);
    server
}

fn line<'a>(head: &'a str, name: &str) -> &'a str {
    head.lines().find_map(|line| line.strip_prefix(name)).expect(name)
}

#[tokio::test]
async fn an_ipv6_literal_gets_title_case_headers_and_its_idle_connection_is_closed() {
    let listener = Listener::on("[::1]").await;
    let server = server_for(listener.url("/h"), &["--allow-network=::1/128"]).await;
    server.publish("e").await;
    let mut wire = listener.accept().await;
    let head = wire.message().await;
    assert!(head.starts_with("POST /h HTTP/1.1\r\n"));
    assert_eq!(format!("http://{}", line(&head, "Host: ")), listener.url(""));
    for name in ["X-Signature: ", "X-Timestamp: ", "X-Nonce: ", "Idempotency-Key: "] {
        assert!(!line(&head, name).is_empty());
    }
    wire.write(OK).await;
    server.delivery("e", "delivered").await;
    wire.closed_by_the_peer().await;
}

#[tokio::test]
async fn a_pooled_connection_that_was_dropped_costs_a_new_nonce_and_no_attempt() {
    let (server, receiver, _) =
        connected(Backend::Sqlite, json!({"retry": {"max_attempts": 1}})).await;
    let mut seen = BTreeSet::new();
    receiver.answer(move |request| match seen.insert(request.peer) || request.attempt > 1 {
        true => request.accept(),
        false => Reply::hang_up(),
    });
    let mut ids = (0..).map(|n| format!("e{n}"));
    eventually("a connection that is used again", async || {
        let id = ids.next().unwrap();
        server.publish(&id).await;
        assert_eq!(server.delivery(&id, "delivered").await["attempt_count"], 1);
        receiver.requests().iter().any(|request| request.attempt == 2)
    })
    .await;
    assert!(receiver.requests().iter().all(|request| request.verified));
}

#[tokio::test]
async fn a_refused_connection_a_hang_up_and_nonsense_are_retried() {
    let (server, receiver, endpoint) = connected(Backend::Sqlite, json!({})).await;
    let assert_retried = async |id| {
        let dead = server.delivery(id, "dead").await;
        assert_eq!((&dead["attempt_count"], &dead["cause"]), (&json!(3), &json!("connection")));
        assert_eq!(dead["attempts"][0]["status_code"], Value::Null);
    };
    receiver.answer(|_| Reply::hang_up());
    server.publish("hang-up").await;
    assert_retried("hang-up").await;

    let (_socket, url) = closed_port();
    change(&server, &endpoint, json!({"url": url})).await;
    server.publish("refused").await;
    assert_retried("refused").await;

    let listener = Listener::on("127.0.0.1").await;
    change(&server, &endpoint, json!({"url": listener.url("/")})).await;
    server.publish("nonsense").await;
    for _ in 0..3 {
        let mut wire = listener.accept().await;
        wire.message().await;
        wire.write("SSH-2.0-OpenSSH\r\n").await;
    }
    assert_retried("nonsense").await;
}

#[tokio::test]
async fn one_deadline_covers_the_handshake_the_headers_and_a_dripping_body() {
    let settings = json!({"timeout_ms": 300, "retry": {"max_attempts": 2, "base_ms": 1}});
    let (server, receiver, endpoint) = connected(Backend::Sqlite, settings).await;
    let assert_times_out = async |id| {
        server.publish(id).await;
        let dead = server.delivery(id, "dead").await;
        assert_eq!((&dead["attempt_count"], &dead["cause"]), (&json!(2), &json!("timeout")));
    };
    receiver.answer(|_| Reply::hang());
    assert_times_out("silent").await;
    let drip = async |()| {
        tokio::time::sleep(Duration::from_millis(20)).await;
        Some((Bytes::from("x"), ()))
    };
    receiver.answer(move |_| Reply::status(200).stream(stream::unfold((), drip)));
    assert_times_out("dripping").await;
    let mute = Listener::on("127.0.0.1").await;
    change(&server, &endpoint, json!({"url": mute.url("/").replace("http", "https")})).await;
    assert_times_out("no-handshake").await;
}

#[tokio::test]
async fn an_endless_answer_is_cut_and_never_unpacked_and_its_status_counts() {
    let (server, receiver, _) = connected(Backend::Sqlite, json!({})).await;
    receiver.answer(|request| {
        let reply = Reply::status(request.event_id.parse().unwrap());
        reply
            .header("content-encoding", "gzip")
            .stream(stream::repeat(Bytes::from("x".repeat(999))))
    });
    for (id, status) in [("200", "delivered"), ("400", "dead")] {
        server.publish(id).await;
        let responses = of_attempts(&server.delivery(id, status).await, "response");
        assert_eq!(responses, json!(["x".repeat(4096)]));
    }
    assert_eq!(receiver.requests()[0].header("accept-encoding"), "");
}

#[tokio::test]
async fn a_private_ca_is_refused_by_name_until_the_server_trusts_it() {
    let authority = Authority::new();
    let tls = Tls { authority: &authority, http2: false, mutual: false };
    let (mut server, receiver) =
        (Server::start(Backend::Sqlite).await, Receiver::start_tls(tls).await);
    let url = receiver.url("/").replace("127.0.0.1", "localhost");
    server.add_endpoint(&receiver, json!({"url": url})).await;
    server.publish("e").await;
    let dead = server.delivery("e", "dead").await;
    assert_eq!(dead["cause"], "tls");
    assert!(text(&dead["last_error"]).contains("--ca-file"));

    std::fs::write(server.dir().join("ca.pem"), authority.pem()).unwrap();
    server.flags.push("--ca-file=ca.pem".into());
    server.restart().await;
    act(&server, &path_of(&dead), "replay").await;
    server.delivery("e", "delivered").await;
    let request = &receiver.requests()[0];
    assert_eq!(request.version, Version::HTTP_11);
    assert_eq!(format!("https://{}/", request.header("host")), url);
}

/// nginx before 1.29.1 answers 400 to a request with both `:authority` and `Host`.
#[tokio::test]
async fn http2_is_used_where_offered_and_names_the_host_once() {
    let authority = Authority::new();
    let tls = Tls { authority: &authority, http2: true, mutual: false };
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start_tls(tls).await);
    server.add_endpoint(&receiver, json!({"ca_certificate": authority.pem()})).await;
    publish_many(&server, "e", 20, json!({})).await;
    deliveries(&server, "status=delivered", 20).await;
    for request in receiver.requests() {
        assert_eq!(request.version, Version::HTTP_2);
        assert_eq!(request.uri.to_string(), receiver.url("/hook"));
        assert_eq!(request.header("host"), "");
    }
}

#[tokio::test]
async fn after_an_http2_goaway_the_rest_go_on_a_new_connection() {
    let authority = Authority::new();
    let tls = Tls { authority: &authority, http2: true, mutual: false };
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start_tls(tls).await);
    receiver.answer(|request| request.accept().header("connection", "close"));
    let retry = json!({"max_attempts": 100, "base_ms": 1, "cap_ms": 20, "jitter_ms": 20});
    let settings = json!({"ca_certificate": authority.pem(), "retry": retry, "breaker": false});
    server.add_endpoint(&receiver, settings).await;
    for round in 1..=3 {
        publish_many(&server, &format!("{round}-"), 10, json!({})).await;
        deliveries(&server, "status=delivered", round * 10).await;
    }
    let requests = receiver.requests();
    assert!(requests.iter().all(|request| request.verified));
    assert!(BTreeSet::from_iter(requests.iter().map(|request| request.peer)).len() > 1);
}
