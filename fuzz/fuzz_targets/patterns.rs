//! Two patterns that match one type overlap, or endpoints could share events unnoticed.

#![no_main]

use hookwax_core::event::Pattern;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [first, second, event_type] = text.split(' ').collect::<Vec<_>>()[..] else { return };
    let (Ok(first), Ok(second)) = (Pattern::new(first), Pattern::new(second)) else { return };
    assert_eq!(first.overlaps(&second), second.overlaps(&first));
    if first.matches(event_type) && second.matches(event_type) {
        assert!(first.overlaps(&second));
    }
});
