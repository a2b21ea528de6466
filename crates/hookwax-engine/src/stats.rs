//! Counts for Prometheus and for the dashboard's charts.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use hookwax_core::lane::Next;
use hookwax_core::{EndpointId, Time};
use hookwax_store::{LATENCY_BOUNDS_MS, Outcome, Rollup};
use prometheus_client::metrics::{counter::Counter, family::Family, histogram::Histogram};
use prometheus_client::registry::Registry;

/// The length of one of the whole server's roll-ups.
pub const SERVER_PERIOD: Duration = Duration::from_secs(60);
/// The length of one of an endpoint's.
pub const ENDPOINT_PERIOD: Duration = Duration::from_secs(3600);

const OUTCOMES: [&str; 4] = ["delivered", "retry", "dead", "probe"];

pub(crate) type Rollups = BTreeMap<(Option<EndpointId>, Time), Rollup>;

pub(crate) struct Stats {
    pub registry: Registry,
    accepted: Counter,
    pub turned_away: Counter,
    attempts: [Counter; OUTCOMES.len()],
    duration: Histogram,
    unwritten: Mutex<Rollups>,
}

impl Default for Stats {
    fn default() -> Self {
        let (accepted, turned_away) = (Counter::default(), Counter::default());
        let by_outcome = Family::<[(&str, &str); 1], Counter>::default();
        let attempts =
            OUTCOMES.map(|outcome| by_outcome.get_or_create(&[("outcome", outcome)]).clone());
        let duration = Histogram::new(LATENCY_BOUNDS_MS.map(|bound| f64::from(bound) / 1000.0));
        let mut registry = Registry::with_prefix("hookwax");
        registry.register("events_accepted", "Events stored, without duplicates", accepted.clone());
        registry.register(
            "publishes_turned_away",
            "Requests answered 503 for lack of room",
            turned_away.clone(),
        );
        registry.register("attempts", "Attempts by what followed them", by_outcome);
        registry.register("attempt_duration_seconds", "How long receivers take", duration.clone());
        Stats { registry, accepted, turned_away, attempts, duration, unwritten: Mutex::default() }
    }
}

impl Stats {
    /// The roll-ups that the store does not have yet.
    pub fn unwritten(&self) -> MutexGuard<'_, Rollups> {
        self.unwritten.lock().expect("no holder of the roll-ups panics")
    }

    pub fn committed(&self, now: Time, accepted: u64, outcomes: &[Outcome]) {
        self.accepted.inc_by(accepted);
        let mut unwritten = self.unwritten();
        let mut server = Rollup { start: now.floor(SERVER_PERIOD), accepted, ..Rollup::default() };
        for same in outcomes.chunk_by(|a, b| a.delivery.endpoint == b.delivery.endpoint) {
            let mut counts = Rollup::default();
            same.iter().for_each(|outcome| self.count(outcome, &mut counts));
            add_counts(&mut server, &counts);
            let (endpoint, start) = (Some(same[0].delivery.endpoint), now.floor(ENDPOINT_PERIOD));
            merge(&mut unwritten, &Rollup { endpoint, start, ..counts });
        }
        merge(&mut unwritten, &server);
    }

    fn count(&self, outcome: &Outcome, rollup: &mut Rollup) {
        let [delivered, retry, dead, probe] = &self.attempts;
        rollup.dead += u64::from(matches!(outcome.next, Next::Dead { .. }));
        let Some(last) = outcome.attempts.last() else { return };
        let (counter, total) = match outcome.next {
            Next::Delivered => (delivered, &mut rollup.delivered),
            Next::Retry { .. } if outcome.counts => (retry, &mut rollup.failed),
            Next::Retry { .. } => (probe, &mut rollup.failed),
            Next::Dead { .. } => (dead, &mut rollup.failed),
        };
        counter.inc();
        *total += 1;
        self.duration.observe(f64::from(last.duration_ms) / 1000.0);
        rollup.latency[LATENCY_BOUNDS_MS.partition_point(|&bound| bound < last.duration_ms)] += 1;
    }
}

pub(crate) fn merge(rollups: &mut Rollups, more: &Rollup) {
    let Rollup { endpoint, start, .. } = *more;
    let empty = || Rollup { endpoint, start, ..Rollup::default() };
    add_counts(rollups.entry((endpoint, start)).or_insert_with(empty), more);
}

fn add_counts(sum: &mut Rollup, more: &Rollup) {
    sum.accepted += more.accepted;
    sum.delivered += more.delivered;
    sum.failed += more.failed;
    sum.dead += more.dead;
    sum.latency.iter_mut().zip(more.latency).for_each(|(sum, more)| *sum += more);
}
