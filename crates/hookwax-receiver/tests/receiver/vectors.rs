//! The requests that every verifier, in every language, must answer alike.

use std::sync::atomic::Ordering::SeqCst;

use axum::extract::Request;
use base64::{Engine, prelude::BASE64_STANDARD};
use hookwax_receiver::Receiver;
use http::StatusCode;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::support::{Answer, App, Unreliable};

fn request(vector: &Value) -> Request<Vec<u8>> {
    let scheme = if vector["secure"] == false { "http" } else { "https" };
    let mut request = Request::post(text(&vector["path"])).header("x-forwarded-proto", scheme);
    for header in vector["headers"].as_array().unwrap() {
        request = request.header(text(&header[0]), text(&header[1]).as_bytes());
    }
    let binary = vector["body_base64"].as_str().map(|body| BASE64_STANDARD.decode(body).unwrap());
    request.body(binary.unwrap_or_else(|| text(&vector["body"]).into())).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn compare(vector: &Value, answer: &Answer) {
    let name = text(&vector["name"]);
    assert_eq!(answer.status, vector["status"], "{name}: {answer:?}");
    assert_eq!(answer.replayed(), vector["replayed"] == true, "{name}");
    if let Some(check) = vector["check"].as_str() {
        answer.refused(answer.status, check);
    } else if answer.status == 200 {
        let sent: Value = serde_json::from_slice(request(vector).body()).unwrap();
        assert_eq!(answer.json(), json!({"status": "accepted", "event_id": sent["event_id"]}));
    }
}

#[tokio::test]
async fn the_shared_vectors_pass() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../verifiers/vectors.json");
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let (store, now) = (Unreliable::default(), file["now"].as_u64().unwrap());
    let secrets = file["secrets"].as_array().unwrap().iter().map(text);
    let receiver = Receiver::builder(secrets).clock(move || now).build(store.clone()).unwrap();
    // Each run of the handler asks the test for its status.
    let (ask, mut asked) = mpsc::unbounded_channel::<oneshot::Sender<StatusCode>>();
    let app = App::handling(receiver, move |_| {
        let (tell, told) = oneshot::channel();
        ask.send(tell).unwrap();
        async { told.await.unwrap() }
    });

    for vector in file["requests"].as_array().unwrap() {
        store.down.store(vector["store_down"] == true, SeqCst);
        let runs = app.runs();
        let work = async {
            loop {
                let tell = asked.recv().await.unwrap();
                if let Some(meanwhile) = vector.get("meanwhile") {
                    compare(meanwhile, &app.send(request(meanwhile)).await);
                }
                let status = if vector["work"] == "fails" { 500 } else { 200 };
                tell.send(StatusCode::from_u16(status).unwrap()).unwrap();
            }
        };
        tokio::select! {
            answer = app.send(request(vector)) => compare(vector, &answer),
            () = work => {}
        }
        assert_eq!(app.runs() - runs, usize::from(vector["work"] != "none"), "{}", vector["name"]);
    }
}
