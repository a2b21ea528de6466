//! Handlers that are slow, fail or lose their sender, on a paused clock.

use std::{sync::atomic::Ordering::SeqCst, time::Duration};

use hookwax_receiver::MemoryStore;
use tokio::time::{sleep, timeout};

use crate::support::*;

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// The first run takes `first_run`; later ones take no time.
fn slow_app(store: &Unreliable, first_run: Duration) -> App {
    App::handling(builder().build(store.clone()).unwrap(), move |run| async move {
        if run == 0 {
            sleep(first_run).await;
        }
    })
}

#[tokio::test(start_paused = true)]
async fn work_outlives_its_sender_and_its_lease_and_is_recorded() {
    let app = slow_app(&Unreliable::default(), seconds(600));
    timeout(seconds(1), app.send(event("e1"))).await.unwrap_err();
    sleep(seconds(500)).await;
    app.send(event("e1")).await.refused(503, "in_progress");
    app.send(signed("/hook", "e1", envelope("e1", "2"))).await.refused(422, "conflict");
    app.receiver.drained().await;
    assert!(app.send(event("e1")).await.replayed());
    assert_eq!(app.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_claim_that_is_not_renewed_runs_out() {
    let store = Unreliable::default();
    let app = slow_app(&store, seconds(600));
    timeout(seconds(1), app.send(event("e1"))).await.unwrap_err();
    store.down.store(true, SeqCst);
    sleep(seconds(15)).await;
    store.down.store(false, SeqCst);
    assert_eq!(app.send(event("e1")).await.status, 200);
    assert_eq!(app.runs(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_panic_frees_the_event_at_once() {
    let receiver = builder().build(MemoryStore::default()).unwrap();
    let app = App::handling(receiver, async |run| assert!(run > 0, "the first run fails"));
    assert_eq!(app.send(event("e1")).await.status, 500);
    assert_eq!(app.send(event("e1")).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn a_success_is_answered_and_recorded_late_if_the_store_fails_after_the_work() {
    let store = Unreliable::default();
    let app = slow_app(&store, seconds(2));
    let (answer, ()) = tokio::join!(app.send(event("e1")), async {
        sleep(seconds(1)).await;
        store.down.store(true, SeqCst);
    });
    assert_eq!(answer.status, 200);
    sleep(seconds(30)).await;
    store.down.store(false, SeqCst);
    app.receiver.drained().await;
    assert!(app.send(event("e1")).await.replayed());
}

#[tokio::test(start_paused = true)]
async fn a_store_that_hangs_gives_503() {
    let store = Unreliable::default();
    store.hung.store(true, SeqCst);
    let app = slow_app(&store, Duration::ZERO);
    timeout(seconds(14), app.send(event("e1"))).await.unwrap().refused(503, "store");
    assert_eq!(app.runs(), 0);
}

#[tokio::test(start_paused = true)]
async fn nonces_last_eleven_minutes_and_answers_thirty_days() {
    let (app, first) = (App::new(builder()), event("e1"));
    app.send(first.clone()).await;
    sleep(seconds(659)).await;
    app.send(first.clone()).await.refused(401, "nonce");
    sleep(seconds(30 * 86_400 - 660)).await;
    assert!(app.send(first).await.replayed());
    sleep(seconds(1)).await;
    assert!(!app.send(event("e1")).await.replayed());
}

#[tokio::test(start_paused = true)]
async fn a_full_memory_store_refuses_and_evicts_nothing() {
    let receiver = builder().remember_for(seconds(700)).build(MemoryStore::with_max_bytes(300));
    let (app, first) = (App::handling(receiver.unwrap(), async |_| ()), event("e1"));
    assert_eq!(app.send(first.clone()).await.status, 200);
    sleep(seconds(60)).await;
    app.send(event("e2")).await.refused(503, "store");
    app.send(first).await.refused(401, "nonce");
    sleep(seconds(700)).await;
    assert_eq!(app.send(event("e2")).await.status, 200);
}
