use super::*;

/// A server with the dead letters `e1` to `e3`, and a receiver that has since been mended.
pub async fn with_dead_letters() -> (Server, Receiver) {
    let server = Server::start(Backend::Sqlite).await;
    let receiver = Receiver::scripted(|_| Reply::status(422).body("no \x1b[2Jamount\u{9b}")).await;
    server.add_endpoint(&receiver, json!({"name": "books"})).await;
    for id in ["e1", "e2", "e3"] {
        server.publish(id).await;
        server.delivery(id, "dead").await;
    }
    receiver.answer(Received::accept);
    (server, receiver)
}

async fn id_of(server: &Server, event_id: &str) -> String {
    server.delivery(event_id, "dead").await["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn dead_letters_are_listed_shown_and_exported_as_harmless_text() {
    let (server, receiver) = with_dead_letters().await;
    let id = id_of(&server, "e2").await;
    let list = server.run("dead list --endpoint books --cause rejected --since 1h").await.ok();
    assert_has(&list, &["LAST_ERROR", &id, "e1", "e3", "422"]);
    let shown = server.run(&format!("dead show {id}")).await.ok();
    assert_has(&shown, &[&receiver.url("/hook"), r#"{"n":1}"#, "X-Signature", r"\u{1b}[2Jamount"]);
    assert!(!(list + &shown).contains(['\x1b', '\u{9b}']));

    let export = server.run("dead export --event-id e2").await.ok();
    assert_eq!(export.parse::<Value>().unwrap()["id"], id);
    assert_eq!(server.run("delivery export").await.ok().lines().count(), 3);
    let none = server.run("delivery list --status delivered --json").await.json();
    assert_eq!(none, json!({"items": [], "next": null}));
}

#[tokio::test]
async fn a_dead_letter_is_replayed_with_corrected_data_or_discarded() {
    let (server, receiver) = with_dead_letters().await;
    server.write("fixed.json", "\u{feff}{\"amount\":12.50}\r\n");
    server.run("dead replay --all --data @fixed.json").await.fails(2, "--data");
    server
        .run(&format!("dead replay {} --data @fixed.json", id_of(&server, "e1").await))
        .await
        .ok();
    assert!(receiver.wait_for(4).await[3].text().ends_with(r#""data":{"amount":12.50}}"#));
    server.run(&format!("dead discard {}", id_of(&server, "e2").await)).await.ok();
    server.delivery("e2", "discarded").await;
}

#[tokio::test]
async fn a_bulk_change_needs_a_filter_and_a_confirmation() {
    let (server, receiver) = with_dead_letters().await;
    server.run("dead replay --yes").await.fails(2, "or --all");
    server.run("dead discard --all").await.fails(2, "Discard 3 dead deliveries?");
    assert_has(&server.run("dead replay --all --dry-run").await.ok(), &["Found 3 dead deliveries"]);
    assert_eq!(
        server.run("dead discard --event-id e3 -y").await.ok(),
        "Discarded 1 dead delivery.\n"
    );
    assert_eq!(server.run("dead replay --all -y").await.ok(), "Replayed 2 dead deliveries.\n");
    server.delivery("e1", "delivered").await;
    server.run("delivery replay --status delivered --event-id e1 -y").await.ok();
    assert_eq!(receiver.wait_for(6).await.iter().filter(|it| it.event_id == "e1").count(), 3);
}
