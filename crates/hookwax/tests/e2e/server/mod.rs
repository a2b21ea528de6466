//! What one server does, as publishers, operators and receivers see it.

mod alerts;
mod breaker;
mod catalogue;
mod crashes;
mod credentials;
mod destinations;
mod endpoints;
mod erasure;
mod flow;
mod http_client;
mod limits;
mod operations;
mod outcomes;
mod partners;
mod publishing;
mod replay;
mod rotation;
mod routing;
mod scopes;
mod signing;
mod sockets;

use std::collections::BTreeSet;
use std::time::Duration;

use crate::support::*;

/// A server, a receiver that accepts everything, and the path of the endpoint between them.
async fn connected(backend: Backend, settings: Value) -> (Server, Receiver, String) {
    let (server, receiver) = (Server::start(backend).await, Receiver::start().await);
    let endpoint = endpoint(&server, &receiver, settings).await;
    (server, receiver, endpoint)
}

/// Adds an endpoint, and gives its path in the API.
async fn endpoint(api: &Api, receiver: &Receiver, settings: Value) -> String {
    format!("/v1/endpoints/{}", api.add_endpoint(receiver, settings).await)
}

fn id_in(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

fn path_of(delivery: &Value) -> String {
    format!("/v1/deliveries/{}", text(&delivery["id"]))
}

/// An `invoice.paid` event, with `fields` over its own.
fn event(id: &str, fields: Value) -> Value {
    let mut event = json!({"event_id": id, "event_type": "invoice.paid", "data": {"n": 1}});
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

async fn publish_with(api: &Api, id: &str, fields: Value) -> Value {
    api.post("/v1/events", event(id, fields)).await.expect(202)
}

/// One batch, with the ids `PREFIX0`, `PREFIX1` and so on.
async fn publish_many(api: &Api, prefix: &str, count: usize, fields: Value) {
    let events = (0..count).map(|n| event(&format!("{prefix}{n}"), fields.clone()));
    api.post("/v1/events", Value::from_iter(events)).await.expect(202);
}

/// Posts to a call such as `pause` or `replay` under an endpoint's or a delivery's path.
async fn act(api: &Api, path: &str, action: &str) -> Value {
    api.post(&format!("{path}/{action}"), "").await.ok()
}

async fn change(api: &Api, endpoint: &str, settings: Value) -> Value {
    api.send("PATCH", endpoint, settings).await.expect(200)
}

async fn key_with(api: &Api, mut rights: Value) -> Api {
    rights["name"] = json!("made by a test");
    api.with_key(text(&api.post("/v1/keys", rights).await.expect(201)["key"]))
}

/// Waits until exactly `count` deliveries match the query, and gives them.
async fn deliveries(api: &Api, query: &str, count: usize) -> Vec<Value> {
    eventually(&format!("{count} deliveries with {query}"), async || {
        let found = api.list(&format!("/v1/deliveries?{query}")).await;
        if found.len() == count { Ok(found) } else { Err(found.len()) }
    })
    .await
}

/// Waits until what is at `path` passes `check`, and gives it.
async fn until(api: &Api, path: &str, check: impl Fn(&Value) -> bool) -> Value {
    eventually(&format!("a change of {path}"), async || {
        let found = api.get(path).await.expect(200);
        if check(&found) { Ok(found) } else { Err(found) }
    })
    .await
}

/// One field of each item of a list or an array.
fn column<'a>(items: impl IntoIterator<Item = &'a Value>, field: &str) -> Value {
    items.into_iter().map(|item| item[field].clone()).collect()
}

fn of_attempts(delivery: &Value, field: &str) -> Value {
    column(delivery["attempts"].as_array().unwrap(), field)
}

/// The event id of each request, in order of arrival.
fn arrivals(receiver: &Receiver) -> Vec<String> {
    receiver.requests().into_iter().map(|request| request.event_id).collect()
}

/// A receiver that checks nothing: a mock of a token service, or of a careless partner.
async fn unchecked(script: impl FnMut(&Received) -> Reply + Send + 'static) -> Receiver {
    let receiver = Receiver::scripted(script).await;
    receiver.set_secret(None);
    receiver
}

/// The server's own record of when an attempt began, which no delay on the way can blur.
fn started(attempt: &Value) -> jiff::Timestamp {
    text(&attempt["started_at"]).parse().unwrap()
}

/// Milliseconds from the start of each attempt to that of the next.
fn gaps(delivery: &Value) -> Vec<i64> {
    let gap = |pair: &[Value]| started(&pair[1]).duration_since(started(&pair[0])).as_millis();
    delivery["attempts"].as_array().unwrap().windows(2).map(|pair| gap(pair) as i64).collect()
}

/// Whether the database holds these bytes: in any of SQLite's files, or any row of PostgreSQL.
async fn is_stored(server: &Server, words: &str) -> bool {
    let Some(postgres) = &server.postgres else {
        let files = server.data_dir().read_dir().unwrap().map(|entry| entry.unwrap().path());
        return (files.filter(|path| path.to_str().unwrap().contains("hookwax.db")))
            .any(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(words));
    };
    let client = postgres.connect().await;
    let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'hookwax'";
    for table in client.query(tables, &[]).await.unwrap() {
        let search = format!(
            "SELECT FROM hookwax.{} t WHERE strpos(t::text, $1) > 0 OR strpos(t::text, $2) > 0",
            table.get::<_, &str>(0)
        );
        if !client.query(&search, &[&words, &hex::encode(words)]).await.unwrap().is_empty() {
            return true;
        }
    }
    false
}
