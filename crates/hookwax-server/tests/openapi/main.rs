//! Any change to the API shows as a difference to review. `INSTA_UPDATE=always` accepts it.

use serde_json::Value;

#[test]
fn the_document_is_the_reviewed_one() {
    insta::assert_json_snapshot!("document", hookwax_server::openapi());
}

#[test]
fn every_reference_leads_to_a_schema() {
    let document = serde_json::to_value(hookwax_server::openapi()).unwrap();
    let mut unseen = vec![&document];
    while let Some(value) = unseen.pop() {
        if let Some(Value::String(target)) = value.get("$ref") {
            assert!(document.pointer(&target[1..]).is_some(), "{target} is missing");
        }
        unseen.extend(value.as_array().into_iter().flatten());
        unseen.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
    }
}
