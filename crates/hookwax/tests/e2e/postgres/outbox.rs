//! From an application's own transaction to the receiver.

use super::*;

#[tokio::test]
async fn an_event_is_sent_if_and_only_if_its_transaction_commits() {
    let (server, receiver) = (Server::start(Backend::Postgres).await, Receiver::start().await);
    let _second = server.peer().await;
    server.add_endpoint(&receiver, json!({})).await;
    let database = server.postgres.as_ref().unwrap();
    let (slow, quick) = (database.connect().await, database.connect().await);
    let data = r#"{"b": 7615917337495251231, "a": 1.0}"#;
    let publish = |id: &str| format!("SELECT hookwax.publish('invoice.paid', '{data}', '{id}');");

    slow.batch_execute(&format!("BEGIN; {}", publish("slow"))).await.unwrap();
    quick.batch_execute(&format!("BEGIN; {} ROLLBACK", publish("undone"))).await.unwrap();
    quick.batch_execute(&publish("quick")).await.unwrap();
    server.delivery("quick", "delivered").await;
    assert_eq!(server.list("/v1/events").await.len(), 1);

    slow.batch_execute("COMMIT").await.unwrap();
    server.delivery("slow", "delivered").await;
    assert_eq!(server.list("/v1/events").await.len(), 2);
    let request = &receiver.requests()[0];
    assert!(request.verified && request.text().ends_with(&format!(r#""data":{data}}}"#)));
    let left = async || quick.query("SELECT FROM hookwax.outbox", &[]).await.unwrap().is_empty();
    eventually("the outbox to be empty", left).await;
}

#[tokio::test]
async fn a_refused_row_is_kept_shown_and_alerted_and_holds_up_nothing() {
    let (server, receiver) = (Server::start(Backend::Postgres).await, Receiver::start().await);
    let on_call = Receiver::start().await;
    server.add_endpoint(&receiver, json!({})).await;
    server.add_endpoint(&on_call, json!({"event_types": ["hookwax.outbox.refused"]})).await;
    let application = server.postgres.as_ref().unwrap().connect().await;
    let both = "SELECT hookwax.publish('invoice.paid', '1', 'has a space'),
        hookwax.publish('invoice.paid', '2', 'fine')";
    application.batch_execute(both).await.unwrap();

    server.delivery("fine", "delivered").await;
    assert_eq!(on_call.wait_for(1).await[0].json()["event_type"], "hookwax.outbox.refused");
    let refused = server.list("/v1/outbox").await;
    assert_eq!(refused.len(), 1);
    assert!(refused[0]["reason"].as_str().unwrap().contains("event_id"), "{refused:?}");

    let mend = "UPDATE hookwax.outbox SET event_id = 'mended' WHERE refusal IS NOT NULL";
    application.batch_execute(mend).await.unwrap();
    server.cli(&["outbox", "retry", &refused[0]["id"].to_string()]).run().await.ok();
    server.delivery("mended", "delivered").await;
}
