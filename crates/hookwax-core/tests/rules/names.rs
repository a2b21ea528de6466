//! Patterns, ids, cursors and times.

use hookwax_core::event::Pattern;
use hookwax_core::{DeliveryId, EndpointId, EventSeq, Time};
use proptest::prelude::*;

#[test]
fn a_pattern_matches_whole_parts_and_alerts_only_when_asked() {
    for (pattern, name, matches) in [
        ("invoice.paid", "invoice.paid", true),
        ("invoice.paid", "Invoice.paid", false),
        ("invoice", "invoice.paid", false),
        ("invoice.*", "invoice.line.added", true),
        ("invoice.*", "invoice", false),
        ("invoice.*", "invoices.paid", false),
        ("*", "anything", true),
        ("*", "hookwax.delivery.dead", false),
        ("hookwax.*", "hookwax.delivery.dead", true),
    ] {
        assert_eq!(Pattern::new(pattern).unwrap().matches(name), matches, "{pattern} {name}");
    }
    for text in ["", ".*", "**", "*.*", "a*", "a.*.b", "a b"] {
        assert!(Pattern::new(text).is_err(), "{text}");
    }
}

const PATTERN: &str = r"\*|(a|hookwax)(\.(a|b))?(\.\*)?";

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn two_patterns_overlap_exactly_if_some_type_matches_both(one in PATTERN, other in PATTERN) {
        let (one, other) = (Pattern::new(&one).unwrap(), Pattern::new(&other).unwrap());
        let ends = ["", ".a", ".b", ".a.a", ".b.a"];
        let mut types = ["a", "hookwax"].into_iter().flat_map(|start| ends.map(|end| format!("{start}{end}")));
        prop_assert_eq!(one.overlaps(&other), types.any(|it| one.matches(&it) && other.matches(&it)));
    }

    #[test]
    fn ids_read_back_and_sort_as_their_text_does(numbers in prop::array::uniform4(0..i64::MAX)) {
        let id = |event, endpoint| DeliveryId { event: EventSeq(event), endpoint: EndpointId(endpoint) };
        let (one, other) = (id(numbers[0], numbers[1]), id(numbers[2], numbers[3]));
        prop_assert_eq!(one.to_string().parse().ok(), Some(one));
        prop_assert_eq!(one.event.to_string().parse().ok(), Some(one.event));
        prop_assert_eq!(one.endpoint.to_string().parse().ok(), Some(one.endpoint));
        prop_assert_eq!(one.cmp(&other), one.to_string().cmp(&other.to_string()));
    }

    #[test]
    fn an_id_or_cursor_has_one_spelling(first in "[-+07fFé]", rest in "[0-7]{14}[0aAé ]{0,2}") {
        let hex = first + &rest;
        let (endpoint, delivery) = (format!("ep_{hex}"), format!("dlv_{hex}{hex}"));
        prop_assert!(hex.parse().ok().is_none_or(|it: EventSeq| it.to_string() == hex && it.0 >= 0));
        prop_assert!(endpoint.parse().ok().is_none_or(|it: EndpointId| it.to_string() == endpoint));
        prop_assert!(delivery.parse().ok().is_none_or(|it: DeliveryId| it.to_string() == delivery));
    }

    #[test]
    fn a_time_reads_back_to_the_millisecond(millis in -60_000_000_000_000..250_000_000_000_000i64) {
        prop_assert_eq!(Time(millis).to_string().parse().ok(), Some(Time(millis)));
    }
}
