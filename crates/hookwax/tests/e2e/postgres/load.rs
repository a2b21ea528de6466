//! Steady publishing through several nodes to many endpoints, with a ledger of what arrives.

use std::collections::HashSet;
use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

use crate::support::*;

/// Enough that every node owns some. Each has one publisher, whose events are numbered in order.
const ENDPOINTS: usize = 24;

const PACE: Duration = Duration::from_millis(100);

/// After this a publisher takes the same event to the next node, as a load balancer would.
const FIRST_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Ledger {
    accepted: HashSet<String>,
    arrived: HashSet<String>,
    /// For each endpoint, its events' numbers in order of first arrival.
    firsts: [Vec<u64>; ENDPOINTS],
    latest: [Option<Instant>; ENDPOINTS],
    /// These two are since the last report.
    duplicates: usize,
    longest_silence: Duration,
}

impl Ledger {
    fn record(&mut self, request: &Received) {
        if !self.arrived.insert(request.event_id.clone()) {
            self.duplicates += 1;
            return;
        }
        let (endpoint, number) = request.event_id.split_once('-').unwrap();
        let endpoint: usize = endpoint.parse().unwrap();
        self.firsts[endpoint].push(number.parse().unwrap());
        if let Some(before) = self.latest[endpoint].replace(request.at) {
            self.longest_silence = self.longest_silence.max(request.at - before);
        }
    }
}

pub struct Load {
    ledger: Arc<Mutex<Ledger>>,
    stop: Arc<AtomicBool>,
    publishers: JoinSet<()>,
    _receiver: Receiver,
}

impl Load {
    pub async fn start(nodes: &[Server], mut settings: Value) -> Load {
        let ledger = Arc::new(Mutex::new(Ledger::default()));
        let shared = ledger.clone();
        let receiver = Receiver::scripted(move |request| {
            shared.lock().unwrap().record(request);
            // Keeps some requests under way whenever a fault strikes.
            request.accept().after(tokio::time::sleep(PACE / 4))
        })
        .await;
        settings["retry"] = json!({"max_attempts": 50, "base_ms": 50, "cap_ms": 500});
        for endpoint in 0..ENDPOINTS {
            settings["event_types"] = json!([format!("load.to{endpoint}")]);
            nodes[endpoint % nodes.len()].add_endpoint(&receiver, settings.clone()).await;
        }
        let (stop, mut publishers) = (Arc::new(AtomicBool::new(false)), JoinSet::new());
        for endpoint in 0..ENDPOINTS {
            let apis = nodes.iter().map(|node| Api::clone(node)).collect();
            publishers.spawn(publish(endpoint, apis, ledger.clone(), stop.clone()));
        }
        Load { ledger, stop, publishers, _receiver: receiver }
    }

    /// Waits until every endpoint has got several events more. Prints the longest that one has
    /// gone without since the last call, which is the time that it took to recover.
    pub async fn keeps_flowing(&self, situation: &str) {
        let counts = || self.ledger.lock().unwrap().firsts.each_ref().map(Vec::len);
        let before = counts();
        let flowing = async || counts().iter().zip(before).all(|(now, then)| *now >= then + 10);
        eventually(&format!("deliveries {situation}"), flowing).await;
        let mut ledger = self.ledger.lock().unwrap();
        let (silence, duplicates) =
            (take(&mut ledger.longest_silence), take(&mut ledger.duplicates));
        println!("{situation}: longest silence {silence:.1?}, {duplicates} duplicates");
    }

    /// Stops publishing, and checks that every accepted event arrived and is recorded as
    /// delivered, once. Gives each endpoint's numbers in order of first arrival.
    pub async fn finish(self, api: &Api) -> [Vec<u64>; ENDPOINTS] {
        self.stop.store(true, Ordering::Relaxed);
        self.publishers.join_all().await;
        let pending = async || api.list("/v1/deliveries?status=pending").await.is_empty();
        eventually("nothing to be pending", pending).await;
        let deliveries = api.list("/v1/deliveries").await;
        let ledger = self.ledger.lock().unwrap();
        let lost: Vec<_> = ledger.accepted.difference(&ledger.arrived).collect();
        assert!(lost.is_empty(), "accepted and never delivered: {lost:?}");
        assert_eq!(deliveries.len(), ledger.accepted.len());
        assert_eq!(deliveries.iter().find(|delivery| delivery["status"] != "delivered"), None);
        println!("{} accepted, none lost", deliveries.len());
        ledger.firsts.clone()
    }
}

async fn publish(
    endpoint: usize,
    apis: Vec<Api>,
    ledger: Arc<Mutex<Ledger>>,
    stop: Arc<AtomicBool>,
) {
    let mut turn = endpoint;
    for number in (0..).take_while(|_| !stop.load(Ordering::Relaxed)) {
        let (id, event_type) = (format!("{endpoint}-{number}"), format!("load.to{endpoint}"));
        let event =
            json!({"event_id": id, "event_type": event_type, "ordering_key": "k", "data": 1});
        let (deadline, mut timeout) = (Instant::now() + PATIENCE, FIRST_TIMEOUT);
        loop {
            let api = &apis[turn % apis.len()];
            turn += 1;
            let request = api.try_send("POST", "/v1/events", &[], event.to_string());
            match tokio::time::timeout(timeout, request).await {
                Ok(Ok(answer)) if answer.status == 202 => break,
                Ok(Ok(answer)) => assert_eq!(answer.status, 503, "{answer:?}"),
                Ok(Err(_)) => {}
                Err(_) => timeout *= 2,
            }
            assert!(Instant::now() < deadline, "no node accepts {id}");
            tokio::time::sleep(PACE / 4).await;
        }
        ledger.lock().unwrap().accepted.insert(id);
        tokio::time::sleep(PACE).await;
    }
}
