use hookwax_core::event::{Filter, FilterInput};
use proptest::prelude::*;
use serde_json::{Value, json};

fn run(filter: &str, data: Value) -> Result<bool, String> {
    let body = json!({"event_id": "e", "event_type": "a.b", "occurred_at": "now", "data": data});
    let body = body.to_string();
    Filter::compile(filter).unwrap().wants(&FilterInput::new(body.as_bytes(), "acme", Some("k")))
}

#[test]
fn a_filter_sees_the_whole_event_and_compares_numbers_of_any_kind() {
    let lines = vec![json!({"sku": "A-1", "tags": ["new"], "note": "x".repeat(200)}); 500];
    let data = json!({"cents": 100, "rate": 0.5, "big": u64::MAX, "sku": "A-1", "lines": lines});
    for (filter, wanted) in [
        (
            "event_id == 'e' && event_type.startsWith('a.') && partner + ordering_key == 'acmek'",
            true,
        ),
        ("data.cents + 1 > 100.5 && data.rate < 1 && data.big > 0", true),
        ("has(data.missing) && data.missing > 1", false),
        ("data.lines.all(line, line.sku == data.sku)", true),
        ("data.lines.exists(line, line.tags.exists(tag, tag == 'old'))", false),
        ("'A-1' in data.lines.filter(line, line.sku.matches('^A-')).map(line, line.sku)", true),
        ("['B', 'C'].exists(letter, data.sku.startsWith(letter))", false),
    ] {
        assert_eq!(run(filter, data.clone()), Ok(wanted), "{filter}");
    }
}

#[test]
fn a_filter_that_fails_says_so_without_quoting_the_event() {
    for filter in
        ["data.missing", "data.name", "data.name > 1", "int(data.name) > 1", "data[data.name]"]
    {
        let error = run(filter, json!({"name": "private"})).unwrap_err();
        assert!(!error.contains("private"), "{error}");
    }
}

#[test]
fn a_filter_that_is_too_long_too_deep_or_multiplies_its_data_is_refused_on_save() {
    let grow = format!(".map(x, {})", ["x"; 12].join("+"));
    for filter in [
        format!("event_id == '{}'", "x".repeat(1024)),
        format!("{}true{}", "(".repeat(500), ")".repeat(500)),
        format!("{}{} == []", "[".repeat(500), "]".repeat(500)),
        format!("[data]{} == []", grow.repeat(4)),
        format!("['text']{} == []", grow.repeat(4)),
    ] {
        assert!(Filter::compile(&filter).is_err(), "{filter}");
    }
}

#[test]
fn the_longest_chains_are_refused_or_run_without_exhausting_the_stack() {
    for filter in [
        ["1"; 500].join("+") + ">0",
        format!("data{}", ".a".repeat(500)),
        "!".repeat(1000) + "true",
    ] {
        if Filter::compile(&filter).is_ok() {
            assert_ne!(run(&filter, json!({})), Ok(false), "{filter}");
        }
    }
}

#[test]
fn turns_and_bytes_handled_are_bounded_on_each_event() {
    let list = |length| Value::from_iter(0..length);
    assert_eq!(run("data.all(x, x >= 0)", list(2000)), Ok(true));
    assert!(run("data.all(x, x >= 0)", list(2001)).unwrap_err().contains("looped"));
    assert!(run("data.all(x, data.all(y, y >= 0))", list(100)).unwrap_err().contains("looped"));
    let large = json!({"list": list(1000), "text": "x".repeat(500_000)});
    assert!(run("data.list.map(x, data.text) == []", large).unwrap_err().contains("costly"));
}

#[test]
fn a_pattern_is_a_small_literal_that_is_checked_on_save() {
    for (filter, cause) in [
        ("data.sku.matches(data.pattern)", "literal"),
        ("data.sku.matches('(')", "matches"),
        ("data.all(x, matches(x, '(a{100}){100}'))", "size"),
    ] {
        let refusal = Filter::compile(filter).unwrap_err();
        assert!(refusal.0.contains(cause), "{refusal}");
    }
}

#[test]
fn a_pattern_outlives_another_filter_that_had_it() {
    let source = r"event_id.matches('^\\w$')";
    let kept = Filter::compile(source).unwrap();
    assert_eq!(run(source, json!({})), Ok(true));
    let body = br#"{"event_id":"no","event_type":"t","occurred_at":"now","data":{}}"#;
    assert_eq!(kept.wants(&FilterInput::new(body, "", None)), Ok(false));
}

const WORDS: &str = r#"data .a .all(x, .map(x, has( size( x ( ) [ ] { } , : ? .? ! - + / % == in && 1 0
    9223372036854775807 1u 1.5 'é' b'\xff' '\u12' ' " \ ` null type( timestamp( duration( .matches("#;

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_run_of_words_is_refused_with_a_cause_or_can_be_run(
        words in prop::collection::vec(prop::sample::select(Vec::from_iter(WORDS.split_whitespace())), 0..7),
    ) {
        let filter = words.concat();
        match Filter::compile(&filter) {
            Ok(_) => drop(run(&filter, json!({"a": [1, "x"]}))),
            Err(refusal) => prop_assert!(!["filter: ", "filter: cannot be read"].contains(&&*refusal.0)),
        }
    }
}
