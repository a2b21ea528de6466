//! One customer's data never reaches another.

use super::*;

async fn an_event_goes_only_to_its_own_partners_endpoints_and_its_id_is_its_own(backend: Backend) {
    let (server, mut receivers) = (Server::start(backend).await, Vec::new());
    let owners = [json!({}), json!({"partner": "acme"}), json!({"partner": "Acme"})];
    for owner in &owners {
        receivers.push(Receiver::start().await);
        server.add_endpoint(receivers.last().unwrap(), owner.clone()).await;
    }
    for (n, mut owner) in owners.into_iter().enumerate() {
        owner["data"] = json!(n);
        let answer = publish_with(&server, "same-id", owner).await;
        assert_eq!((&answer["duplicate"], &answer["deliveries"]), (&json!(false), &json!(1)));
    }
    assert_eq!(publish_with(&server, "e", json!({"partner": "unknown"})).await["deliveries"], 0);
    deliveries(&server, "status=delivered", 3).await;
    for (n, query) in ["", "?partner=acme", "?partner=Acme"].into_iter().enumerate() {
        assert_eq!(
            Vec::from_iter(receivers[n].requests().iter().map(|it| it.json()["data"].take())),
            [n]
        );
        assert_eq!(server.get(&format!("/v1/events/same-id{query}")).await.ok()["data"], n);
    }
}

async fn a_partners_key_lists_counts_and_changes_only_what_is_that_partners(backend: Backend) {
    let (server, receiver, theirs) = connected(backend, json!({"partner": "globex"})).await;
    receiver.answer(|_| Reply::status(400));
    server.add_endpoint(&receiver, json!({})).await;
    server.add_endpoint(&receiver, json!({"partner": "acme"})).await;
    server.publish("e").await;
    publish_with(&server, "e", json!({"partner": "globex"})).await;
    let publisher = key_with(&server, json!({"scope": "publish", "partner": "acme"})).await;
    publisher.publish("e").await;
    let batch = json!([event("a", json!({})), event("b", json!({"partner": "globex"}))]);
    publisher.post("/v1/events", batch).await.refused(403, "[1] partner");
    deliveries(&server, "status=dead", 3).await;

    let acme = key_with(&server, json!({"partner": "acme"})).await;
    for list in
        ["/v1/endpoints", "/v1/events", "/v1/events?event_id=e", "/v1/deliveries?event_id=e"]
    {
        assert_eq!(column(&acme.list(list).await, "partner"), json!(["acme"]), "{list}");
    }
    deliveries(&acme, &format!("endpoint={}", id_in(&theirs)), 0).await;
    assert_eq!(acme.get("/v1/deliveries/export").await.text.lines().count(), 1);
    assert_eq!(acme.get("/v1/backlog").await.ok()["dead"], 1);
    let aimed = acme.post("/v1/deliveries/discard", json!({"endpoint": id_in(&theirs)})).await;
    assert_eq!(aimed.ok()["matched"], 0);
    assert_eq!(acme.post("/v1/deliveries/discard", json!({"all": true})).await.ok()["changed"], 1);
    assert_eq!(deliveries(&server, "status=discarded", 1).await[0]["partner"], "acme");
}

on_both!(
    an_event_goes_only_to_its_own_partners_endpoints_and_its_id_is_its_own,
    a_partners_key_lists_counts_and_changes_only_what_is_that_partners,
);

#[tokio::test]
async fn a_partners_key_cannot_aim_at_an_allowed_network_or_make_up_data() {
    let (server, receiver, endpoint) = connected(Backend::Sqlite, json!({"partner": "acme"})).await;
    let acme = key_with(&server, json!({"partner": "acme"})).await;
    let inside = receiver.url("/admin").replace("http", "https");
    let oauth2 = json!({"token_url": inside, "client_id": "id", "client_secret": "secret"});
    acme.post("/v1/endpoints", json!({"url": inside})).await.refused(400, "public address");
    for settings in [json!({"url": receiver.url("/admin")}), json!({"oauth2": oauth2})] {
        let problem = acme.send("PATCH", &endpoint, settings).await.refused(400, "public address");
        assert!(!problem.to_string().contains("127.0.0.1"));
    }
    change(&acme, &endpoint, json!({"url": receiver.url("/hook"), "name": "as set up"})).await;
    receiver.answer(|_| Reply::status(400));
    publish_with(&server, "e", json!({"partner": "acme"})).await;
    let dead = acme.delivery("e", "dead").await;
    assert_eq!(dead["cause"], "rejected");
    acme.post(&(path_of(&dead) + "/replay"), json!({"data": 2})).await.refused(403, "partner");
}
