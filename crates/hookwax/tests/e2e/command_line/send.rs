use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::*;

const DATA: &str = r#"{"z":7615917337495251231, "a":1.10,"s":"\u00e9"}"#;

fn lines(count: usize, more: &str) -> String {
    let line = |n| format!("{{\"event_id\":\"e{n}\",\"event_type\":\"t\",\"data\":{n}{more}}}\n");
    (0..count).map(line).collect()
}

fn accept_all(request: &Received) -> Reply {
    let count = request.json().as_array().unwrap().len();
    let results = vec![json!({"duplicate": false, "deliveries": 1}); count];
    Reply::status(202).body(json!({"results": results}))
}

#[tokio::test]
async fn data_keeps_its_bytes_when_sent_and_when_shown() {
    let (server, receiver) = (Server::start(Backend::Sqlite).await, Receiver::start().await);
    server.add_endpoint(&receiver, json!({})).await;
    let one = ["send", "--type", "invoice.paid", "--id", "a/b?c#d", "--data", DATA];
    assert_eq!(server.cli(&one).run().await.ok(), "Accepted a/b?c#d, for 1 endpoint.\n");
    assert_has(&server.cli(&one).run().await.ok(), &["accepted before"]);
    let piped = server.cli(&["send"]).stdin(format!(r#"{{"event_type":"t","data":{DATA}}}"#));
    piped.run().await.ok();
    for request in receiver.wait_for(2).await {
        assert!(request.text().ends_with(&format!("\"data\":{DATA}}}")), "{}", request.text());
    }
    assert_has(&server.run("event get a/b?c#d").await.ok(), &[DATA]);
    assert_has(&server.run("event get a/b?c#d --json").await.ok(), &["7615917337495251231, "]);
}

#[tokio::test]
async fn a_large_file_is_sent_once_however_often_it_is_run() {
    let server = Server::start(Backend::Sqlite).await;
    server.write("events.jsonl", lines(2500, ""));
    let first = server.run("send events.jsonl").await;
    assert_has(&first.stderr, &["2500 events matched no endpoint"]);
    assert_has(&first.ok(), &["Accepted 2500 events (0 duplicates)"]);
    assert_eq!(server.run("send events.jsonl --json").await.json()["duplicates"], 2500);
    let listed = server.run("event list --all --json").await.json();
    assert_eq!(listed["items"].as_array().unwrap().len(), 2500);
    let page = server.run("event list --limit 2 --json").await.json();
    let after = format!("event list --limit 1 --json --after {}", page["next"].as_str().unwrap());
    assert_eq!(server.run(&after).await.json()["items"][0], listed["items"][2]);

    let mut list = server.cli(&["event", "list", "--all"]).into_command();
    let mut list = list.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(list.stdout.take());
    let closed_early = list.wait_with_output().unwrap();
    assert_eq!((closed_early.status.code(), closed_early.stderr), (Some(0), Vec::new()));
}

#[tokio::test]
async fn files_as_people_save_them_give_the_same_events() {
    let mock = mock_server(accept_all).await;
    let events: Vec<Value> = lines(2, "").lines().map(|line| line.parse().unwrap()).collect();
    for text in [
        format!("\u{feff}{}", lines(2, "").replace('\n', " \r\n\r\n")),
        lines(2, "").trim_end().to_owned(),
        format!("{:#}", json!(events)).replace('\n', "\r\n"),
        format!("{:#}\n{:#}", events[0], events[1]),
    ] {
        against(&mock, &folder(&[("events", &text)]), "send events").run().await.ok();
        assert_eq!(mock.requests().last().unwrap().json(), json!(events), "{text}");
    }
}

#[tokio::test]
async fn a_slip_at_the_end_of_a_file_names_its_line_and_sends_nothing() {
    let mock = mock_server(accept_all).await;
    for (last, cause) in [
        (r#"{"event_type":"t","data":}"#, "line 1501: not valid JSON"),
        (r#"{"type":"t","data":1}"#, "unknown field `type`"),
        (r#"{"event_type":"t","data":1,"partner":null}"#, "line 1501: partner"),
    ] {
        let dir = folder(&[("events", &(lines(1500, "") + last))]);
        against(&mock, &dir, "send events").run().await.fails(1, cause);
    }
    assert!(mock.requests().is_empty());
}

#[tokio::test]
async fn the_servers_refusal_is_given_by_line() {
    let server = Server::start(Backend::Sqlite).await;
    server.publish("e1").await;
    server.write("events", lines(3, "").replace('\n', "\n\n"));
    let refused = server.run("send events").await.fails(1, "\n  line 3: ");
    assert_has(&refused.stdout, &["Accepted 0 events"]);
}

#[tokio::test]
async fn a_busy_or_silent_server_gets_the_same_ids_again() {
    let mock = mock_server(|request| match request.attempt {
        1 => Reply::status(503).header("Retry-After", "1"),
        2 => Reply::hang_up(),
        _ => accept_all(request),
    })
    .await;
    let dir = folder(&[("events", r#"{"event_type":"t","data":1}"#)]);
    against(&mock, &dir, "send events").run().await.ok();
    let requests = mock.requests();
    assert!(requests[0].json()[0]["event_id"].is_string());
    assert_eq!(Vec::from_iter(requests.iter().map(Received::text)), [requests[0].text(); 3]);
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));

    mock.answer(|_| Reply::status(503));
    against(&mock, &dir, "send events --retry-for 0").run().await.fails(1, "503");
    mock.answer(|_| Reply::hang_up());
    against(&mock, &dir, "send events").run().await.fails(1, "Is `hookwax serve` running");
}

#[tokio::test]
async fn batches_go_at_once_unless_they_have_ordering_keys() {
    let all_four = Arc::new(tokio::sync::Barrier::new(4));
    let mock = mock_server(move |request| {
        let all_four = all_four.clone();
        accept_all(request).after(async move { all_four.wait().await })
    })
    .await;
    against(&mock, &folder(&[("events", &lines(4000, ""))]), "send events").run().await.ok();

    let (open, overlaps) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counted = overlaps.clone();
    mock.answer(move |request| {
        counted.fetch_add(open.fetch_add(1, SeqCst), SeqCst);
        let open = open.clone();
        accept_all(request).after(async move {
            tokio::time::sleep(Duration::from_millis(200)).await;
            open.fetch_sub(1, SeqCst)
        })
    });
    let dir = folder(&[("events", &lines(4000, r#","ordering_key":"k""#))]);
    against(&mock, &dir, "send events").run().await.ok();
    let firsts = Vec::from_iter(mock.requests()[4..].iter().map(|it| it.json()[0]["data"].clone()));
    assert_eq!((json!(firsts), overlaps.load(SeqCst)), (json!([0, 1000, 2000, 3000]), 0));
}

#[tokio::test]
async fn a_pipes_events_are_sent_before_it_closes() {
    let (mock, dir) = (mock_server(accept_all).await, folder(&[]));
    let mut send = against(&mock, &dir, "send").into_command();
    let mut send = send.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    send.stdin.as_mut().unwrap().write_all(lines(1, "").as_bytes()).unwrap();
    mock.wait_for(1).await;
    drop(send.stdin.take());
    let waited = tokio::task::spawn_blocking(move || send.wait().unwrap());
    assert!(waited.await.unwrap().success());
}
