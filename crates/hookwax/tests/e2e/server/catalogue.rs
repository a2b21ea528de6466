use super::*;

const PAID: &str = "/v1/event-types/invoice.paid";

async fn a_types_schema_guards_intake_and_corrections_and_its_example_feeds_tests(
    backend: Backend,
) {
    let (server, receiver, endpoint) = connected(backend, json!({})).await;
    let lines = json!({"type": "array", "items": {"properties": {"cents": {"type": "integer"}}}});
    let schema = json!({"type": "object", "required": ["lines"], "properties": {"lines": lines}});
    let (good, bad) =
        (json!({"lines": [{"cents": 1}]}), json!({"lines": [{}, {"cents": "private"}]}));
    let entry = json!({"description": "Paid\u{0}", "schema": schema, "example": good});
    server.send("PUT", PAID, &entry).await.expect(200);
    let listed = &server.list("/v1/event-types").await[0];
    assert!(entry.as_object().unwrap().iter().all(|(field, value)| listed[field] == *value));

    let refused = server.post("/v1/events", event("e", json!({"data": bad}))).await;
    assert!(!refused.refused(400, "data/lines/1/cents").to_string().contains("private"));
    receiver.answer(|_| Reply::status(422));
    publish_with(&server, "e", json!({"data": good})).await;
    let replay = path_of(&server.delivery("e", "dead").await) + "/replay";
    server.post(&replay, json!({"data": bad})).await.refused(400, "data/lines/1/cents");

    server.post(&format!("{endpoint}/test"), json!({"example_of": "invoice.paid"})).await.ok();
    let test = receiver.wait_for(2).await[1].json();
    assert_eq!((&test["event_type"], &test["data"]), (&json!("hookwax.test"), &good));

    server.send("DELETE", PAID, "").await.expect(204);
    publish_with(&server, "now-free", json!({"data": bad})).await;
}

on_both!(a_types_schema_guards_intake_and_corrections_and_its_example_feeds_tests);

#[tokio::test]
async fn a_schema_must_be_valid_and_whole_and_fit_its_example() {
    let server = Server::start(Backend::Sqlite).await;
    let remote = unchecked(|_| Reply::status(200).body("{}")).await;
    for (entry, field) in [
        (json!({"schema": {"type": "money"}}), "schema"),
        (json!({"schema": {"$ref": remote.url("/schema.json")}}), "schema"),
        (json!({"schema": {"type": "string"}, "example": 1}), "example"),
    ] {
        server.send("PUT", PAID, entry).await.refused(400, field);
    }
    assert!(remote.requests().is_empty());
    server.get(PAID).await.refused(404, "invoice.paid");
}

#[tokio::test]
async fn a_schema_that_refers_to_itself_without_end_does_not_stop_the_server() {
    let server = Server::start(Backend::Sqlite).await;
    let (a, b) = (json!({"$ref": "#/$defs/a"}), json!({"$ref": "#/$defs/b"}));
    let mutual = json!({"$defs": {"a": {"allOf": [b]}, "b": {"anyOf": [a]}}, "allOf": [a]});
    for schema in [json!({"$ref": "#"}), mutual] {
        assert!(server.send("PUT", PAID, json!({"schema": schema})).await.status < 500);
        assert!(server.post("/v1/events", event("e", json!({}))).await.status < 500);
    }
}
