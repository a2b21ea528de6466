//! What a release stored opens whole in every later build. `scripts/make-fixtures` made the
//! databases in `tests/fixtures`, and saved beside each what the API then said of it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// Keeps the fixtures' age from removing anything or raising alerts.
const FOR_EVER: &str = "36500d";

fn fixtures(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}"))
}

fn read(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// A server on a copy of the fixture, and the record of what it held.
async fn open(backend: Backend, format: u32) -> (Server, Value) {
    let name = format!("{backend:?}").to_lowercase();
    let record = read(fixtures(format).join(format!("{name}.json")));
    let master_key = record["master_key"].as_str().unwrap();
    let flags = ["--dev", "--retention", FOR_EVER, "--backlog-alert-after", FOR_EVER];
    let mut server = Server::prepare(backend, &flags).await;
    server.env.push(("HOOKWAX_MASTER_KEY".into(), master_key.into()));
    if let Some(postgres) = &server.postgres {
        let dump = fs::read_to_string(fixtures(format).join("postgres.sql")).unwrap();
        postgres.connect().await.batch_execute(&dump).await.unwrap();
    } else {
        fs::create_dir(server.data_dir()).unwrap();
        fs::copy(fixtures(format).join("sqlite.db"), server.data_dir().join("hookwax.db")).unwrap();
    }
    server.restart().await;
    (server, record)
}

/// A later build may add fields, but must keep all that were there.
fn assert_holds(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, value) in fields {
                assert_holds(&now[name], value, &format!("{at}.{name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) => {
            assert_eq!(now.len(), then.len(), "the length of {at}");
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_holds(now, then, &format!("{at}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{at}"),
    }
}

async fn format_1_reads_as_it_did(backend: Backend) {
    let (server, record) = open(backend, 1).await;
    let answers = record["answers"].as_object().unwrap();
    assert!(answers.len() > 20);
    for (path, then) in answers {
        assert_holds(&server.get(path).await.expect(200), then, path);
    }
}

async fn format_1_keeps_its_keys_ids_and_schemas(backend: Backend) {
    let (server, record) = open(backend, 1).await;
    let publisher = server.with_key(record["publish_key"].as_str().unwrap());
    let publish = async |id: &str, data: Value| {
        let event = json!({"event_id": id, "event_type": "invoice.paid", "data": data});
        publisher.post("/v1/events", event).await
    };
    assert_eq!(publish("delivered", json!({"n": 1})).await.expect(202)["duplicate"], true);
    publish("delivered", json!({"n": 2})).await.expect(409);
    publish("new", json!({"n": "text"})).await.refused(400, "integer");
    assert_eq!(publish("new", json!({"n": 1})).await.expect(202)["deliveries"], 1);
    assert_eq!(server.list("/v1/events").await[0]["event_id"], "new");
    publisher.get("/v1/events").await.expect(403);
}

async fn format_1_sends_what_was_waiting(backend: Backend) {
    let (server, record) = open(backend, 1).await;
    let receiver = Receiver::start().await;
    receiver.set_secret(record["secret"].as_str());
    // All were left paused, so that nothing goes to the port that their receiver once had.
    for endpoint in server.list("/v1/endpoints").await {
        let path = format!("/v1/endpoints/{}", endpoint["id"].as_str().unwrap());
        server.send("PATCH", &path, json!({"url": receiver.url("/hook")})).await.ok();
        server.post(&format!("{path}/resume"), "").await.ok();
    }
    for id in ["pending", "retrying", "corrected"] {
        server.delivery(id, "delivered").await;
    }
    let arrival = |id: &str| receiver.requests().iter().position(|it| it.event_id == id);
    assert_eq!(receiver.requests()[arrival("corrected").unwrap()].json()["data"], json!({"n": 2}));
    assert_eq!([arrival("delivered"), arrival("dead"), arrival("second")], [None; 3]);

    server.post("/v1/deliveries/replay", json!({"all": true})).await.ok();
    for id in ["dead", "third"] {
        server.delivery(id, "delivered").await;
    }
    let line = ["first", "second", "third"].map(|id| arrival(id).unwrap());
    assert!(line.is_sorted(), "{line:?}");
    assert!(receiver.requests().iter().all(|request| request.verified));
}

on_both!(
    format_1_reads_as_it_did,
    format_1_keeps_its_keys_ids_and_schemas,
    format_1_sends_what_was_waiting,
);
