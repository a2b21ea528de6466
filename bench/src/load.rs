//! The load generator: as fast as the answers come, or on a fixed schedule.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use http::StatusCode;
use tokio::sync::{Mutex, mpsc};

use crate::client::Connection;
use crate::events::Events;
use crate::receiver::Receiver;

const PAUSE_AFTER_503: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Load {
    pub events: usize,
    pub batch: usize,
    pub connections: usize,
    /// Endpoints that get each event.
    pub fan_out: usize,
}

impl Load {
    pub fn single(events: usize) -> Load {
        Load { events, batch: 1, connections: 64, fan_out: 1 }
    }

    pub fn batches(events: usize) -> Load {
        Load { events, batch: 100, connections: 4, fan_out: 1 }
    }

    /// Deliveries a second, from the first publish to the last arrival.
    pub async fn rate(self, to: SocketAddr, events: &Events, receiver: &Receiver) -> Result<f64> {
        receiver.expect(self.events);
        let began = Instant::now();
        self.publish(to, events).await?;
        let deliveries = self.events * self.fan_out;
        Ok(deliveries as f64 / (receiver.wait_for(deliveries).await? - began).as_secs_f64())
    }

    /// Answers with how long each 503 took; those requests are sent again.
    pub async fn publish(self, to: SocketAddr, events: &Events) -> Result<Vec<Duration>> {
        let next = Arc::new(AtomicUsize::new(0));
        let publishers = (0..self.connections).map(|_| {
            let (next, events) = (next.clone(), events.clone());
            tokio::spawn(async move {
                let (mut connection, mut refusals) = (Connection::open(to).await?, Vec::new());
                loop {
                    let first = next.fetch_add(self.batch, Relaxed);
                    if first >= self.events {
                        return anyhow::Ok(refusals);
                    }
                    let numbers = first..self.events.min(first + self.batch);
                    while let Some(took) = post(&mut connection, &events, numbers.clone()).await? {
                        refusals.push(took);
                        tokio::time::sleep(PAUSE_AFTER_503).await;
                    }
                }
            })
        });
        let refusals: Result<Vec<_>> = try_join_all(publishers).await?.into_iter().collect();
        Ok(refusals?.concat())
    }
}

/// Answers with how long it took, if the answer was a 503.
async fn post(
    connection: &mut Connection,
    events: &Events,
    numbers: std::ops::Range<usize>,
) -> Result<Option<Duration>> {
    let (request, began) = (events.request(numbers)?, Instant::now());
    let response = connection.send(request).await?;
    if response.status() == StatusCode::SERVICE_UNAVAILABLE {
        return Ok(Some(began.elapsed()));
    }
    ensure!(
        response.status().is_success(),
        "publishing: {} {:?}",
        response.status(),
        response.body()
    );
    Ok(None)
}

#[derive(Clone, Copy)]
pub struct Schedule {
    pub events: usize,
    pub per_second: u32,
    /// How many of them go to an endpoint that takes them.
    pub arriving: usize,
}

impl Schedule {
    /// The 99th percentile in milliseconds, counted from when each event was due to be published.
    pub async fn p99(self, to: SocketAddr, events: &Events, receiver: &Receiver) -> Result<f64> {
        receiver.expect(self.events);
        receiver.arrivals().times = Some(Vec::new());
        let connections = try_join_all((0..16).map(|_| Connection::open(to))).await?;
        let start = Instant::now() + Duration::from_millis(50);
        let due = move |n: usize| start + Duration::from_secs(n as u64) / self.per_second;
        let (ticks, queue) = mpsc::unbounded_channel();
        // A thread of its own, because tokio's timers are only good to a millisecond.
        std::thread::spawn(move || {
            (0..self.events).try_for_each(|n| {
                std::thread::sleep(due(n).saturating_duration_since(Instant::now()));
                ticks.send(n)
            })
        });
        let queue = &Mutex::new(queue);
        let publishers = connections.into_iter().map(|mut connection| async move {
            loop {
                let Some(n) = queue.lock().await.recv().await else { return Ok(()) };
                ensure!(
                    post(&mut connection, events, n..n + 1).await?.is_none(),
                    "503 at a gentle rate"
                );
            }
        });
        try_join_all(publishers).await?;
        receiver.wait_for(self.arriving).await?;
        let times = receiver.arrivals().times.take().unwrap_or_default();
        Ok(percentile(times.into_iter().map(|(n, arrived)| arrived - due(n)).collect(), 0.99))
    }
}

/// In milliseconds; 0 for no samples.
pub fn percentile(mut samples: Vec<Duration>, share: f64) -> f64 {
    samples.sort_unstable();
    let rank = ((samples.len() as f64 * share).ceil() as usize).saturating_sub(1);
    samples.get(rank).map_or(0.0, |sample| sample.as_secs_f64() * 1000.0)
}
