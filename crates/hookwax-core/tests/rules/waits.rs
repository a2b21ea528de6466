//! Backoff, `Retry-After` and the pace of a rate limit.

use std::time::Duration;

use hookwax_core::Time;
use hookwax_core::lane::Pace;
use hookwax_core::retry::{RetryPolicy, retry_after};
use proptest::prelude::*;

#[test]
fn the_default_waits_double_to_the_cap_and_stay_there() {
    let policy = RetryPolicy::default();
    let waits =
        [0, 1, 2, 6, 7, 63, 64, 70, u32::MAX].map(|retry| policy.wait(retry, 0).as_millis());
    assert_eq!(waits, [500, 1000, 2000, 32_000, 60_000, 60_000, 60_000, 60_000, 60_000]);
    assert_eq!([250, 251].map(|random| policy.wait(0, random).as_millis()), [750, 500]);
    assert_eq!(policy.window(), Duration::from_millis(63_500));
    assert!((66..78).contains(&(RetryPolicy::PATIENT.window().as_secs() / 3600)));
}

#[test]
fn retry_after_is_seconds_or_a_date_and_an_hour_at_most() {
    let now: Time = "1994-11-06T08:49:00Z".parse().unwrap();
    for (header, seconds) in [
        ("0", Some(0)),
        (" 120 ", Some(120)),
        ("3601", Some(3600)),
        ("99999999999999999999999", Some(3600)),
        ("Sun, 06 Nov 1994 08:49:37 GMT", Some(37)),
        ("Sunday, 06-Nov-94 08:49:37 GMT", Some(37)),
        ("Sun Nov  6 08:49:37 1994", Some(37)),
        ("Sun, 06 Nov 1994 08:00:00 GMT", Some(0)),
        ("Fri, 31 Dec 9999 23:59:59 GMT", Some(3600)),
        ("", None),
        ("-5", None),
        ("soon", None),
    ] {
        assert_eq!(retry_after(header, now), seconds.map(Duration::from_secs), "{header}");
    }
}

#[test]
fn a_pace_makes_up_for_a_late_timer_but_saves_nothing_up_while_idle() {
    let (mut pace, ms) = (Pace::default(), Duration::from_millis);
    for (started, next) in [(0, 125), (126, 250), (9000, 9125)] {
        pace.started(ms(started), 8.0);
        assert_eq!(pace.next(8.0), ms(next));
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_wait_is_the_capped_backoff_plus_no_more_than_the_jitter(
        [base_ms, cap_ms, jitter_ms] in prop::array::uniform3(prop_oneof![0..3u64, 0..604_800_000u64]),
        retry in 0..90u32,
        random: u64,
    ) {
        let wait = RetryPolicy { max_attempts: 1000, base_ms, cap_ms, jitter_ms }.wait(retry, random);
        let backoff = (u128::from(base_ms) << retry).min(cap_ms.into());
        prop_assert!((backoff..=backoff + u128::from(jitter_ms)).contains(&wait.as_millis()));
    }

    #[test]
    fn no_retry_after_asks_for_more_than_an_hour(
        header in r"\PC{0,30}|[0-9]{1,25}|Sun, [0-3][0-9] Nov [0-9]{4} [0-2][0-9]:49:37 GMT",
        now: i64,
    ) {
        prop_assert!(retry_after(&header, Time(now)) <= Some(Duration::from_secs(3600)));
    }

    #[test]
    fn no_second_holds_more_attempts_than_the_rate(
        rate in 1..50usize,
        delays in prop::collection::vec(prop_oneof![9 => 0..4u64, 1 => 0..3000u64], 100),
    ) {
        let (mut pace, mut now, mut starts) = (Pace::default(), Duration::ZERO, Vec::new());
        for delay in delays {
            now = now.max(pace.next(rate as f64)) + Duration::from_millis(delay);
            pace.started(now, rate as f64);
            starts.push(now);
        }
        prop_assert!(starts.windows(rate + 1).all(|run| (run[rate] - run[0]).as_millis() >= 997));
    }
}
