//! The real engine on a paused clock, among crashes, freezes, a failing database, wrong clocks and
//! unruly receivers, all drawn from one seed.
//!
//! `HOOKWAX_SIMULATION_SEEDS=0..100000` runs more seeds. `HOOKWAX_SIMULATION_SEEDS=7..8` runs one
//! again, exactly as before, and prints its whole story if it fails.

mod actors;
mod dice;
mod link;
mod plan;
mod process;
mod receiver;
mod referee;
mod scripted;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;

use plan::Planted;
use referee::Rule;
use world::simulate;

const USUAL_SEEDS: Range<u64> = 0..300;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("HOOKWAX_SIMULATION_SEEDS") else { return USUAL_SEEDS };
    let range = text.split_once("..").and_then(|(from, to)| from.parse().ok().zip(to.parse().ok()));
    range.map(|(from, to)| from..to).expect("HOOKWAX_SIMULATION_SEEDS is a range such as 0..5000")
}

#[test]
fn no_seed_breaks_a_rule() {
    let (mut failures, mut seen) = (Vec::new(), BTreeSet::new());
    for seed in seeds() {
        let story = simulate(seed, None);
        seen.extend(story.lines.iter().map(|line| line.what));
        if let Some((rule, detail)) = &story.broken {
            failures.push(format!("seed {seed} broke {rule:?}: {detail}"));
            if seeds().count() == 1 {
                story.lines.iter().for_each(|line| println!("{line}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    // Passing means little unless the hard cases came up.
    let hard = [
        "crash",
        "stop",
        "freeze",
        "cut off",
        "call fails",
        "answer lost",
        "hint lost",
        "stale routing",
        "fenced",
        "late outcome",
        "probe",
        "old secret",
        "dead",
        "duplicate",
        "outbox",
    ];
    let missed = Vec::from_iter(hard.into_iter().filter(|what| !seen.contains(what)));
    assert!(missed.is_empty() || seeds() != USUAL_SEEDS, "no seed had {missed:?}");
}

#[test]
fn a_seed_tells_the_same_story_every_time() {
    for seed in 0..10 {
        assert!(simulate(seed, None) == simulate(seed, None), "seed {seed}");
    }
    assert!(simulate(0, None) != simulate(1, None));
}

#[track_caller]
fn assert_caught(fault: Planted, rule: Rule) {
    let mut stories = USUAL_SEEDS.map(|seed| (seed, simulate(seed, Some(fault))));
    let caught = stories.find(|(_, story)| story.broken.as_ref().is_some_and(|it| it.0 == rule));
    let (seed, story) = caught.unwrap_or_else(|| panic!("{fault:?} never broke {rule:?}"));
    assert!(simulate(seed, Some(fault)) == story, "seed {seed} did not fail the same way again");
}

#[test]
fn faults_planted_in_the_store_are_caught() {
    assert_caught(Planted::LosesCommits, Rule::NothingLost);
    assert_caught(Planted::NeverRetries, Rule::AllFinish);
    assert_caught(Planted::LateOutcomesWin, Rule::FinishedStaysSo);
    assert_caught(Planted::ForgetsBudget, Rule::Budget);
    assert_caught(Planted::IgnoresLines, Rule::Order);
    assert_caught(Planted::TripsEverything, Rule::Breaker);
}

#[test]
fn faults_planted_in_the_transport_are_caught() {
    assert_caught(Planted::ForgesSuccess, Rule::DeliveredArrived);
    assert_caught(Planted::ForgesRefusal, Rule::DeadForCause);
    assert_caught(Planted::HidesRetryAfter, Rule::RetryAfter);
    assert_caught(Planted::SendsTwice, Rule::MaxInFlight);
    assert_caught(Planted::SendsTwice, Rule::RateLimit);
    assert_caught(Planted::SendsLate, Rule::OnlyOwnerSends);
}
