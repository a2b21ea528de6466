//! Which endpoints get an event: by type, by filter, by test and by backfill.

use super::*;

async fn events_go_to_the_endpoints_that_ask_for_their_type(backend: Backend) {
    let (server, receiver, invoices) =
        connected(backend, json!({"event_types": ["invoice.*", "invoice.paid"]})).await;
    server.add_endpoint(&receiver, json!({"event_types": ["order.sent"]})).await;
    let overlapping = json!({"url": receiver.url("/"), "event_types": ["invoice.paid"]});
    let problem = server.post("/v1/endpoints", overlapping).await.refused(400, "\"shared\"");
    assert!(text(&problem["detail"]).contains("\"partner\""));
    server.send("PATCH", &invoices, json!({"event_types": null})).await.refused(400, "shared");
    server.add_endpoint(&receiver, json!({"event_types": ["invoice.paid"], "shared": true})).await;

    for (name, count) in
        [("invoice.paid", 2), ("invoice.line.added", 1), ("order.sent", 1), ("invoices.paid", 0)]
    {
        assert_eq!(
            publish_with(&server, name, json!({"event_type": name})).await["deliveries"],
            count
        );
    }
    deliveries(&server, "status=delivered", 4).await;
    let unrouted = server.list("/v1/events?unrouted=true").await;
    assert_eq!(column(&unrouted, "event_id"), json!(["invoices.paid"]));

    assert_eq!(act(&server, &invoices, "test").await["deliveries"], 1);
    let test = deliveries(&server, "event_type=hookwax.test&status=delivered", 1).await;
    assert_eq!(test[0]["endpoint_id"], id_in(&invoices));
}

async fn a_filter_picks_events_and_one_that_fails_makes_a_dead_letter(backend: Backend) {
    let (server, receiver, _) = connected(backend, json!({"filter": "data.amount > 100"})).await;
    for (id, amount, count) in [("low", json!(100), 0), ("high", json!(100.5), 1)] {
        let answer = publish_with(&server, id, json!({"data": {"amount": amount}})).await;
        assert_eq!(answer["deliveries"], count);
    }
    for (id, data) in [("lacking", json!({})), ("mistyped", json!({"amount": "private"}))] {
        publish_with(&server, id, json!({"data": data})).await;
        let dead = server.delivery(id, "dead").await;
        assert_eq!((&dead["cause"], &dead["attempt_count"]), (&json!("filter"), &json!(0)));
        assert!(!text(&dead["last_error"]).contains("private"));
    }
    server.delivery("high", "delivered").await;
    assert_eq!(arrivals(&receiver), ["high"]);
    act(&server, &path_of(&server.delivery("lacking", "dead").await), "replay").await;
    server.delivery("lacking", "delivered").await;
}

async fn backfill_sends_what_an_endpoint_never_got_once_under_the_same_ids(backend: Backend) {
    let mistyped = json!({"event_types": ["invoice.payed"], "filter": "data.n == 1"});
    let (server, receiver, endpoint) = connected(backend, mistyped).await;
    publish_many(&server, "missed", 600, json!({})).await;
    publish_with(&server, "other-type", json!({"event_type": "order.sent"})).await;
    publish_with(&server, "filtered", json!({"data": {"n": 2}})).await;
    publish_with(&server, "a-partners", json!({"partner": "acme"})).await;
    change(&server, &endpoint, json!({"event_types": ["invoice.paid"]})).await;
    server.publish("had").await;

    let backfill = async |until: Option<&str>, dry_run| {
        let range = json!({"since": "2000-01-01T00:00:00Z", "until": until, "dry_run": dry_run});
        let counts = server.post(&format!("{endpoint}/backfill"), range).await.expect(200);
        ["matched", "added"].map(|count| counts[count].as_u64().unwrap())
    };
    assert_eq!(backfill(Some("2001-01-01T00:00:00Z"), false).await, [0, 0]);
    assert_eq!(backfill(None, true).await, [600, 0]);
    assert_eq!(backfill(None, false).await, [600, 600]);
    assert_eq!(backfill(None, false).await, [0, 0]);
    deliveries(&server, "status=delivered", 601).await;
    let expected = (0..600).map(|n| format!("missed{n}")).chain(["had".into()]);
    assert_eq!(BTreeSet::from_iter(arrivals(&receiver)), expected.collect());
    let unrouted = server.list("/v1/events?unrouted=true").await;
    assert_eq!(column(&unrouted, "event_id"), json!(["a-partners", "filtered", "other-type"]));
}

on_both!(
    events_go_to_the_endpoints_that_ask_for_their_type,
    a_filter_picks_events_and_one_that_fails_makes_a_dead_letter,
    backfill_sends_what_an_endpoint_never_got_once_under_the_same_ids,
);
