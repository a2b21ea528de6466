//! `hookwax migrate`, as an operator moves up.

use super::*;

fn migrate(from: &Server, to: &Postgres) -> Hookwax {
    hookwax(from.dir(), &["migrate", "--database-url", &to.url])
}

#[tokio::test]
async fn a_server_goes_on_in_postgresql_where_it_stopped_in_sqlite() {
    let (mut old, database) = (Server::start(Backend::Sqlite).await, Postgres::create().await);
    let receiver = Receiver::scripted(|request| match &*request.event_id {
        "dead" if request.attempt == 1 => Reply::status(400).body("no"),
        _ => request.accept(),
    })
    .await;
    let endpoint = format!("/v1/endpoints/{}", old.add_endpoint(&receiver, json!({})).await);
    old.publish("delivered").await;
    old.publish("dead").await;
    let history =
        [old.delivery("delivered", "delivered").await, old.delivery("dead", "dead").await];
    old.post(&format!("{endpoint}/pause"), "{}").await.ok();
    old.publish("pending").await;

    migrate(&old, &database).run().await.fails(1, "stop it");
    old.stop().await.ok();
    let report = migrate(&old, &database).run().await.ok();
    assert!(report.contains("3 deliveries") && report.contains("master key"), "{report}");
    migrate(&old, &database).run().await.fails(1, "already has Hookwax's tables");

    let mut new = prepare_on(&database.url).await;
    new.command(&[]).run().await.fails(1, "master key");
    let master_key = std::fs::read_to_string(old.data_dir().join("master-key")).unwrap();
    new.env.push(("HOOKWAX_MASTER_KEY".into(), master_key.trim().into()));
    new.env.push(("HOOKWAX_API_KEY".into(), old.key().into()));
    new.restart().await;

    assert_eq!(new.delivery("delivered", "delivered").await, history[0]);
    assert_eq!(new.delivery("dead", "dead").await, history[1]);
    assert_eq!(new.publish("delivered").await["duplicate"], true);
    new.post(&format!("{endpoint}/resume"), "{}").await.ok();
    let replay = format!("/v1/deliveries/{}/replay", history[1]["id"].as_str().unwrap());
    new.post(&replay, "{}").await.ok();
    new.delivery("pending", "delivered").await;
    assert_eq!(new.delivery("dead", "delivered").await["attempt_count"], 2);
    assert!(receiver.requests().iter().all(|request| request.verified));
}

#[tokio::test]
async fn a_directory_without_a_database_is_refused() {
    let (never_started, database) =
        (Server::prepare(Backend::Sqlite, &[]).await, Postgres::create().await);
    migrate(&never_started, &database).run().await.fails(1, "hookwax.db");
    assert!(!never_started.data_dir().exists());
}
