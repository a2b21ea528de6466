//! Publishers, an operator, and bad luck.

use std::sync::Arc;

use futures_util::future::join_all;
use hookwax_core::{DeliveryId, Status};
use hookwax_engine::ops::{PublishRequest, Published, ReplayInput, RotateInput};
use hookwax_engine::{Engine, Error, Result};
use hookwax_store::OutboxRow;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::plan::{EVENT_TYPES, Mishap, NEW_SECRET};
use crate::process::Process;
use crate::referee::Rule;
use crate::world::World;

/// Returns once the storm is over and every node is back.
pub async fn storm(world: &Arc<World>) {
    let plan = &world.plan;
    let rotating = (0..plan.endpoints.len()).filter(|&index| plan.endpoints[index].rotates);
    tokio::join!(
        join_all((0..2).map(|publisher| publish(world, publisher))),
        join_all((0..plan.nodes).map(|node| suffer(world, node))),
        join_all(rotating.map(|index| rotate(world, index))),
        use_outbox(world),
        operate(world),
    );
}

/// Asks any node, as through a load balancer, until one gives an answer other than 503.
async fn ask<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    world: &World,
    request: impl Fn(Engine) -> F,
) -> Result<T> {
    loop {
        let process = world.dice.pick(&world.serving.lock().unwrap());
        if let Some(process) = process {
            match process.serve(&request).await {
                None | Some(Err(Error::Unavailable(_))) => {}
                Some(answer) => return answer,
            }
        }
        sleep(world.dice.millis(20..400)).await;
    }
}

/// Calls one of the engine's operations with the server's own key.
macro_rules! call {
    ($world:expr, $operation:ident($($argument:expr),*)) => {
        ask($world, |engine| async move { engine.$operation(&engine.operator(), $($argument),*).await })
    };
}

pub async fn create_endpoints(world: &World) {
    for (index, plan) in world.plan.endpoints.iter().enumerate() {
        let created = ask(world, |engine| {
            let input = serde_json::from_value(plan.input(index)).unwrap();
            async move { engine.create_endpoint(&engine.operator(), input).await }
        });
        let id = created.await.unwrap().id;
        world.referee().endpoints.push(id);
    }
}

fn new_event(world: &World, id: String) -> Value {
    let (event_type, key) = (world.dice.pick(&EVENT_TYPES), world.dice.pick(&["x", "y", "z"]));
    json!({"event_id": id, "event_type": event_type, "ordering_key": key, "data": {"of": id}})
}

async fn publish(world: &World, publisher: u32) {
    for round in (0..).take_while(|_| world.stormy()) {
        let size = world.dice.pick(&[1, 1, 1, 2, 3, 10]);
        let batch = Vec::from_iter(
            (0..size).map(|n| new_event(world, format!("p{publisher}-{round}-{n}"))),
        );
        let body = bytes::Bytes::from(json!(batch).to_string());
        let published = ask(world, |engine| {
            let body = body.clone();
            async move {
                let caller = engine.operator();
                let room = engine.reserve(&caller, body.len()).await?;
                let request =
                    PublishRequest { body, idempotency_key: None, traceparent: None, room };
                engine.publish(&caller, request).await
            }
        });
        match published.await {
            Ok(Published::Batch { results }) => {
                let what = if results[0].duplicate { "duplicate" } else { "accepted" };
                world.tell(what, format_args!("{} and {} more", results[0].event_id, size - 1));
                world.referee().accepted.extend(batch);
            }
            other => world.require(Rule::NothingLost, false, || format!("a batch got {other:?}")),
        }
        sleep(world.dice.millis(0..4000)).await;
    }
}

async fn use_outbox(world: &World) {
    for id in (1..).take_while(|_| world.plan.shared && world.stormy()) {
        let event = new_event(world, format!("outbox-{id}"));
        let text = |field: &str| event[field].as_str().unwrap().to_owned();
        world.tell("outbox", id);
        world.database.tables().publish(OutboxRow {
            id,
            created_at: world.now(),
            event_id: text("event_id"),
            event_type: text("event_type"),
            occurred_at: world.now().to_string(),
            partner: None,
            ordering_key: Some(text("ordering_key")),
            data: event["data"].to_string().into(),
            refusal: None,
        });
        world.referee().accepted.push(event);
        sleep(world.dice.millis(0..6000)).await;
    }
}

async fn suffer(world: &Arc<World>, node: usize) {
    let dice = &world.dice;
    loop {
        sleep(dice.millis(500..12_000)).await;
        if !world.stormy() || world.plan.mishaps.is_empty() {
            return;
        }
        let process = world.serving.lock().unwrap()[node].clone().unwrap();
        let (mishap, duration) = (dice.pick(&world.plan.mishaps), dice.millis(1..10_000));
        let what = ["crash", "stop", "freeze", "cut off"][mishap as usize];
        world.tell(what, format_args!("{} for {duration:?}", process.name));
        match mishap {
            Mishap::Freeze => process.freeze(duration).await,
            Mishap::CutOff => process.cut_off(duration).await,
            Mishap::Crash | Mishap::Stop => {
                world.serving.lock().unwrap()[node] = None;
                if let Mishap::Stop = mishap {
                    process.serve(|engine| async move { engine.shutdown().await }).await;
                }
                process.kill();
                sleep(duration / 4).await;
                Process::start(world, node).await;
            }
        }
    }
}

/// The receiver knows one secret at a time, and moves on a while after the sender has.
async fn rotate(world: &World, index: usize) {
    sleep(world.dice.millis(0..15_000)).await;
    let id = world.referee().endpoints[index];
    let overlap = world.dice.pick(&[0, 86_400]);
    let input = move || -> RotateInput {
        serde_json::from_value(json!({"secret": NEW_SECRET, "overlap_seconds": overlap})).unwrap()
    };
    if call!(world, rotate_secret(id, input())).await.is_ok() {
        world.tell("rotate", format_args!("{index} with an overlap of {overlap} s"));
        sleep(world.dice.millis(0..world.dice.pick(&[10, 10_000]))).await;
        world.tell("receiver rotates", index);
        world.rotated.lock().unwrap()[index] = true;
    }
}

async fn operate(world: &World) {
    while world.plan.operator && world.stormy() {
        sleep(world.dice.millis(0..2000)).await;
        let recent =
            Vec::from_iter(world.database.tables().deliveries.keys().rev().take(15).copied());
        if recent.is_empty() {
            continue;
        }
        let delivery = world.dice.pick(&recent);
        let endpoint = delivery.endpoint;
        // A refusal, such as of discarding what was just delivered, is in order.
        match world.dice.roll(0..100) {
            0..45 => replay(world, delivery).await,
            45..85 => {
                world.tell("discard", world.referee().name(delivery));
                world.referee().discarded.insert(delivery);
                drop(call!(world, discard(delivery)).await);
            }
            85..98 => {
                world.tell("pause", endpoint);
                drop(call!(world, pause_endpoint(endpoint)).await);
                sleep(world.dice.millis(0..3000)).await;
                world.tell("resume", endpoint);
                world.referee().resumes += 1;
                drop(call!(world, resume_endpoint(endpoint)).await);
            }
            _ => {
                world.tell("delete", endpoint);
                world.referee().deleted.insert(endpoint);
                drop(call!(world, delete_endpoint(endpoint)).await);
            }
        }
    }
}

async fn replay(world: &World, delivery: DeliveryId) {
    world.tell("replay", world.referee().name(delivery));
    world.referee().replayed.insert(delivery);
    drop(call!(world, replay(delivery, ReplayInput::default())).await);
}

/// Does what only a person can: resumes endpoints that a 410 disabled, and replays dead letters
/// that hold up a line. It wakes no other lane, which could hide one that is stuck.
pub async fn clear_the_way(world: &World) {
    let endpoints = world.referee().endpoints.clone();
    for id in endpoints {
        if call!(world, endpoint(id)).await.is_ok_and(|it| it.disabled_reason.is_some()) {
            world.tell("resume", id);
            drop(call!(world, resume_endpoint(id)).await);
        }
    }
    let mut holding = world.database.tables().deliveries.clone();
    holding.retain(|_, it| it.status == Status::Dead && it.line.is_some());
    for delivery in holding.into_keys() {
        replay(world, delivery).await;
    }
}
