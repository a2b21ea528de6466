//! Publishers of four kinds, receivers that fail in every way, and a ledger between them.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::support::*;

#[derive(Clone, Copy)]
struct Stream {
    name: &'static str,
    /// Events in a request.
    batch: u64,
    endpoints: usize,
    ordered: bool,
    pause: Duration,
}

const SINGLE: Stream = Stream {
    name: "single",
    batch: 1,
    endpoints: 1,
    ordered: false,
    pause: Duration::from_millis(200),
};
const STREAMS: [Stream; 4] = [
    SINGLE,
    Stream { name: "batch", batch: 20, pause: Duration::from_secs(1), ..SINGLE },
    Stream { name: "fanned", endpoints: 4, pause: Duration::from_millis(400), ..SINGLE },
    Stream { name: "ordered", batch: 2, ordered: true, ..SINGLE },
];
const ORDERING_KEYS: u64 = 8;

/// A stream, one of its endpoints, and an event's number in the stream.
type Delivery = (&'static str, usize, u64);

#[derive(Default)]
struct Ledger {
    events: u64,
    owed: HashSet<Delivery>,
    arrived: HashSet<Delivery>,
    failures: u64,
    duplicates: u64,
    latest_of_key: HashMap<u64, u64>,
    out_of_order: Vec<u64>,
}

impl Ledger {
    fn answer(&mut self, stream: Stream, endpoint: usize, request: &Received) -> Reply {
        let number = request.json()["data"]["number"].as_u64().unwrap();
        if let Some(failure) = failure(number, request.attempt) {
            self.failures += 1;
            return failure;
        }
        if !self.arrived.insert((stream.name, endpoint, number)) {
            self.duplicates += 1;
        } else if stream.ordered
            && self.latest_of_key.insert(number % ORDERING_KEYS, number) > Some(number)
        {
            self.out_of_order.push(number);
        }
        // Keeps some requests under way whenever the server is killed.
        request.accept().after(sleep(Duration::from_millis(20)))
    }
}

fn failure(number: u64, attempt: usize) -> Option<Reply> {
    match (number % 50, attempt) {
        (1, 1) => Some(Reply::status(400)),
        (2, 1) => Some(Reply::hang()),
        (13, 1 | 2) => Some(Reply::hang_up()),
        (24 | 35, 1..=3) => Some(Reply::status(503).body("down for maintenance")),
        (46, 1) => Some(Reply::status(429)),
        _ => None,
    }
}

#[derive(Clone)]
struct Shared {
    api: Api,
    ledger: Arc<Mutex<Ledger>>,
    stop: Arc<AtomicBool>,
}

pub struct Traffic {
    shared: Shared,
    tasks: JoinSet<()>,
    _receivers: Vec<Receiver>,
}

impl Traffic {
    pub async fn start(api: &Api) -> Traffic {
        let shared = Shared { api: api.clone(), ledger: Arc::default(), stop: Arc::default() };
        let (mut tasks, mut receivers) = (JoinSet::new(), Vec::new());
        for stream in STREAMS {
            for endpoint in 0..stream.endpoints {
                let ledger = shared.ledger.clone();
                let receiver = Receiver::scripted(move |request| {
                    ledger.lock().unwrap().answer(stream, endpoint, request)
                })
                .await;
                let settings =
                    json!({"partner": stream.name, "ordered": stream.ordered, "timeout_ms": 2000});
                api.add_endpoint(&receiver, settings).await;
                receivers.push(receiver);
            }
            tasks.spawn(shared.clone().publish(stream));
        }
        tasks.spawn(shared.clone().keep_replaying());
        Traffic { shared, tasks, _receivers: receivers }
    }

    /// Waits for an event to be accepted, so that even on a slow machine a kill has work to hit.
    pub async fn accepts_more(&self) {
        let events = || self.shared.ledger.lock().unwrap().events;
        let before = events();
        eventually("one more event", async || events() > before).await;
    }

    /// Stops publishing, and checks that everything accepted arrives, in order where promised.
    pub async fn finish(&mut self) {
        self.shared.stop.store(true, Ordering::Relaxed);
        std::mem::take(&mut self.tasks).join_all().await;
        eventually("every accepted event to arrive", async || {
            self.shared.replay_dead_letters().await;
            let ledger = self.shared.ledger.lock().unwrap();
            let missing: Vec<_> = ledger.owed.difference(&ledger.arrived).take(20).collect();
            if missing.is_empty() { Ok(()) } else { Err(format!("{missing:?} missing")) }
        })
        .await;
        // On a slow machine, what has arrived may still have timed out for the sender.
        eventually("every delivery to be finished", async || {
            let api = &self.shared.api;
            self.shared.replay_dead_letters().await;
            api.list("/v1/deliveries?status=pending").await.is_empty()
                && api.list("/v1/deliveries?status=dead").await.is_empty()
                && api.list("/v1/deliveries?status=pending").await.is_empty()
        })
        .await;
        println!("none lost: {self}");
        let ledger = self.shared.ledger.lock().unwrap();
        assert_eq!(ledger.arrived.len(), ledger.owed.len());
        assert_eq!(ledger.out_of_order, [0; 0]);
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ledger = self.shared.ledger.lock().unwrap();
        let Ledger { events, failures, duplicates, .. } = *ledger;
        let (arrived, owed) = (ledger.arrived.len(), ledger.owed.len());
        write!(out, "{events} events, {arrived} of {owed} deliveries, ")?;
        write!(out, "{failures} failed attempts, {duplicates} duplicates")
    }
}

impl Shared {
    fn runs(&self) -> bool {
        !self.stop.load(Ordering::Relaxed)
    }

    /// Sends a request until a server takes it.
    async fn post(&self, path: &str, body: Value) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            match self.api.try_send("POST", path, &[], body.to_string()).await {
                Ok(answer) if answer.status != 503 => return drop(answer.ok()),
                other => assert!(Instant::now() < deadline, "{path}: {other:?}"),
            }
            sleep(Duration::from_millis(50)).await;
        }
    }

    async fn publish(self, stream: Stream) {
        for request in (0..).take_while(|_| self.runs()) {
            let numbers = request * stream.batch..(request + 1) * stream.batch;
            let mut events: Vec<_> = numbers.clone().map(|number| event(stream, number)).collect();
            let body = if stream.batch == 1 { events.remove(0) } else { events.into() };
            self.post("/v1/events", body).await;
            for number in numbers {
                let mut ledger = self.ledger.lock().unwrap();
                ledger.events += 1;
                ledger.owed.extend((0..stream.endpoints).map(|to| (stream.name, to, number)));
            }
            sleep(stream.pause).await;
        }
    }

    async fn replay_dead_letters(&self) {
        self.post("/v1/deliveries/replay", json!({"all": true})).await;
    }

    async fn keep_replaying(self) {
        while self.runs() {
            self.replay_dead_letters().await;
            sleep(Duration::from_secs(2)).await;
        }
    }
}

fn event(stream: Stream, number: u64) -> Value {
    let text = "x".repeat(if number % 100 == 7 { 50_000 } else { 1000 });
    json!({
        "event_id": format!("event-{number}"),
        "event_type": "soak.tick",
        "partner": stream.name,
        "ordering_key": format!("key-{}", number % ORDERING_KEYS),
        "data": {"number": number, "text": text},
    })
}
