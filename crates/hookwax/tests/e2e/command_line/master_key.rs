//! The master key, and the backups that depend on it.

use std::fs;

use super::*;

const OTHER_KEY: &str = "ZmVkY2JhOTg3NjU0MzIxMGZlZGNiYTk4NzY1NDMyMTA=";

async fn with_endpoint(backend: Backend) -> (Server, Receiver) {
    let (server, receiver) = (Server::start(backend).await, Receiver::start().await);
    server.add_endpoint(&receiver, json!({"name": "books"})).await;
    (server, receiver)
}

async fn assert_still_signs(server: &mut Server, event_id: &str) {
    server.restart().await;
    server.publish(event_id).await;
    server.delivery(event_id, "delivered").await;
    server.stop().await.ok();
}

async fn another_key_is_refused_until_the_previous_one_comes_with_it(backend: Backend) {
    let (mut server, _receiver) = with_endpoint(backend).await;
    server.stop().await.ok();
    server.command(&["--master-key", OTHER_KEY]).run().await.fails(1, "master key");
    let previous = match backend {
        Backend::Sqlite => "--previous-master-key-file=hookwax-data/master-key".to_owned(),
        Backend::Postgres => format!("--previous-master-key={MASTER_KEY}"),
    };
    server.flags.extend([format!("--master-key={OTHER_KEY}"), previous]);
    assert_still_signs(&mut server, "during").await;
    server.flags.pop();
    assert_still_signs(&mut server, "after").await;
    server.flags.pop();
    server.command(&[]).run().await.fails(1, "master key");
}

on_both!(another_key_is_refused_until_the_previous_one_comes_with_it);

#[tokio::test]
async fn postgres_needs_a_master_key() {
    let mut server = Server::prepare(Backend::Postgres, &[]).await;
    server.env.retain(|(name, _)| name != "HOOKWAX_MASTER_KEY");
    server.command(&[]).run().await.fails(2, "--master-key");
}

#[tokio::test]
async fn a_lost_key_file_stops_the_start_and_is_not_replaced() {
    let (mut server, _receiver) = with_endpoint(Backend::Sqlite).await;
    server.kill();
    let path = server.data_dir().join("master-key");
    let key = fs::read(&path).unwrap();
    fs::remove_file(&path).unwrap();
    server.command(&[]).run().await.fails(1, "master-key is missing");
    assert!(!path.exists());
    fs::write(path, key).unwrap();
    assert_still_signs(&mut server, "e1").await;
}

#[tokio::test]
async fn one_flag_rotates_the_key_file_and_keeps_the_old_key() {
    let (mut server, _receiver) = with_endpoint(Backend::Sqlite).await;
    let (data, read) = (server.data_dir(), |path| fs::read_to_string(path).unwrap());
    let old = read(data.join("master-key"));
    server.flags.push("--rotate-master-key".into());
    assert_still_signs(&mut server, "during").await;
    server.flags.pop();
    assert_still_signs(&mut server, "after").await;
    let files = data.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let retired = files.filter(|path| path.to_str().unwrap().contains("master-key.until-"));
    assert_eq!(Vec::from_iter(retired.map(read)), [old.as_str()]);
    server.command(&["--master-key", old.trim()]).run().await.fails(1, "master key");
}

#[tokio::test]
async fn a_rotation_that_a_crash_cut_short_is_finished_by_the_next_start() {
    let (mut server, _receiver) = with_endpoint(Backend::Sqlite).await;
    server.kill();
    let (current, previous) =
        (server.data_dir().join("master-key"), server.data_dir().join("master-key.previous"));
    fs::rename(&current, &previous).unwrap();
    fs::write(&current, OTHER_KEY).unwrap();
    assert_still_signs(&mut server, "during").await;
    assert!(!previous.exists());
    assert_still_signs(&mut server, "after").await;
}

#[tokio::test]
async fn a_backup_taken_while_serving_restores_with_its_pending_deliveries() {
    let (server, receiver) = with_endpoint(Backend::Sqlite).await;
    server.run("endpoint pause books").await.ok();
    server.publish("before").await;
    assert_has(&server.run("backup copy.db").await.ok(), &["copy.db", "master-key"]);
    server.publish("after").await;
    server.run("backup copy.db").await.fails(1, "exists");
    server.run("backup other.db --data-dir nowhere").await.fails(1, "nowhere");
    server.run("backup other.db --database-url postgres://localhost/db").await.fails(2, "pg_dump");

    let mut restored = Server::prepare(Backend::Sqlite, &["--dev"]).await;
    fs::create_dir(restored.data_dir()).unwrap();
    fs::copy(server.dir().join("copy.db"), restored.data_dir().join("hookwax.db")).unwrap();
    fs::copy(server.data_dir().join("master-key"), restored.data_dir().join("master-key")).unwrap();
    restored.restart().await;
    restored.run("endpoint resume books").await.ok();
    restored.delivery("before", "delivered").await;
    assert!(receiver.requests()[0].verified);
    assert_eq!(restored.list("/v1/events").await.len(), 1);
}
