use base64::prelude::{BASE64_STANDARD, Engine};
use ring::{hmac, signature};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;

#[tokio::test]
async fn every_attempt_is_the_contracts_request_signed_anew() {
    let (server, receiver, _) = connected(Backend::Sqlite, json!({})).await;
    receiver.answer(|request| match request.attempt {
        1 => Reply::status(503).header("retry-after", "1"),
        _ => request.accept(),
    });
    let before = jiff::Timestamp::now().as_second();
    server.publish("INV-1:paid:v1").await;
    let delivery = server.delivery("INV-1:paid:v1", "delivered").await;
    let requests = receiver.requests();
    let time = |request: &Received| request.header("x-timestamp").parse::<i64>().unwrap();
    for (request, record) in requests.iter().zip(delivery["attempts"].as_array().unwrap()) {
        assert!(request.verified && request.method == "POST");
        assert_eq!(request.header("content-type"), "application/json");
        assert_eq!(request.header("user-agent"), concat!("hookwax/", env!("CARGO_PKG_VERSION")));
        assert_eq!(request.header("idempotency-key"), "INV-1:paid:v1");
        assert_eq!(hex::decode(request.header("x-nonce")).unwrap().len(), 16);
        assert!((before..=jiff::Timestamp::now().as_second()).contains(&time(request)));
        assert_eq!(request.body, requests[0].body);
        assert_eq!(record["request_headers"]["X-Signature"], request.header("x-signature"));
    }
    assert!(time(&requests[1]) > time(&requests[0]));
}

#[tokio::test]
async fn the_key_is_the_secrets_own_bytes_whatever_it_looks_like() {
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start().await);
    for (n, secret) in
        [Some("00ff00ff"), Some("whsec_AAAA"), Some("pässword"), None].iter().enumerate()
    {
        let settings =
            json!({"url": receiver.url("/"), "secret": secret, "partner": n.to_string()});
        let made = server.post("/v1/endpoints", settings).await.expect(201);
        let shown = text(&made["secret"]);
        match secret {
            Some(secret) => assert_eq!(shown, *secret),
            None => {
                let random = BASE64_STANDARD.decode(shown.strip_prefix("whsec_").unwrap());
                assert_eq!(random.unwrap().len(), 32);
            }
        }
        receiver.set_secret(Some(shown));
        publish_with(&server, "e", json!({"partner": n.to_string()})).await;
        assert!(receiver.wait_for(n + 1).await[n].verified, "{shown}");
    }
}

#[tokio::test]
async fn signed_path_serves_a_receiver_behind_a_rewriting_proxy() {
    let server = Server::start(Backend::Sqlite).await;
    let proxy = unchecked(Received::accept).await;
    server.add_endpoint(&proxy, json!({"url": proxy.url("/api/h"), "signed_path": "/h"})).await;
    server.publish("e").await;
    let request = &proxy.wait_for(1).await[0];
    assert_eq!(request.uri.path(), "/api/h");
    assert!(request.is_signed(SECRET, "/h"));
}

const NODE_RECEIVER: &str = r"
const server = require('http').createServer(async (request, response) => {
  const { 'x-timestamp': time, 'x-nonce': nonce, 'x-signature': signature } = request.headers;
  const hmac = require('crypto').createHmac('sha256', process.env.SECRET);
  hmac.update([request.method, request.url.split('?')[0], time, nonce, ''].join('\n'));
  for await (const chunk of request) hmac.update(chunk);
  response.writeHead(hmac.digest('hex') === signature ? 200 : 401).end(request.url);
});
server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
";

#[tokio::test]
async fn a_few_lines_of_node_verify_paths_with_slashes_escapes_and_queries() {
    let mut node = tokio::process::Command::new("node");
    node.args(["-e", NODE_RECEIVER]).env("SECRET", SECRET).kill_on_drop(true);
    let mut node = node.stdout(std::process::Stdio::piped()).spawn().expect("Node.js is needed");
    let port = BufReader::new(node.stdout.take().unwrap()).lines().next_line().await;
    let origin = format!("http://127.0.0.1:{}", port.unwrap().unwrap());

    let server = Server::start(Backend::Sqlite).await;
    let send = async |path: &str, secret: &str, status| {
        let name = format!("e{}", hex::encode(path));
        let settings = json!({"url": format!("{origin}{path}"), "secret": secret, "partner": name});
        server.post("/v1/endpoints", settings).await.expect(201);
        publish_with(&server, &name, json!({"partner": name, "data": "é\n"})).await;
        of_attempts(&server.delivery(&name, status).await, "response")
    };
    for (typed, sent) in [
        ("", "/"),
        ("/hooks/", "/hooks/"),
        ("//a%2Fb/%7e%C3%A9", "//a%2Fb/%7e%C3%A9"),
        ("/café menu|100%", "/caf%C3%A9%20menu%7C100%25"),
        ("/hook?token=a%20b&c=/d#part", "/hook?token=a%20b&c=/d"),
    ] {
        assert_eq!(send(typed, SECRET, "delivered").await, json!([sent]));
    }
    assert_eq!(send("/refused", "another secret", "dead").await, json!(["/refused"]));
}

#[tokio::test]
async fn standard_webhooks_headers_go_beside_the_own_and_hold_both_secrets_of_a_rotation() {
    let signing = json!({"signing": ["hookwax", "standard", "standard-ed25519"]});
    let (server, receiver, endpoint) = connected(Backend::Sqlite, signing).await;
    let rotated = act(&server, &endpoint, "rotate-secret").await;
    receiver.set_secret(Some(text(&rotated["secret"])));
    server.publish("invoice.1").await;
    let delivery = server.delivery("invoice.1", "delivered").await;
    let request = &receiver.requests()[0];
    assert_eq!(request.header("webhook-id"), delivery["id"]);
    assert_eq!(request.header("webhook-timestamp"), request.header("x-timestamp"));

    let signed = [text(&delivery["id"]), request.header("x-timestamp"), request.text()].join(".");
    let decode = |key: &str| BASE64_STANDARD.decode(key.split(['_', ',']).nth(1).unwrap()).unwrap();
    let v1 = |secret| {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &decode(secret));
        format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&key, signed.as_bytes())))
    };
    let sent = Vec::from_iter(request.header("webhook-signature").split(' '));
    assert_eq!(sent[..2], [v1(text(&rotated["secret"])), v1(SECRET)]);
    assert!(sent[2].starts_with("v1a,"));
    let public_key = decode(text(&rotated["public_key"]));
    let public_key = signature::UnparsedPublicKey::new(&signature::ED25519, public_key);
    public_key.verify(signed.as_bytes(), &decode(sent[2])).unwrap();

    change(&server, &endpoint, json!({"signing": ["standard"]})).await;
    server.publish("invoice.2").await;
    let request = &receiver.wait_for(2).await[1];
    assert_eq!(request.header("x-signature"), "");
    assert!(!request.header("webhook-signature").contains("v1a"));
}

async fn traceparent_is_carried_to_the_receiver_unless_it_is_malformed(backend: Backend) {
    let (server, receiver, endpoint) = connected(backend, json!({})).await;
    let good = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    act(&server, &endpoint, "pause").await;
    for (id, header) in [("good", good), ("bad", "00-nonsense")] {
        let body = event(id, json!({})).to_string();
        let answer = server.try_send("POST", "/v1/events", &[("traceparent", header)], body).await;
        answer.unwrap().expect(202);
    }
    act(&server, &endpoint, "resume").await;
    for request in receiver.wait_for(2).await {
        let expected = if request.event_id == "good" { good } else { "" };
        assert_eq!(request.header("traceparent"), expected);
    }
}

on_both!(traceparent_is_carried_to_the_receiver_unless_it_is_malformed);
