//! The address guard and the outbound proxy.

use super::sockets::{Listener, OK};
use super::*;

/// Each is a spelling of this test's own socket. The classifier's tests have the other ranges.
#[tokio::test]
async fn by_default_a_private_target_is_refused_with_the_setting_that_would_permit_it() {
    let mut server = Server::prepare(Backend::Sqlite, &[]).await;
    server.restart().await;
    let (_socket, url) = closed_port();
    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let url = url.replace("http://127.0.0.1", &format!("https://{host}"));
        let answer = server.post("/v1/endpoints", json!({"url": url})).await;
        answer.refused(400, "--allow-network 127.0.0.1/32");
    }
}

#[tokio::test]
async fn an_allowed_network_is_narrow_and_is_checked_again_on_every_connection() {
    let mut server = Server::prepare(Backend::Sqlite, &["--allow-network=127.0.0.1/32"]).await;
    server.restart().await;
    let receiver = Receiver::start().await;
    let endpoint = endpoint(&server, &receiver, json!({})).await;
    let neighbour = Listener::on("127.0.0.2").await;
    let next_door = neighbour.url("/");
    let oauth2 = json!({"token_url": next_door, "client_id": "id", "client_secret": "secret"});
    for (field, value) in [("url", json!(next_door)), ("oauth2", oauth2)] {
        server.send("PATCH", &endpoint, json!({field: value})).await.refused(400, "127.0.0.2/32");
    }
    server.flags.clear();
    server.restart().await;
    server.publish("e").await;
    let dead = server.delivery("e", "dead").await;
    assert!(text(&dead["last_error"]).contains("--allow-network 127.0.0.1/32"));
    assert!(receiver.requests().is_empty());
}

#[tokio::test]
async fn proxy_variables_in_the_environment_are_ignored() {
    let (mut server, _receiver, _) = connected(Backend::Sqlite, json!({})).await;
    let (_socket, url) = closed_port();
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy"] {
        server.env.push((name.into(), url.clone()));
    }
    server.env.extend(["NO_PROXY", "no_proxy"].map(|name| (name.into(), String::new())));
    server.restart().await;
    server.publish("e").await;
    server.delivery("e", "delivered").await;
}

#[tokio::test]
async fn a_configured_proxy_is_asked_for_the_address_that_the_guard_passed() {
    let proxy = Listener::on("127.0.0.1").await;
    let flag = format!("--proxy={}", proxy.url("").replace("//", "//user:p%40ss@"));
    let mut server =
        Server::prepare(Backend::Sqlite, &[&flag, "--allow-network=127.0.0.1/32"]).await;
    server.restart().await;
    let (_socket, url) = closed_port();
    let settings = json!({"url": url.replace("127.0.0.1", "localhost"), "timeout_ms": 120_000});
    server.post("/v1/endpoints", settings).await.expect(201);
    server.publish("through").await;

    let mut tunnel = proxy.accept().await;
    let connect = tunnel.message().await;
    assert!(connect.starts_with(&url.replace("http://", "CONNECT ")), "{connect}");
    assert!(connect.contains("Basic dXNlcjpwQHNz"));
    tunnel.write("HTTP/1.1 200 OK\r\n\r\n").await;
    let request = tunnel.message().await;
    assert!(request.contains("Idempotency-Key: through") && !request.contains("dXNlcjpwQHNz"));
    tunnel.write(OK).await;
    server.delivery("through", "delivered").await;

    server.flags.pop();
    server.restart().await;
    server.publish("guarded").await;
    assert_eq!(server.delivery("guarded", "dead").await["cause"], "blocked");
}
