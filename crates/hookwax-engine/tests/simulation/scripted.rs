//! Stories that chance would not draw: one node, and receivers that follow a script.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hookwax_core::{EndpointId, Status, Time};
use hookwax_engine::ops::PublishRequest;
use hookwax_engine::transport::{Client, Profile, SendError, Transport};
use hookwax_engine::{Clock, Engine, Parts, Settings};
use hookwax_store::memory::{Database, Direct, Link, MemoryStore, Tables};
use hookwax_store::{Commit, Committed, OutboxRow};
use http::{Request, Response};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::dice::Dice;
use crate::process::MASTER_KEY;
use crate::world::START;

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const ROUND_TRIP: Duration = Duration::from_millis(10);

/// The clock and the receivers, which are named by their URL's path.
#[derive(Clone)]
struct Outside {
    began: Instant,
    skipped: Arc<Mutex<Duration>>,
    /// Each one's status, or `None` while it does not answer.
    answers: Arc<Mutex<HashMap<String, Option<u16>>>>,
}

impl Clock for Outside {
    fn now(&self) -> Time {
        START + self.began.elapsed() + *self.skipped.lock().unwrap()
    }
}

#[async_trait]
impl Transport for Outside {
    fn client(&self, _: Profile<'_>) -> Result<Arc<dyn Client>, String> {
        Ok(Arc::new(self.clone()))
    }

    async fn resolve(&self, _: &str) -> Result<Vec<IpAddr>, String> {
        Err("there is no DNS here".into())
    }
}

#[async_trait]
impl Client for Outside {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, SendError> {
        let answer = self.answers.lock().unwrap()[&request.uri().path()[1..]];
        let Some(status) = answer else { return std::future::pending().await };
        sleep(ROUND_TRIP).await;
        Ok(Response::builder().status(status).body(Bytes::new()).unwrap())
    }
}

struct Node {
    engine: Engine,
    database: Database,
    outside: Outside,
}

impl Node {
    async fn start() -> Node {
        Node::on(|database| database.alone(Arc::new(Direct))).await
    }

    async fn on(store: impl FnOnce(&Database) -> MemoryStore) -> Node {
        let outside =
            Outside { began: Instant::now(), skipped: Arc::default(), answers: Arc::default() };
        let database = Database::default();
        let parts = Parts {
            clock: Arc::new(outside.clone()),
            random: Arc::new(Dice::new(0)),
            ..Parts::new(Arc::new(store(&database)), Arc::new(outside.clone()))
        };
        let settings = Settings::new(MASTER_KEY.parse().unwrap(), "operator-key".into());
        Node { engine: Engine::start(parts, settings).await.unwrap(), database, outside }
    }

    /// An endpoint for the events of type `name`, whose receiver accepts them for now.
    async fn add(&self, name: &str, mut settings: Value) -> EndpointId {
        self.answer(name, Some(200));
        settings["url"] = json!(format!("https://receiver.example/{name}"));
        (settings["event_types"], settings["shared"]) = (json!([name]), json!(true));
        let input = serde_json::from_value(settings).unwrap();
        self.engine.create_endpoint(&self.engine.operator(), input).await.unwrap().id
    }

    fn answer(&self, name: &str, status: Option<u16>) {
        self.outside.answers.lock().unwrap().insert(name.into(), status);
    }

    async fn publish(&self, name: &str, count: usize, size: usize) {
        let event = json!({"event_type": name, "data": "x".repeat(size)});
        let body = Bytes::from(format!("[{}]", vec![event.to_string(); count].join(",")));
        let caller = self.engine.operator();
        let room = self.engine.reserve(&caller, body.len()).await.unwrap();
        let request = PublishRequest { body, idempotency_key: None, traceparent: None, room };
        self.engine.publish(&caller, request).await.unwrap();
    }

    fn count(&self, endpoint: EndpointId, status: Status) -> usize {
        let tables = self.database.tables();
        let own = tables.deliveries.iter().filter(|(id, _)| id.endpoint == endpoint);
        own.filter(|(_, delivery)| delivery.status == status).count()
    }

    /// Moves the wall clock, without the cost of living through each second.
    async fn skip(&self, time: Duration) {
        *self.outside.skipped.lock().unwrap() += time;
        sleep(120 * SECOND).await;
    }

    async fn status(&self, endpoint: EndpointId) -> Value {
        json!(self.engine.endpoint(&self.engine.operator(), endpoint).await.unwrap())["status"]
            .take()
    }
}

/// Endpoints that have earned a window of `in_flight` fall silent with a window's worth to send.
/// Gives how many of 50 events a healthy endpoint has got at once, and a few seconds later.
async fn beside_silent_endpoints(endpoints: usize, in_flight: usize, size: usize) -> [usize; 2] {
    let node = Node::start().await;
    for _ in 0..endpoints {
        node.add("busy", json!({"max_in_flight": in_flight, "timeout_ms": 120_000})).await;
    }
    let healthy = node.add("healthy", json!({})).await;
    node.publish("busy", in_flight, 1).await;
    sleep(SECOND).await;
    node.answer("busy", None);
    node.publish("busy", in_flight, size).await;
    sleep(ROUND_TRIP).await;

    node.publish("healthy", 50, 2 * size).await;
    sleep(SECOND).await;
    let at_once = node.count(healthy, Status::Delivered);
    sleep(4 * SECOND).await;
    [at_once, node.count(healthy, Status::Delivered)]
}

// That nothing arrives at once shows that the silent ones had taken all there was.

#[tokio::test(start_paused = true)]
async fn busy_endpoints_that_fall_silent_give_back_the_requests_in_flight() {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    // The engine allows a sixth of this in flight, and each test has a process of its own.
    let lowered = rustix::process::Rlimit { current: Some(1024), ..limit };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, lowered).unwrap();
    assert_eq!(beside_silent_endpoints(4, 64, 1).await, [0, 50]);
}

#[tokio::test(start_paused = true)]
async fn busy_endpoints_that_fall_silent_give_back_their_memory() {
    assert_eq!(beside_silent_endpoints(24, 8, 120_000).await, [0, 50]);
}

#[tokio::test(start_paused = true)]
async fn large_events_for_endpoints_that_never_answer_leave_room_for_others() {
    let node = Node::start().await;
    for _ in 0..60 {
        node.add("silent", json!({"timeout_ms": 120_000})).await;
    }
    let healthy = node.add("healthy", json!({})).await;
    node.answer("silent", None);
    node.publish("silent", 1, 1_000_000).await;
    for round in 1..=10 {
        node.publish("healthy", 100, 1000).await;
        sleep(SECOND).await;
        assert_eq!(node.count(healthy, Status::Delivered), 100 * round);
    }
}

/// Fails the first commit that it carries.
struct FailsOnce(AtomicBool);

impl Link for FailsOnce {
    fn commit(&self, tables: &mut Tables, commit: &Commit) -> hookwax_store::Result<Committed> {
        match self.0.swap(true, Ordering::Relaxed) {
            true => tables.commit(commit),
            false => Err(hookwax_store::Error::Unavailable("the connection broke".into())),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn outbox_rows_keep_their_order_when_one_of_their_commits_fails() {
    let node = Node::on(|database| database.shared(Arc::new(FailsOnce(false.into())))).await;
    // So many deliveries that the rows do not fit in one commit.
    for _ in 0..10 {
        let endpoint = node.add("wide", json!({})).await;
        node.engine.pause_endpoint(&node.engine.operator(), endpoint).await.unwrap();
    }
    for id in 0..1000 {
        node.database.tables().publish(OutboxRow {
            id,
            created_at: START,
            event_id: id.to_string(),
            event_type: "wide".into(),
            occurred_at: START.to_string(),
            partner: None,
            ordering_key: None,
            data: "{}".into(),
            refusal: None,
        });
    }
    sleep(20 * SECOND).await;
    let tables = node.database.tables();
    let stored = tables.events.values().map(|event| event.new.event_id.clone());
    assert!(stored.eq((0..1000).map(|id| id.to_string())));
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_an_hour_ends_with_everything_delivered() {
    let node = Node::start().await;
    let endpoint = node.add("down", json!({})).await;
    node.answer("down", Some(503));
    for _ in 0..60 {
        node.publish("down", 10, 1).await;
        sleep(60 * SECOND).await;
    }
    node.answer("down", Some(200));
    sleep(70 * SECOND).await;
    assert_eq!(node.count(endpoint, Status::Delivered), 600);
}

#[tokio::test(start_paused = true)]
async fn after_72_hours_of_failure_the_endpoint_is_disabled_and_keeps_its_events() {
    let node = Node::start().await;
    let endpoint = node.add("down", json!({})).await;
    node.answer("down", Some(503));
    node.publish("down", 20, 1).await;
    sleep(10 * SECOND).await;
    node.skip(71 * HOUR).await;
    assert_ne!(node.status(endpoint).await, "disabled");
    node.skip(HOUR).await;
    assert_eq!(node.status(endpoint).await, "disabled");

    node.answer("down", Some(200));
    node.engine.resume_endpoint(&node.engine.operator(), endpoint).await.unwrap();
    sleep(5 * SECOND).await;
    assert_eq!(node.count(endpoint, Status::Delivered), 20);
}
