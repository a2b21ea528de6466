//! Reading events, and the envelope that they become.

use hookwax_core::event::{Envelope, Event, EventInput, Refusal, split_batch, with_data};
use hookwax_core::{Time, json};
use proptest::prelude::*;
use serde_json::value::RawValue;
use serde_json::{Value, json};

fn read(text: &str) -> Result<Event, Refusal> {
    EventInput::parse(text, 4096)?.check(Time(0), 4096, || "made".into())
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = r#"[\[\]{}"\\é\x00a]{0,6}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<u64>().prop_map(Value::from),
        text.prop_map(Value::from)
    ];
    leaf.prop_recursive(6, 30, 3, move |inner| {
        let list = prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from);
        prop_oneof![list, prop::collection::vec((text, inner), 0..3).prop_map(Value::from_iter)]
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[test]
fn a_duplicate_is_known_by_type_and_data_alone() {
    let print = |text| read(text).unwrap().fingerprint;
    let first = print(r#"{"event_type":"a1","data":2}"#);
    assert_eq!(
        first,
        print(r#"{"data":2,"event_type":"a1","occurred_at":"2030-01-01T00:00:00Z"}"#)
    );
    assert_ne!(first, print(r#"{"event_type":"a","data":12}"#));
    assert_ne!(first, print(r#"{"event_type":"a1","data":2.0}"#));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_envelope_has_four_keys_in_order_and_the_publishers_bytes(id in "[!-~]{1,40}", data in any_json()) {
        let (id, data) = (json!(id), format!("{data:#}"));
        let event = read(&format!(r#"{{"data": {data}, "event_type": "t", "event_id": {id}}}"#)).unwrap();
        let head = format!(r#"{{"event_id":{id},"event_type":"t","occurred_at":"1970-01-01T00:00:00.000Z""#);
        prop_assert_eq!(&event.body, &format!(r#"{head},"data":{data}}}"#));
        prop_assert_eq!(Envelope::read(&event.body).unwrap().event_id, event.event_id);
        let corrected = with_data(&event.body, &RawValue::from_string("[ 1 ]".into()).unwrap());
        prop_assert_eq!(corrected.unwrap(), format!(r#"{head},"data":[ 1 ]}}"#));
    }

    #[test]
    fn nesting_is_counted_outside_strings(data in any_json(), limit in 0..6usize) {
        prop_assert_eq!(json::nests_deeper_than(&data.to_string(), limit), depth(&data) > limit);
    }

    #[test]
    fn a_damaged_event_is_refused_or_still_makes_a_sound_envelope(
        at in 0..70usize, cut in 0..3usize, patch in r#"[\[\]{}",:\\\n é1]{0,2}"#,
    ) {
        let mut text = r#"{"event_id":"e-1","event_type":"a.b","partner":"p","data":{"a":[1,"x"]}}"#.to_owned();
        text.replace_range(at..at + cut, &patch);
        let parsed = serde_json::from_str::<Value>(&text);
        prop_assert_eq!(split_batch(&format!("[{text}]")).is_ok_and(|all| all.len() == 1), parsed.is_ok());
        if let Ok(event) = read(&text) {
            let sent: Value = serde_json::from_slice(&event.body).unwrap();
            prop_assert_eq!(&sent["data"], &parsed.unwrap()["data"]);
            prop_assert!(http::HeaderValue::from_str(&event.event_id).unwrap().to_str().is_ok());
        }
    }
}
