//! Ids and cursors have one spelling each, and a time survives being written and read.

#![no_main]

use std::str::FromStr;

use hookwax_core::{DeliveryId, EndpointId, EventSeq, Time};

fn has_one_spelling<T: FromStr + ToString>(text: &str) {
    if let Ok(id) = text.parse::<T>() {
        assert_eq!(id.to_string(), text);
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    has_one_spelling::<DeliveryId>(text);
    has_one_spelling::<EndpointId>(text);
    has_one_spelling::<EventSeq>(text);
    if let Ok(time) = text.parse::<Time>() {
        assert_eq!(time.to_string().parse::<Time>().ok(), Some(time));
    }
});
