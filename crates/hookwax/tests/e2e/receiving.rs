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
