//! Seeded runs of mixed writes, after each of which a store must say what the in-memory one says.

use std::collections::BTreeMap;
use std::fmt::Debug;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::*;

const SEEDS: u64 = 2;
const STEPS: i64 = 150;

/// Drives one store, and notes all that it says. Events go by their place in the order of
/// acceptance, since seqs are each store's own choice.
struct Run<'a> {
    store: &'a dyn Store,
    dice: Xoshiro256PlusPlus,
    places: BTreeMap<EventSeq, EventSeq>,
    /// The generation and step of each delivery when it was last seen to be due.
    tried: BTreeMap<DeliveryId, (u32, u32)>,
    said: Vec<String>,
}

impl Run<'_> {
    fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among.choose(&mut self.dice).unwrap().clone()
    }

    fn some_of<T>(&mut self, all: impl IntoIterator<Item = T>, share: f64) -> Vec<T> {
        all.into_iter().filter(|_| self.dice.random_bool(share)).collect()
    }

    fn note(&mut self, what: impl Debug) {
        self.said.push(format!("{what:?}"));
    }

    fn line(&mut self) -> Option<String> {
        self.pick(&[None, Some("x"), Some("y")]).map(String::from)
    }

    fn delivery(&mut self, endpoint: EndpointId) -> NewDelivery {
        NewDelivery { line: self.line(), ..to(endpoint) }
    }

    fn event(&mut self) -> NewEvent {
        let name = self.dice.random_range(0..60).to_string();
        let endpoints = self.some_of([A, B], 0.6);
        NewEvent {
            fingerprint: [self.dice.random_bool(0.2).into(); 16],
            deliveries: endpoints.into_iter().map(|endpoint| self.delivery(endpoint)).collect(),
            ..of_partner(self.pick(&["", "acme"]), event(&name, &[]))
        }
    }

    /// For a delivery as it was last seen, so some are late and some are repeats.
    fn outcome(
        &mut self,
        now: Time,
        (id, (generation, step)): (DeliveryId, (u32, u32)),
    ) -> Outcome {
        let later = Next::Retry { due_at: Time(now.0 + 5000) };
        let next = self.pick(&[Next::Delivered, later, DEAD, Next::Dead { holds_line: true }]);
        let (counts, trips) = (self.dice.random(), self.dice.random());
        let alerts = vec![note(AlertKind::DeliveryDead, Some(id.endpoint), "example")];
        Outcome { generation, step: step + 1, counts, trips, alerts, ..outcome(id, next) }
    }

    async fn commit(&mut self, now: Time) {
        let sizes = self.some_of([1, 3], 0.5).into_iter();
        let batches = sizes.map(|size| (0..size).map(|_| self.event()).collect()).collect();
        let tried = self.some_of(self.tried.clone(), 0.15).into_iter();
        let outcomes = tried.map(|tried| self.outcome(now, tried)).collect();
        let commit = Commit { now, batches, outcomes, ..Commit::default() };
        let mut committed = self.store.commit(&commit).await.unwrap();
        for batch in &mut committed.batches {
            let BatchResult::Stored(stored) = batch else { continue };
            for stored in stored {
                let next = EventSeq(self.places.len() as i64);
                stored.seq = *self.places.entry(stored.seq).or_insert(next);
            }
        }
        self.note(committed);
    }

    async fn write(&mut self, now: Time) {
        let store = self.store;
        let some_events = self.some_of(Vec::from_iter(self.places.keys().copied()), 0.05);
        let count = match self.dice.random_range(0..20) {
            0..10 => return self.commit(now).await,
            10..15 => {
                let rows = self.some_of(store.deliveries(any_delivery()).await.unwrap(), 0.1);
                let aim =
                    |it: &DeliveryRow| Target { line: self.line(), ..target(it.id, it.status) };
                let targets = rows.iter().map(aim).collect();
                let change =
                    self.pick(&[REPLAY, DISCARD, Change::Replay { body: Some("fix".into()) }]);
                store.revise(Revision { now, targets, change, audit: None }).await.unwrap().len()
                    as u64
            }
            15 => {
                let new = some_events.into_iter().map(|seq| (seq, self.delivery(B))).collect();
                store.add_deliveries(new, now).await.unwrap()
            }
            16 => store.dissolve_lines(A, now, 1000).await.unwrap(),
            17 if !some_events.is_empty() => {
                store.erase_payload(some_events[0], now).await.unwrap().len() as u64
            }
            _ => prune(store, Time(now.0 - 10_000)).await,
        };
        self.note(count);
    }

    async fn look(&mut self) {
        for row in self.store.deliveries(any_delivery()).await.unwrap() {
            self.note(DeliveryRow { id: id(self.places[&row.id.event], row.id.endpoint), ..row });
        }
        for endpoint in [A, B] {
            for work in self.store.due(due_query(endpoint, at(1_000_000))).await.unwrap().work {
                self.tried.insert(id(work.event, endpoint), (work.generation, work.step));
                self.note(Work { event: self.places[&work.event], ..work });
            }
        }
        self.note((tallies(self.store).await, self.store.oldest_pending(None).await.unwrap()));
        self.note(Vec::from_iter(alerts(self.store).await.iter().map(|alert| alert.count)));
    }
}

async fn all_that_it_says(store: &dyn Store, seed: u64) -> Vec<String> {
    let dice = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut run = Run { store, dice, places: [].into(), tried: [].into(), said: Vec::new() };
    for step in 0..STEPS {
        run.note(step);
        run.write(at(step)).await;
        run.look().await;
    }
    run.said
}

macro_rules! agrees {
    ($test:ident, $backend:ident) => {
        #[tokio::test]
        async fn $test() {
            for seed in 0..SEEDS {
                let ((store, _place), (model, _)) =
                    (crate::$backend::fresh().await, crate::memory::fresh().await);
                let expected = all_that_it_says(&model, seed).await;
                let said = all_that_it_says(&store, seed).await;
                for (line, (said, expected)) in said.iter().zip(&expected).enumerate() {
                    assert_eq!(said, expected, "seed {seed}, line {line}");
                }
                store.close().await;
            }
        }
    };
}

agrees!(sqlite_agrees_with_the_model, sqlite);
agrees!(postgres_agrees_with_the_model, postgres);
