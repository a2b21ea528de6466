//! What differs when a person is watching. `script` from util-linux lends the terminal.

use super::*;

fn on_terminal(server: &Server, line: &str) -> Hookwax {
    let script =
        format!("exec script --quiet --flush --return --command \"exec '$0' {line}\" /dev/null");
    let command = Hookwax::through(&["sh", "-c", &script], server.dir(), &[]);
    command.env("HOOKWAX_SERVER", server.url()).env("SHELL", "/bin/sh")
}

#[tokio::test]
async fn a_bulk_replay_asks_first() {
    let (server, _receiver) = deliveries::with_dead_letters().await;
    let declined = on_terminal(&server, "dead replay --all").stdin("n\n").run().await;
    assert_has(&declined.stdout, &["Replay 3 dead deliveries? [y/N]", "nothing was changed"]);
    assert_eq!(declined.code, Some(1));
    let agreed = on_terminal(&server, "dead replay --all").stdin("y\n").run().await.ok();
    assert_has(&agreed, &["Replayed 3 dead deliveries"]);
}

#[tokio::test]
async fn the_banner_has_a_sign_in_link_and_logs_are_text() {
    let folder = Server::prepare(Backend::Sqlite, &[]).await;
    let mut terminal =
        on_terminal(&folder, "serve --listen 127.0.0.1:0 --disk-reserve 1MiB").spawn();
    let link = terminal.wait_for("Dashboard").await;
    let first_log = terminal.wait_for("INFO").await;
    let link = Api::new(link.split_whitespace().next().unwrap(), "");
    let page = link.get("").await;
    terminal.signal(Signal::TERM);
    terminal.wait().await;
    // The browser tests press its button.
    assert!(page.text.contains(r#"name="token" value="hwx_"#), "{page:?}");
    assert!(first_log.contains(r#"started url="http"#), "{first_log}");
}
