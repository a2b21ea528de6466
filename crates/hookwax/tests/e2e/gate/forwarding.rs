//! What the application gets, and what becomes of its answer.

use super::*;

#[tokio::test]
async fn the_application_gets_the_request_as_it_was_sent() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    application.answer(|_| Reply::status(201).header("x-request-id", "r1").body("internal"));
    let gate = Gate::start(&dir, &application.url(""), &[]).await;
    let webhook = Webhook { target: "/hook?a=1".to_owned(), ..Webhook::new("e1") }
        .header("authorization", "Bearer t")
        .header("connection", "x-hop")
        .header("x-hop", "1")
        .header("x-forwarded-for", "192.0.2.1");
    let answer = gate.send(&webhook).await;
    assert_eq!(answer.header("x-request-id"), "r1");
    assert_eq!(answer.expect(200), json!({"status": "accepted", "event_id": "e1"}));

    let got = &application.requests()[0];
    assert_eq!((got.uri.to_string(), got.text()), (webhook.target, &*webhook.body));
    assert!(got.is_signed(SECRET, "/hook") && !got.headers.contains_key("x-hop"));
    assert_eq!(got.header("authorization"), "Bearer t");
    assert_eq!(got.header("x-forwarded-for"), "192.0.2.1, 127.0.0.1");
    assert_eq!(format!("http://{}", got.header("x-forwarded-host")), gate.api.url());
    assert_eq!(gate.api.get("/healthz").await.status, 200);
    refused(gate.api.get("/metrics").await, 401, "headers");
    assert_eq!(application.requests().len(), 1);
}

#[tokio::test]
async fn an_upstream_with_a_path_gets_every_request_there() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    let gate = Gate::start(&dir, &application.url("/in/?k=v"), &[]).await;
    gate.send(&Webhook::new("e1")).await.expect(200);
    assert_eq!(application.requests()[0].uri, "/in/?k=v");
}

#[tokio::test]
async fn other_answers_pass_back_unstored_and_are_counted() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    application.answer(|request| match request.attempt {
        1 => Reply::status(429).header("retry-after", "7").body("later"),
        2 => Reply::status(409),
        3 => Reply::status(500).stream(futures_util::stream::repeat(vec![b'x'; 5000].into())),
        4 => Reply::hang_up(),
        _ => Reply::status(200),
    });
    let flags = ["--metrics-listen", "127.0.0.1:0"];
    let mut gate = Gate::start(&dir, &application.url(""), &flags).await;
    let send = async || gate.send(&Webhook::new("e1")).await;
    let later = send().await;
    assert_eq!((later.status, later.header("retry-after"), &*later.text), (429, "7", "later"));
    assert_eq!(send().await.status, 422);
    let endless = send().await;
    assert!(endless.status == 500 && endless.text.len() <= 64 * 1024);
    refused(send().await, 503, "upstream");
    send().await.expect(200);
    replayed(send().await);
    refused(gate.send(&Webhook::with("e2", "wrong", "1")).await, 401, "signature");

    let metrics = Api::new(&announced(&mut gate.process, "metrics at ").await, "").get("").await;
    for line in [
        r#"events_total{outcome="accepted"} 1"#,
        r#"events_total{outcome="declined"} 3"#,
        r#"events_total{outcome="no_answer"} 1"#,
        r#"events_total{outcome="duplicate"} 1"#,
        r#"refusals_total{check="signature"} 1"#,
        "upstream_seconds_count 5",
    ] {
        assert!(metrics.text.contains(&format!("\nhookwax_gate_{line}\n")), "{}", metrics.text);
    }
    let log = gate.process.stderr();
    assert!(log.contains(r#""check":"signature""#) && log.contains("does not match"), "{log}");
    assert!(!log.contains(SECRET) && !log.contains("/hook"), "{log}");
}

#[tokio::test]
async fn an_application_that_hangs_gives_503_at_the_timeout() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    application.answer(|_| Reply::hang());
    let gate = Gate::start(&dir, &application.url(""), &["--upstream-timeout", "1s"]).await;
    refused(gate.send(&Webhook::new("e1")).await, 503, "upstream");
}

#[tokio::test]
async fn the_gate_passes_the_strict_check() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    let gate = Gate::start(&dir, &application.url(""), &[]).await;
    let url = gate.api.url() + "/hook";
    let words = ["check", &url, "--secret", SECRET, "--strict", "--timeout", "60s"];
    hookwax(&dir, &words).run().await.ok();
    assert!(application.requests().iter().all(|request| request.attempt == 1));
}
