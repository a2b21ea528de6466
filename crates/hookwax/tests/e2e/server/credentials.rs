//! Custom headers, OAuth2 and client certificates, and how all secrets are kept.

use super::*;

const MASK: &str = "********";

fn oauth2(tokens: &Receiver) -> Value {
    json!({"token_url": tokens.url("/token"), "client_id": "id", "client_secret": "client-secret"})
}

/// Gives out `token-number-1`, `token-number-2` and so on.
async fn token_service(life: u32) -> Receiver {
    unchecked(move |request| {
        let token = format!("token-number-{}", request.attempt);
        Reply::status(200).body(json!({"access_token": token, "expires_in": life}))
    })
    .await
}

#[tokio::test]
async fn custom_headers_are_sent_masked_wherever_shown_and_dropped_for_a_new_origin() {
    let headers = json!({"AUTHORIZATION": "Bearer s3cret-value", "x-tenant": "acme"});
    let (server, receiver, endpoint) =
        connected(Backend::Sqlite, json!({"headers": headers})).await;
    receiver.answer(|request| Reply::status(200).body(request.header("authorization")));
    let shown = server.get(&endpoint).await.expect(200)["headers"].take();
    assert_eq!(shown, json!({"AUTHORIZATION": MASK, "x-tenant": MASK}));
    change(&server, &endpoint, json!({"headers": shown, "url": receiver.url("/moved")})).await;
    server.publish("e").await;
    let delivery = server.delivery("e", "delivered").await;
    assert_eq!(receiver.requests()[0].header("authorization"), "Bearer s3cret-value");
    assert_eq!(delivery["attempts"][0]["request_headers"]["AUTHORIZATION"], MASK);
    assert!(!delivery.to_string().contains("s3cret"), "{delivery}");

    let other = Receiver::start().await;
    let with_masks = json!({"headers": shown, "url": other.url("/")});
    server.send("PATCH", &endpoint, with_masks).await.refused(400, "masked");
    change(&server, &endpoint, json!({"url": other.url("/")})).await;
    server.publish("moved").await;
    assert_eq!(other.wait_for(1).await[0].header("authorization"), "");
}

#[tokio::test]
async fn an_oauth2_token_is_fetched_once_and_again_after_a_401() {
    let tokens = token_service(3600).await;
    let mut grant = oauth2(&tokens);
    grant["scope"] = json!("a b");
    let (server, receiver, endpoint) = connected(Backend::Sqlite, json!({"oauth2": grant})).await;
    grant["client_secret"] = json!(MASK);
    change(&server, &endpoint, json!({"oauth2": grant})).await;
    grant["scope"] = json!("everything");
    server.send("PATCH", &endpoint, json!({"oauth2": grant})).await.refused(400, "masked");
    for (round, token) in [(1, "Bearer token-number-1"), (2, "Bearer token-number-2")] {
        receiver.answer(move |request| match request.header("authorization") == token {
            true => request.accept(),
            false => Reply::status(401),
        });
        publish_many(&server, &format!("{round}-"), 10, json!({})).await;
        let delivered = deliveries(&server, "status=delivered", round * 10).await;
        assert!(delivered.iter().all(|delivery| delivery["attempt_count"] == 1));
        assert_eq!(tokens.requests().len(), round);
    }
    let asked = &tokens.requests()[0];
    assert_eq!(asked.text(), "grant_type=client_credentials&scope=a+b");
    assert_eq!(asked.header("authorization"), "Basic aWQ6Y2xpZW50LXNlY3JldA==");
    assert!(!server.get("/v1/deliveries/export").await.text.contains("token-number"));
}

#[tokio::test]
async fn an_expired_token_is_replaced_and_a_failing_token_service_is_retried() {
    let tokens = token_service(0).await;
    let (server, receiver, _) =
        connected(Backend::Sqlite, json!({"oauth2": oauth2(&tokens)})).await;
    for n in 1..=2 {
        server.publish(&n.to_string()).await;
        let request = &receiver.wait_for(n).await[n - 1];
        assert_eq!(request.header("authorization"), format!("Bearer token-number-{n}"));
    }
    tokens.answer(|_| Reply::status(400));
    server.publish("none").await;
    let dead = server.delivery("none", "dead").await;
    assert_eq!((&dead["cause"], &dead["attempt_count"]), (&json!("token"), &json!(3)));
    assert_eq!(receiver.requests().len(), 2);
}

#[tokio::test]
async fn a_client_certificate_and_a_private_ca_serve_their_own_endpoint_alone() {
    let authority = Authority::new();
    let tls = Tls { authority: &authority, http2: true, mutual: true };
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start_tls(tls).await);
    let (certificate, key) = authority.issue();
    let identity = json!({"certificate": certificate, "key": key});
    for (name, ca, identity, status) in [
        ("both", Some(authority.pem()), Some(&identity), "delivered"),
        ("no-identity", Some(authority.pem()), None, "dead"),
        ("no-ca", None, Some(&identity), "dead"),
    ] {
        let settings =
            json!({"partner": name, "ca_certificate": ca, "client_certificate": identity});
        server.add_endpoint(&receiver, settings).await;
        publish_with(&server, name, json!({"partner": name})).await;
        server.delivery(name, status).await;
    }
    assert_eq!(arrivals(&receiver), ["both"]);
    let mismatched = json!({"certificate": certificate, "key": authority.issue().1});
    let settings = json!({"url": receiver.url("/"), "client_certificate": mismatched});
    server.post("/v1/endpoints", settings).await.refused(400, "client_certificate");
}

async fn no_secret_is_stored_in_the_clear_or_shown_again(backend: Backend) {
    let (tokens, (certificate, key)) = (token_service(60).await, Authority::new().issue());
    let settings = json!({
        "name": "plainly-stored",
        "headers": {"X-Api-Key": "header-secret"},
        "oauth2": oauth2(&tokens),
        "client_certificate": {"certificate": certificate, "key": key},
    });
    let (server, _receiver, endpoint) = connected(backend, settings).await;
    let rotated = act(&server, &endpoint, "rotate-secret").await;
    let reader = key_with(&server, json!({"scope": "read"})).await;
    server.publish("e").await;
    server.delivery("e", "delivered").await;

    let mut shown = server.logs();
    for path in [&endpoint, "/v1/endpoints", "/v1/keys", "/v1/audit", "/v1/deliveries/export"] {
        shown += &reader.get(path).await.text;
    }
    assert!(is_stored(&server, "plainly-stored").await && shown.contains("plainly-stored"));
    let secrets = [SECRET, text(&rotated["secret"]), key.lines().nth(2).unwrap(), reader.key()];
    let more = [server.key(), "header-secret", "client-secret", "token-number"];
    for secret in secrets.into_iter().chain(more) {
        assert!(!is_stored(&server, secret).await, "{secret} is stored");
        assert!(!shown.contains(secret), "{secret} is shown");
    }
}

on_both!(no_secret_is_stored_in_the_clear_or_shown_again);
