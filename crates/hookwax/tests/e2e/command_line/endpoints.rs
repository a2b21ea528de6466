use super::*;

#[tokio::test]
async fn an_endpoint_is_managed_by_its_name() {
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start().await);
    let created =
        server.run(&format!("endpoint create {} --name books", receiver.url("/in"))).await;
    let secret = created.ok().split_whitespace().last().unwrap().to_owned();
    receiver.set_secret(Some(&secret));
    assert_has(&server.run("endpoint list").await.ok(), &["books", &receiver.url("/in"), "active"]);
    assert!(!server.run("endpoint get books").await.ok().contains(&secret));

    server.run("endpoint test books").await.ok();
    let test = &receiver.wait_for(1).await[0];
    assert!(test.verified && test.json()["event_type"] == "hookwax.test");

    server.run("endpoint pause books").await.ok();
    assert_has(&server.run("endpoint get books").await.ok(), &["paused"]);
    server.publish("waits").await;
    let rotated = server.run("endpoint rotate-secret books --overlap 0 --json").await.json();
    receiver.set_secret(rotated["secret"].as_str());
    server.run("endpoint resume books").await.ok();
    assert_eq!(server.delivery("waits", "delivered").await["attempt_count"], 1);

    server.run("endpoint delete books").await.fails(2, "add --yes");
    server.run("endpoint delete books --yes").await.ok();
    server.run("endpoint get books").await.fails(1, "no endpoint has the id or name");
}

#[tokio::test]
async fn every_setting_has_a_flag_and_an_update_changes_only_those_given() {
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start().await);
    let authority = Authority::new();
    let (certificate, key) = authority.issue();
    server.write("ca", authority.pem());
    server.write("cert", &certificate);
    server.write("key", key);
    server.write("header", "X-Team: hunter2\r\n");
    let (url, token_url) = (receiver.url("/in"), receiver.url("/token"));
    let line = format!(
        "endpoint create {url} --name all --partner acme --description Books --type a.*,b --type c \
         --filter data.n>1 --max-attempts 3 --retry-base 2s --retry-cap 1m --retry-jitter 0 \
         --retry-status 404,409 --timeout 5s --require-ack --conflict-is-success --max-in-flight 2 \
         --rate-limit 0.5 --ordered --skip-dead --breaker=false --signing hookwax,standard \
         --signed-path /out --header-file header --oauth2-token-url {token_url} \
         --oauth2-client-id me --oauth2-client-secret hunter2 --oauth2-scope s --oauth2-audience a \
         --oauth2-credentials-in-body --client-certificate cert --client-key key --ca-certificate ca"
    );
    server.run(&line).await.ok();
    let mut expected = json!({
        "url": url, "description": "Books", "event_types": ["a.*", "b", "c"], "filter": "data.n>1",
        "retry": {"max_attempts": 3, "base_ms": 2000, "cap_ms": 60000, "jitter_ms": 0},
        "retry_statuses": [404, 409], "timeout_ms": 5000, "require_ack": true, "breaker": false,
        "conflict_is_success": true, "max_in_flight": 2, "rate_limit": 0.5, "ordered": true,
        "skip_dead": true, "signing": ["hookwax", "standard"], "signed_path": "/out",
        "ca_certificate": authority.pem(),
    });
    let assert_saved = async |expected: &Value| {
        let saved = server.run("endpoint get all --partner acme --json").await.json();
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(saved[field], *value, "{field}");
        }
        assert_has(
            &saved.to_string(),
            &["X-Team", &token_url, certificate.lines().nth(1).unwrap()],
        );
        assert!(!saved.to_string().contains("hunter2"));
    };
    assert_saved(&expected).await;

    server.run("endpoint get all").await.fails(1, "add --partner");
    server.run("endpoint update all --partner acme").await.fails(2, "give a setting");
    let change = "--max-attempts 5 --require-ack=false --unset rate-limit";
    server.run(&format!("endpoint update all --partner acme {change}")).await.ok();
    expected["retry"]["max_attempts"] = json!(5);
    (expected["require_ack"], expected["rate_limit"]) = (json!(false), json!(null));
    assert_saved(&expected).await;
    server
        .run("endpoint update all --partner acme --max-in-flight 0")
        .await
        .fails(1, "max_in_flight");
}

#[tokio::test]
async fn a_backfill_counts_then_sends() {
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start().await);
    server.publish("early").await;
    let backfill =
        format!("endpoint backfill {} --since 1h", server.add_endpoint(&receiver, json!({})).await);
    assert_has(&server.run(&format!("{backfill} --dry-run")).await.ok(), &["Found 1 event;"]);
    server.run(&backfill).await.fails(2, "Send 1 event");
    assert!(server.list("/v1/deliveries").await.is_empty());
    assert_has(&server.run(&format!("{backfill} --yes")).await.ok(), &["Queued 1 event"]);
    assert_eq!(receiver.wait_for(1).await[0].event_id, "early");
}
