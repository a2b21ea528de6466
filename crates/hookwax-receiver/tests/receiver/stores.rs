//! One suite that every store passes.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::try_join_all;
use hookwax_receiver::{
    Store,
    store::{Admitted, Entry, Key},
};

use crate::{backends::Replicas, support::eventually};

pub const LONG: Duration = Duration::from_secs(600);
const SHORT: Duration = Duration::from_millis(30);

macro_rules! on_every_store {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            on_every_store!(@$test: memory sqlite redis postgres);
        }
    )+};
    (@$test:ident: $($backend:ident)+) => {$(
        #[tokio::test]
        async fn $backend() {
            super::$test(&crate::backends::$backend().await).await
        }
    )+};
}

on_every_store!(
    a_seen_nonce_claims_nothing,
    one_of_many_racers_wins,
    only_the_owner_renews_or_releases,
    an_answer_replaces_any_claim_for_good,
    everything_expires,
    renewing_sets_a_new_life,
);

pub fn fresh_key() -> Key {
    ring::rand::generate(&ring::rand::SystemRandom::new()).unwrap().expose()
}

/// The value is not UTF-8, as real ones are not.
pub fn entry(value: &str, life: Duration) -> Entry {
    Entry { key: fresh_key(), value: [b"\0\xff", value.as_bytes()].concat().into(), life }
}

fn rival(of: &Entry, value: &str) -> Entry {
    Entry { key: of.key, ..entry(value, LONG) }
}

fn nonce(life: Duration) -> Entry {
    Entry { key: fresh_key(), value: Bytes::new(), life }
}

async fn claim(store: &dyn Store, claim: &Entry) -> Admitted {
    store.admit(&nonce(LONG), Some(claim)).await.unwrap()
}

async fn a_seen_nonce_claims_nothing(Replicas { a, b, .. }: &Replicas) {
    let (nonce, event) = (nonce(LONG), entry("claim", LONG));
    assert_eq!(a.admit(&nonce, None).await.unwrap(), Admitted::Fresh);
    assert_eq!(b.admit(&nonce, Some(&event)).await.unwrap(), Admitted::NonceSeen);
    assert_eq!(a.get(&event.key).await.unwrap(), None);
}

async fn one_of_many_racers_wins(Replicas { a, b, .. }: &Replicas) {
    let replica = |n: usize| [a, b][n % 2];
    for _ in 0..5 {
        let (shared, event) = (nonce(LONG), entry("", LONG));
        let results = try_join_all((0..16).map(|n| replica(n).admit(&shared, None))).await.unwrap();
        assert_eq!(results.iter().filter(|result| **result == Admitted::Fresh).count(), 1);

        let racers: Vec<_> =
            (0..16).map(|n| (nonce(LONG), rival(&event, &n.to_string()))).collect();
        let race =
            racers.iter().enumerate().map(|(n, (no, claim))| replica(n).admit(no, Some(claim)));
        let mut results = try_join_all(race).await.unwrap();
        let winner = results.iter().position(|result| *result == Admitted::Fresh).unwrap();
        results.remove(winner);
        assert_eq!(results, vec![Admitted::Taken(racers[winner].1.value.clone()); 15]);
        let loser = &racers[(winner + 1) % 16].0;
        assert_eq!(a.admit(loser, None).await.unwrap(), Admitted::NonceSeen);
    }
}

async fn only_the_owner_renews_or_releases(Replicas { a, b, .. }: &Replicas) {
    let mine = entry("mine", LONG);
    let theirs = rival(&mine, "theirs");
    assert_eq!(claim(&**a, &mine).await, Admitted::Fresh);
    assert!(!b.renew(&theirs).await.unwrap());
    b.release(&theirs).await.unwrap();
    assert!(a.renew(&mine).await.unwrap());
    a.release(&mine).await.unwrap();
    assert!(!a.renew(&mine).await.unwrap());
    assert_eq!(claim(&**b, &theirs).await, Admitted::Fresh);
}

async fn an_answer_replaces_any_claim_for_good(Replicas { a, b, .. }: &Replicas) {
    let theirs = entry("theirs", LONG);
    let answer = rival(&theirs, &"long".repeat(16 * 1024));
    claim(&**b, &theirs).await;
    a.finish(&answer).await.unwrap();
    assert!(!b.renew(&theirs).await.unwrap());
    b.release(&theirs).await.unwrap();
    assert_eq!(claim(&**b, &theirs).await, Admitted::Taken(answer.value.clone()));
    assert_eq!(b.get(&answer.key).await.unwrap(), Some(answer.value));
}

async fn everything_expires(Replicas { a, b, .. }: &Replicas) {
    let (nonce, crashed, answer) = (nonce(SHORT), entry("crashed", SHORT), entry("answer", SHORT));
    a.admit(&nonce, Some(&crashed)).await.unwrap();
    a.finish(&answer).await.unwrap();
    let fresh = async || b.admit(&nonce, None).await.unwrap() == Admitted::Fresh;
    eventually("the nonce expires", fresh).await;
    for old in [crashed, answer] {
        eventually("the entry expires", async || b.get(&old.key).await.unwrap().is_none()).await;
        assert!(!a.renew(&old).await.unwrap());
        let heir = rival(&old, "heir");
        assert_eq!(claim(&**b, &heir).await, Admitted::Fresh);
        assert_eq!(a.get(&old.key).await.unwrap(), Some(heir.value));
    }
}

/// Shortens the life, since a test of a longer one would race the clock.
async fn renewing_sets_a_new_life(Replicas { a, b, .. }: &Replicas) {
    let mine = entry("mine", LONG);
    claim(&**a, &mine).await;
    assert!(a.renew(&Entry { life: SHORT, ..mine.clone() }).await.unwrap());
    eventually("the new life ends", async || b.get(&mine.key).await.unwrap().is_none()).await;
}
