//! What follows an attempt: the next step, the breaker, the window and the choice of secret.

use std::time::Duration;

use hookwax_core::answer::{Failure, judge};
use hookwax_core::endpoint::{Endpoint, Settings, State};
use hookwax_core::guard::ChosenBy;
use hookwax_core::lane::{Breaker, Next, SecretChoice, Step, Tried, Which, Window, next_step};
use hookwax_core::{Cause, EndpointId, Time};
use proptest::prelude::*;

const NOW: Time = Time(1_000_000);
const DEAD: Next = Next::Dead { holds_line: false };

struct Lane {
    endpoint: Endpoint,
    breaker: Breaker,
}

impl Lane {
    fn new() -> Lane {
        let endpoint = Endpoint {
            id: EndpointId(1),
            partner: String::new(),
            created_at: NOW,
            updated_at: NOW,
            settings: Settings::default(),
            sealed: String::new(),
            url_chosen_by: ChosenBy::Operator,
            token_url_chosen_by: ChosenBy::Operator,
            state: State::Active,
            disabled_reason: None,
            failing_since: None,
            rotation: None,
            awaiting_secret: false,
        };
        Lane { endpoint, breaker: Breaker::default() }
    }

    fn step(&mut self, tried: Tried, result: Result<(), Failure>, random: u64) -> Step {
        next_step(&self.endpoint, &mut self.breaker, tried, result.as_ref().copied(), NOW, random)
    }

    /// The first attempt of one more delivery.
    fn first(&mut self, status: u16) -> Step {
        self.step(Tried { as_probe: self.is_open(), ..Tried::default() }, answer(status, ""), 0)
    }

    fn is_open(&self) -> bool {
        self.breaker.open_since().is_some()
    }
}

fn answer(status: u16, retry_after: &str) -> Result<(), Failure> {
    let response = http::Response::builder().status(status).header("retry-after", retry_after);
    judge(&response.body(Default::default()).unwrap(), "e", &Settings::default(), NOW)
}

#[test]
fn every_status_follows_the_contracts_table() {
    for status in 200..600 {
        let expected = match status {
            200..300 => Next::Delivered,
            408 | 429 | 500.. => Next::Retry { due_at: Time(NOW.0 + 500) },
            _ => DEAD,
        };
        let step = Lane::new().first(status);
        assert_eq!((step.next, step.disable), (expected, status == 410), "{status}");
    }
}

#[test]
fn no_answer_is_retried_until_the_eighth_attempt() {
    for cause in [Cause::Dns, Cause::Connection, Cause::Tls, Cause::Timeout, Cause::Token] {
        let after = |budget_used| {
            let tried = Tried { budget_used, ..Tried::default() };
            Lane::new().step(tried, Err(Failure::new(cause, "")), 0).next
        };
        assert_eq!([after(6), after(7)], [Next::Retry { due_at: Time(NOW.0 + 32_000) }, DEAD]);
    }
}

#[test]
fn the_breaker_opens_after_five_failures_or_twenty_refusals_with_no_success_between() {
    for (status, limit) in [(500, 5), (429, 5), (401, 20), (403, 20), (404, 20)] {
        let mut lane = Lane::new();
        for status in [vec![status; limit - 1], vec![200], vec![status; limit - 1]].concat() {
            assert!(lane.first(status).counts && !lane.is_open());
        }
        assert!(lane.first(status).counts && lane.is_open());
    }
}

#[test]
fn neither_bad_events_nor_deliveries_that_counted_before_open_the_breaker() {
    let mut lane = Lane::new();
    assert!(lane.first(500).trips);
    for _ in 0..100 {
        lane.first(422);
        lane.step(Tried { tripped: true, ..Tried::default() }, answer(500, ""), 0);
    }
    assert!(!lane.is_open());
}

#[test]
fn probes_double_to_a_minute_use_no_attempts_and_end_with_a_success() {
    let mut lane = Lane { breaker: Breaker::open(NOW, NOW), ..Lane::new() };
    for (seconds, status) in [1, 2, 4, 8, 16, 32, 60, 60].into_iter().zip([503, 401].repeat(4)) {
        let Breaker::Open { next_probe, .. } = lane.breaker else { panic!("it closed") };
        assert_eq!(next_probe.since(NOW).as_secs(), seconds);
        let last = Tried { budget_used: 7, as_probe: true, ..Tried::default() };
        let step = lane.step(last, answer(status, ""), 0);
        assert_eq!((step.next, step.counts), (Next::Retry { due_at: NOW }, false));
    }
    assert_eq!((lane.first(422).next, lane.is_open()), (DEAD, true));
    assert_eq!((lane.first(200).next, lane.is_open()), (Next::Delivered, false));
}

#[test]
fn the_window_grows_fast_at_first_and_slowly_after_trouble() {
    let mut window = Window::default();
    let size_after = |window: &mut Window, answers| {
        (0..answers).for_each(|_| window.grow(64));
        window.size(64)
    };
    assert_eq!([0, 4, 8, 1000].map(|answers| size_after(&mut window, answers)), [4, 8, 16, 64]);
    assert_eq!(window.size(3), 3);
    window.shrink();
    assert_eq!([0, 31, 1].map(|answers| size_after(&mut window, answers)), [32, 32, 33]);
    (0..20).for_each(|_| window.shrink());
    assert_eq!((window.size(64), Window::after_outage().size(64)), (1, 1));
}

#[test]
fn while_the_old_secret_works_the_new_one_goes_first_once_a_minute() {
    let mut choice = SecretChoice::default();
    assert_eq!(choice.order(NOW)[..2], [Which::New, Which::Old]);
    let new_first = (0..150).filter(|&second| {
        let now = NOW + Duration::from_secs(second);
        choice.worked(Which::Old, now);
        choice.order(now)[0] == Which::New
    });
    assert_eq!(Vec::from_iter(new_first), [60, 120]);
    choice.worked(Which::New, NOW);
    assert_eq!(choice.order(NOW)[0], Which::New);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_retry_is_never_sooner_than_asked_and_only_a_429_holds_the_endpoint(
        seconds in 0..3600u64, limited: bool, open: bool, budget_used in 0..7u32, random: u64,
    ) {
        let breaker = if open { Breaker::open(NOW, NOW) } else { Breaker::default() };
        let result = answer(if limited { 429 } else { 503 }, &seconds.to_string());
        let tried = Tried { budget_used, as_probe: open, ..Tried::default() };
        let step = Lane { breaker, ..Lane::new() }.step(tried, result, random);
        let asked = NOW + Duration::from_secs(seconds);
        let waits = matches!(step.next, Next::Retry { due_at } if due_at >= asked);
        prop_assert!(waits);
        prop_assert_eq!(step.hold_until.map(|until| until >= asked), limited.then_some(true));
    }
}
