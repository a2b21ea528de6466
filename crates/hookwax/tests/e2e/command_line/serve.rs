use std::os::unix::fs::PermissionsExt;

use super::*;

#[tokio::test]
async fn the_banner_says_where_it_listens_where_its_data_is_and_what_to_type() {
    let mut server = Server::prepare(Backend::Sqlite, &[]).await;
    server.restart().await;
    let data = server.data_dir().canonicalize().unwrap();
    let banner = server.process().stdout();
    let next = format!("hookwax endpoint create --server {}", server.url());
    assert_has(&banner, &[&format!("{} (new)", data.display()), &next]);
    assert_has(&banner, &[&format!("Dashboard  {}/\n", server.url())]);
    assert!(!(banner + &server.logs()).contains(server.key()));
    for (name, mode) in [("", 0o700), ("api-key", 0o600), ("master-key", 0o600)] {
        assert_eq!(
            data.join(name).metadata().unwrap().permissions().mode() & 0o777,
            mode,
            "{name}"
        );
    }
    server.restart().await;
    assert_has(&server.process().stdout(), &[&format!("{} (existing)", data.display())]);
    let own_key = hookwax(server.dir(), &["endpoint", "list", "--server", &server.url()]);
    own_key.run().await.ok();
}

#[tokio::test]
async fn the_commands_that_dev_prints_deliver_an_event() {
    let dir = folder(&[]);
    let flags =
        ["serve", "--dev", "--listen=127.0.0.1:0", "--disk-reserve=1MiB", "--data-dir=it's mine"];
    let mut server = hookwax(&dir, &flags).spawn();
    let as_typed = |rest: String| {
        Hookwax::through(&["sh", "-c", &format!("exec \"$0\" {rest}")], dir.path(), &[])
    };

    let listen = server.wait_for("hookwax listen").await.replace('&', "--listen 127.0.0.1:0");
    let mut listener = as_typed(format!("listen {listen}")).spawn();
    let receiver = listener.wait_for("listening on").await;
    let receiver = receiver.split([' ', ',', ';']).next().unwrap().trim_end_matches(['.', '/']);
    let create =
        server.wait_for("hookwax endpoint").await.replace("http://127.0.0.1:8471", receiver);
    assert_has(&create, &[receiver, "--server"]);
    as_typed(format!("endpoint {create}")).run().await.ok();
    as_typed(format!("send {}", server.wait_for("hookwax send").await)).run().await.ok();
    listener.wait_for("INV-1").await;
}

async fn a_signal_lets_the_attempt_under_way_finish(backend: Backend) {
    let mut server = Server::start_with(backend, &["--drain-timeout=90s"]).await;
    let receiver = Receiver::start().await;
    server.add_endpoint(&receiver, json!({"timeout_ms": 120_000})).await;
    for (count, (event_id, signal)) in
        [("term", Signal::TERM), ("int", Signal::INT)].into_iter().enumerate()
    {
        let (release, released) = tokio::sync::oneshot::channel::<()>();
        let mut released = Some(released);
        receiver.answer(move |request| request.accept().after(released.take().unwrap()));
        server.publish(event_id).await;
        receiver.wait_for(count + 1).await;
        server.process().signal(signal);
        server.process().wait_for("stopping").await;
        release.send(()).unwrap();
        server.process().wait().await.ok();
        server.restart().await;
        assert_eq!(server.delivery(event_id, "delivered").await["attempt_count"], 1);
    }
    assert_eq!(receiver.requests().len(), 2);
}

on_both!(a_signal_lets_the_attempt_under_way_finish);

#[tokio::test]
async fn a_second_server_on_the_same_data_or_port_is_refused() {
    let server = Server::start(Backend::Sqlite).await;
    let key = std::fs::read(server.data_dir().join("master-key")).unwrap();
    server.command(&["--rotate-master-key"]).run().await.fails(1, "another Hookwax server");
    assert_eq!(std::fs::read(server.data_dir().join("master-key")).unwrap(), key);
    let same_port = ["--data-dir=other", "--listen", &server.url().replace("http://", "")];
    server.command(&same_port).run().await.fails(1, "cannot listen on");
    server.publish("still-serving").await;
}

#[tokio::test]
async fn the_listener_serves_tls() {
    let (authority, flags) = (Authority::new(), ["--tls-cert=cert", "--tls-key=key"]);
    let mut server = Server::prepare(Backend::Sqlite, &flags).await;
    let (certificate, key) = authority.issue();
    server.write("cert", certificate);
    server.write("key", authority.issue().1);
    server.command(&[]).run().await.fails(1, "does not belong");
    server.write("key", key);
    server.write("ca", authority.pem());
    server.restart().await;
    assert!(server.url().starts_with("https://"));
    server.run("endpoint list").await.fails(1, "certificate");
    server.run("endpoint list --ca-file ca").await.ok();
}

#[tokio::test]
async fn logs_are_json_unless_text_is_asked_for_and_then_hold_no_escapes() {
    let mut server = Server::start(Backend::Sqlite).await;
    server.stop().await.ok();
    assert_eq!(server.log_records().len(), server.logs().lines().count());
    assert!(server.log_records().iter().any(|record| record["level"] == "INFO"));

    let mut text = server.command(&["--log-format=text", "--data-dir=a\x1b[2J\nb"]).spawn();
    assert_has(&text.wait_for("INFO started").await, &[r"a\u{1b}[2J\nb"]);
    assert!(!(text.stdout() + &text.stderr()).contains('\x1b'));
}

#[tokio::test]
async fn the_demo_shows_a_delivery_a_retry_a_dead_letter_and_its_replay() {
    let dir = folder(&[]);
    let story = hookwax(&dir, &["demo", "--pause=0"]).env("TMPDIR", dir.path()).run().await;
    assert_eq!(story.stderr, "");
    let parts =
        ["duplicate: true", "attempt 2  503", "attempt 3  200", "attempt 1  422", "   dead\n"];
    let story = story.ok();
    assert_has(&story, &parts);
    assert_eq!(story.matches("   delivered\n").count(), 3);
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn the_alert_rules_use_only_metrics_that_the_server_has() {
    let metrics = Server::start(Backend::Sqlite).await.get("/metrics").await.text;
    let rules = include_str!("../../../../../deploy/prometheus-alerts.yml");
    let names = rules.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names = Vec::from_iter(names.filter(|name| name.starts_with("hookwax_")));
    assert!(!names.is_empty());
    for name in names {
        let is_sample = |line: &str| line.split([' ', '{']).next() == Some(name);
        assert!(metrics.lines().any(is_sample), "{name} is not in:\n{metrics}");
    }
}

#[tokio::test]
async fn the_open_file_limit_is_raised_as_far_as_it_may_be() {
    let (dir, flags) = (folder(&[]), ["serve", "--listen=127.0.0.1:0"]);
    let mut server =
        Hookwax::through(&["prlimit", "--nofile=256:1024"], dir.path(), &flags).spawn();
    server.wait_for("is listening on").await;
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", server.id())).unwrap();
    assert_has(&words(&limits).join(" "), &["Max open files 1024 1024"]);
}
