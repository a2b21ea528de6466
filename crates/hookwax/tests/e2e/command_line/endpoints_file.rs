use super::*;

#[tokio::test]
async fn apply_shows_the_difference_and_can_be_run_twice() {
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start().await);
    let url = receiver.url("/in");
    let save = |books: &str| {
        let file = format!(
            "\u{feff}[[endpoint]]\nname = 'books'\nurl = '{url}'\nsecret_file = 'secret'\n{books}\n\
             [[endpoint]]\nname = 'books'\npartner = 'acme'\nurl = '{url}'\nordered = true\n"
        );
        server.write("endpoints.toml", file.replace('\n', "\r\n"));
    };
    let apply =
        async |flags: &str| server.run(&format!("endpoint apply endpoints.toml {flags}")).await;
    server.write("secret", format!("{SECRET}\n"));
    save("rate_limit = 5\nheaders = { X-Team = 'hunter2' }");

    assert_has(&apply("--dry-run").await.ok(), &["+ books:", "+ books of acme:", "2 to create"]);
    apply("").await.fails(2, "add --yes");
    assert!(server.list("/v1/endpoints").await.is_empty());
    assert_eq!(apply("--yes").await.ok().matches("whsec_").count(), 1);
    assert_has(&apply("").await.ok(), &["0 to create, 0 to update, 2 unchanged"]);
    server.publish("first").await;
    assert_eq!(receiver.wait_for(1).await[0].header("x-team"), "hunter2");

    save("retry = 'patient'");
    let changed = apply("--yes").await.ok();
    assert_has(&changed, &["rate_limit: 5.0 -> null", "-> \"patient\"", "1 to update"]);
    assert_has(&apply("").await.ok(), &["2 unchanged"]);
    server.publish("second").await;
    let second = &receiver.wait_for(2).await[1];
    assert!(second.verified && second.header("x-team").is_empty());
    let items = apply("--json").await.json()["items"].take();
    assert_eq!(json!([items[0]["action"], items[1]["action"]]), json!(["keep", "keep"]));
}

#[tokio::test]
async fn a_bad_entry_is_named_by_line_before_anything_is_asked_of_the_server() {
    let mock = mock_server(|_| Reply::status(500)).await;
    let good = format!("[[endpoint]]\nname = 'a'\nurl = '{}'\n", mock.url("/in"));
    for (second, cause) in [
        (good.clone(), "line 4: name: is used twice"),
        (good.replace("name = 'a'", ""), "line 4: name: is required"),
        (good.clone() + "timeout = 5", "unknown field `timeout`"),
        (good.clone() + "timeout_ms = 'soon'", "line 4: timeout_ms: "),
        (good.clone() + "secret_file = 'lost'", "line 4: cannot read lost"),
        (good.clone() + "secret = hunter2", "line 7: "),
    ] {
        let dir = folder(&[("file", &(good.clone() + &second))]);
        let refused = against(&mock, &dir, "endpoint apply file --yes").run().await;
        assert!(refused.code != Some(0) && !refused.stderr.contains("hunter2"));
        assert_has(&refused.stderr, &[cause]);
    }
    assert!(mock.requests().is_empty());
}
