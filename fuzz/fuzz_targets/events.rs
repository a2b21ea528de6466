//! An event that is accepted, alone or in a batch, makes a body that holds its very data.

#![no_main]

use hookwax_core::event::{Envelope, EventInput, MAX_BATCH, split_batch};
use hookwax_core::{Time, json};

const MAX_SIZE: usize = 2048;

fn accept(text: &str) {
    let Ok(input) = EventInput::parse(text, MAX_SIZE) else { return };
    let data = input.data.get();
    let Ok(event) = input.check(Time(0), MAX_SIZE, || "made-up".into()) else { return };
    let envelope = Envelope::read(&event.body).unwrap();
    assert_eq!(envelope.data.get(), data);
    assert_eq!(envelope.event_id, event.event_id);
    assert_eq!(envelope.to_bytes(), event.body);
    // The id goes into a header.
    assert!(event.event_id.bytes().all(|byte| byte.is_ascii_graphic()));
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let Ok(text) = json::text(body) else { return };
    if !text.starts_with('[') {
        return accept(text);
    }
    let Ok(items) = split_batch(text) else { return };
    assert!(items.len() <= MAX_BATCH);
    serde_json::from_str::<&serde_json::value::RawValue>(text).unwrap();
    items.iter().for_each(|item| accept(item.get()));
});
