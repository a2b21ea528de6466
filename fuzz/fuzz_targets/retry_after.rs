//! No `Retry-After` header holds a delivery for more than an hour.

#![no_main]

use hookwax_core::Time;
use hookwax_core::retry::retry_after;

libfuzzer_sys::fuzz_target!(|header: &str| {
    let wait = retry_after(header, Time(1_700_000_000_000));
    assert!(wait.is_none_or(|wait| wait.as_secs_f64() <= 3600.0));
});
