//! The commands for receivers: `check`, `listen` and `docs`.

use crate::support::*;

async fn listen(flags: &[&str]) -> (Process, String) {
    let args = [&["listen", "--listen", "127.0.0.1:0", "--secret", SECRET], flags].concat();
    let mut process = hookwax(std::env::temp_dir(), &args).spawn();
    let url = process.wait_for("listening on ").await + "/hook";
    (process, url)
}

async fn check(url: &str, flags: &[&str]) -> Finished {
    let args = [&["check", url, "--secret", SECRET, "--timeout", "90s"], flags].concat();
    hookwax(std::env::temp_dir(), &args).run().await
}

#[tokio::test]
async fn listen_passes_the_strict_check_prints_each_request_and_stops_cleanly() {
    let (mut listener, url) = listen(&["--headers"]).await;
    let report = check(&url, &["--strict", "--header", "X-Api-Key: hunter2"]).await.ok();
    assert!(report.contains("warnings: 0, failed: 0"), "{report}");
    listener.signal(Signal::TERM);
    let printed = listener.wait().await.ok();
    assert_eq!(printed.matches("  verified  hookwax.test").count(), 7, "{printed}");
    assert!(printed.contains("this nonce was used before"), "{printed}");
    assert!(printed.contains("x-api-key: (hidden)") && !printed.contains(SECRET), "{printed}");
}

#[tokio::test]
async fn check_fails_a_receiver_that_accepts_everything() {
    let receiver = Receiver::start().await;
    receiver.set_secret(None);
    let report = check(&receiver.url("/hook"), &["--json"]).await.fails(1, "failed the check");
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    let findings = report["findings"].as_array().unwrap();
    let forgery = findings.iter().find(|finding| finding["id"] == "wrong_secret").unwrap();
    assert_eq!(forgery["outcome"], "fail");
}

#[tokio::test]
async fn an_answer_cannot_act_on_the_terminal_or_fill_the_memory() {
    let endless = || futures_util::stream::repeat(bytes::Bytes::from("\x1b[2J".repeat(1000)));
    let receiver = Receiver::scripted(move |_| Reply::status(500).stream(endless())).await;
    let report = check(&receiver.url("/hook"), &[]).await.fails(1, "failed the check").stdout;
    assert!(report.contains("answered 500") && !report.contains('\x1b'), "{report}");
}

#[tokio::test]
async fn listen_fails_as_often_as_told() {
    let (_listener, url) = listen(&["--fail", "--times", "1"]).await;
    assert!(check(&url, &[]).await.fails(1, "failed the check").stdout.contains("answered 503"));
    check(&url, &[]).await.ok();
}

#[tokio::test]
async fn a_url_that_cannot_be_checked_is_wrong_use() {
    check("example.invalid/hook", &[]).await.fails(2, "https://");
}

#[tokio::test]
async fn docs_writes_the_guide_for_one_endpoint_without_its_secrets() {
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start().await);
    let settings = json!({"name": "billing", "partner": "acme", "event_types": ["invoice.*"],
        "url": receiver.url("/hook?token=hunter2"), "headers": {"X-Api-Key": "hunter2"}});
    let id = server.add_endpoint(&receiver, settings).await;
    let entry = r#"{"description":"Money came in","example":{"id":7615917337495251231}}"#;
    server.send("PUT", "/v1/event-types/invoice.paid", entry).await.ok();

    let guide = server.cli(&["docs", &id, "--language", "python"]).run().await.ok();
    for words in ["path: `/hook`", "up to 3,", "Money came in", "7615917337495251231", "hookwax.py"]
    {
        assert!(guide.contains(words), "{words} is not in {guide}");
    }
    assert!(guide.to_lowercase().contains("extra header: `x-api-key`"), "{guide}");
    assert!(!guide.contains("hunter2") && !guide.contains(SECRET));

    server.cli(&["docs", "billing", "--partner", "acme", "-o", "acme.html"]).run().await.ok();
    let page = std::fs::read_to_string(server.dir().join("acme.html")).unwrap();
    assert!(page.starts_with("<!doctype html>") && page.contains("hookwax.ts"));
    server.cli(&["docs", "billing"]).run().await.fails(1, "--partner");
}
