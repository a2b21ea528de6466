//! Nonces and answers across restarts and replicas.

use super::*;

#[tokio::test]
async fn nonces_and_answers_survive_a_kill() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    let (gate, first) = (Gate::start(&dir, &application.url(""), &[]).await, Webhook::new("e1"));
    gate.send(&first).await.expect(200);
    drop(gate);
    let gate = Gate::start(&dir, &application.url(""), &[]).await;
    refused(gate.send(&first).await, 401, "nonce");
    replayed(gate.send(&Webhook::new("e1")).await);
    assert_eq!(application.requests().len(), 1);
}

#[tokio::test]
async fn sigterm_waits_to_record_an_event_whose_sender_hung_up() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    let release = hold(&application);
    let (mut gate, webhook) =
        (Gate::start(&dir, &application.url(""), &[]).await, Webhook::new("e1"));
    tokio::select! {
        answer = gate.send(&webhook) => panic!("answered early: {answer:?}"),
        _ = application.wait_for(1) => {}
    }
    gate.process.signal(Signal::TERM);
    let stopped = async || gate.api.try_send("GET", "/healthz", &[], "").await.is_err();
    eventually("the gate to stop listening", stopped).await;
    release.notify_one();
    gate.process.wait().await.ok();
    replayed(Gate::start(&dir, &application.url(""), &[]).await.send(&Webhook::new("e1")).await);
}

async fn replicas_share(store_url: &str) {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    let release = hold(&application);
    let (upstream, flags) =
        (application.url(""), ["--store-url", store_url, "--namespace", &unique()]);
    let (a, b) =
        tokio::join!(Gate::start(&dir, &upstream, &flags), Gate::start(&dir, &upstream, &flags));
    let first = Webhook::new("e1");
    let (answer, ()) = tokio::join!(a.send(&first), async {
        application.wait_for(1).await;
        refused(b.send(&first).await, 401, "nonce");
        refused(b.send(&Webhook::new("e1")).await, 503, "in_progress");
        release.notify_one();
    });
    answer.expect(200);
    replayed(b.send(&Webhook::new("e1")).await);
    refused(b.send(&Webhook::with("e1", SECRET, "2")).await, 422, "conflict");
    assert_eq!(application.requests().len(), 1);
    assert!(!dir.path().join("hookwax-data").exists());
}

#[tokio::test]
async fn replicas_share_redis() {
    replicas_share(&std::env::var("HOOKWAX_TEST_REDIS_URL").unwrap()).await;
}

#[tokio::test]
async fn replicas_share_postgres() {
    replicas_share(&Postgres::create().await.url).await;
}

#[tokio::test]
async fn nothing_passes_while_the_store_fails() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    let database = Postgres::create().await;
    let gate = Gate::start(&dir, &application.url(""), &["--store-url", &database.url]).await;
    let admin = database.connect().await;
    admin
        .batch_execute("ALTER TABLE hookwax_receiver ADD CONSTRAINT broken CHECK (false)")
        .await
        .unwrap();
    refused(gate.send(&Webhook::new("e1")).await, 503, "store");
    assert!(application.requests().is_empty());
    admin.batch_execute("ALTER TABLE hookwax_receiver DROP CONSTRAINT broken").await.unwrap();
    gate.send(&Webhook::new("e1")).await.expect(200);
}
