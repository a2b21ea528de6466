use super::*;

#[tokio::test]
async fn a_key_is_made_used_revoked_and_audited() {
    let server = Server::start(Backend::Sqlite).await;
    let made = server.run("key create shop --scope publish --json").await.json();
    let (id, key) = (made["id"].as_str().unwrap(), made["key"].as_str().unwrap());
    let send = format!("send --type t --data 1 --api-key {key}");
    server.run(&send).await.ok();
    server.run(&format!("key list --api-key {key}")).await.fails(1, "403");
    let list = server.run("key list").await.ok();
    assert!(list.contains("shop") && list.contains(id) && !list.contains(key));
    server.run(&format!("key delete {id}")).await.ok();
    server.run(&send).await.fails(1, "401");
    assert_has(&server.run("audit").await.ok(), &["ACTOR", "ACTION", id]);
}

#[tokio::test]
async fn the_catalogue_is_kept_and_its_schema_applies() {
    let server = Server::start(Backend::Sqlite).await;
    server.write("schema.json", r#"{"required":["amount"]}"#);
    let set =
        r#"event-type set paid --description Settled --schema @schema.json --example {"amount":1}"#;
    server.run(set).await.ok();
    assert_has(&server.run("event-type list").await.ok(), &["paid", "Settled"]);
    assert_has(&server.run("event-type get paid").await.ok(), &[r#"{"amount":1}"#]);
    server.run("send --type paid --data {}").await.fails(1, "amount");
    server.run("event-type delete paid").await.ok();
    server.run("send --type paid --data {}").await.ok();
}

#[tokio::test]
async fn a_payload_is_erased_on_request() {
    let server = Server::start(Backend::Sqlite).await;
    server.run(r#"send --type t --id e1 --partner acme --data "Ada""#).await.ok();
    assert_has(&server.run("event list --unrouted --type t").await.ok(), &["e1", "acme"]);
    server.run("event erase e1 --partner acme").await.fails(2, "add --yes");
    assert_has(&server.run("event get e1 --partner acme").await.ok(), &["Ada"]);
    server.run("event erase e1 --partner acme --yes").await.ok();
    assert!(!server.run("event get e1 --partner acme").await.ok().contains("Ada"));
}

#[tokio::test]
async fn a_partner_gets_a_portal_link_and_can_be_erased() {
    let server = Server::start_with(Backend::Sqlite, &["--public-url=https://hooks.example"]).await;
    let link = server.run("partner link acme --expires-in 1h --json").await.json();
    assert!(link["url"].as_str().unwrap().starts_with("https://hooks.example/"), "{link}");
    assert_has(&server.run("partner links").await.ok(), &["acme", "EXPIRES_AT"]);
    server.run(&format!("partner revoke {}", link["id"].as_str().unwrap())).await.ok();
    assert_eq!(server.run("partner links").await.ok(), "");

    server.run("send --type t --data 1 --partner acme").await.ok();
    server.run("partner erase acme --yes").await.ok();
    assert!(server.list("/v1/events").await.is_empty());
}

#[tokio::test]
async fn nodes_and_refused_outbox_rows_are_shown() {
    let server = Server::start(Backend::Postgres).await;
    assert_has(&server.run("node list").await.ok(), &["SHARDS", env!("CARGO_PKG_VERSION")]);
    let schema = r#"event-type set paid --schema {"required":["amount"]}"#;
    server.run(schema).await.ok();
    let database = server.postgres.as_ref().unwrap().connect().await;
    let publish =
        "SELECT hookwax.publish('paid', '{}', event_id => id) FROM unnest('{a,b}'::text[]) id";
    database.batch_execute(publish).await.unwrap();
    let rows = eventually("two refused rows", async || {
        Some(server.list("/v1/outbox").await).filter(|rows| rows.len() == 2)
    })
    .await;
    assert_has(&server.run("outbox list").await.ok(), &["paid", "amount"]);

    server.run("event-type delete paid").await.ok();
    server.run(&format!("outbox delete {} --yes", rows[0]["id"])).await.ok();
    server.run(&format!("outbox retry {}", rows[1]["id"])).await.ok();
    let event = format!("/v1/events/{}", rows[1]["event_id"].as_str().unwrap());
    eventually("the retried row", async || server.get(&event).await.status == 200).await;
    assert_eq!(server.run("outbox list").await.ok(), "");
}
