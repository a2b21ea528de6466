//! TLS, the settings of the checks, and starts that must fail.

use std::fs::{create_dir, write};

use super::*;

#[tokio::test]
async fn it_serves_tls_and_reaches_an_application_over_tls() {
    let (dir, authority) = (TempDir::new().unwrap(), Authority::new());
    let application =
        Receiver::start_tls(Tls { authority: &authority, http2: false, mutual: false }).await;
    let (certificate, key) = authority.issue();
    for (name, pem) in [("cert.pem", certificate), ("key.pem", key), ("ca.pem", authority.pem())] {
        write(dir.path().join(name), pem).unwrap();
    }
    let flags = ["--tls-cert", "cert.pem", "--tls-key", "key.pem", "--ca-file", "ca.pem"];
    let gate = Gate::start(&dir, &application.url(""), &flags).await;
    Webhook::new("e1").send(&gate.api.trusting(&authority.pem())).await.unwrap().expect(200);
    assert_eq!(application.requests()[0].header("x-forwarded-proto"), "https");
    let plain = Api::new(&gate.api.url().replace("https:", "http:"), "");
    Webhook::new("e2").send(&plain).await.unwrap_err();
}

#[tokio::test]
async fn behind_a_proxy_a_request_that_reached_it_in_plain_http_is_refused() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    let gate = Gate::start(&dir, &application.url(""), &["--behind-tls-proxy"]).await;
    refused(gate.send(&Webhook::new("e1").header("x-forwarded-proto", "http")).await, 403, "https");
    gate.send(&Webhook::new("e1")).await.expect(200);
}

#[tokio::test]
async fn the_settings_of_the_checks_reach_them() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    create_dir(dir.path().join("schemas")).unwrap();
    write(dir.path().join("schemas/invoice.paid.JSON"), "\u{feff}{\"type\": \"string\"}\r\n")
        .unwrap();
    write(dir.path().join("new"), "\u{feff}new\r\n").unwrap();
    write(dir.path().join("old"), "old").unwrap();
    let flags = "--secret-file new --secret-file old --schema-dir schemas --public-path /hook \
                 --duplicates-conflict --max-body-size 1KiB";
    let gate = Gate::start(&dir, &application.url(""), &Vec::from_iter(flags.split(' '))).await;
    let send = async |secret, data: &str| {
        gate.send(&Webhook { target: "/inner".to_owned(), ..Webhook::with("e1", secret, data) })
            .await
    };
    refused(send("new", "1").await, 400, "schema");
    refused(send("new", &format!("{:1024}", 1)).await, 413, "size");
    send("new", r#""text""#).await.expect(200);
    send("old", r#""text""#).await.expect(409);
}

#[tokio::test]
async fn a_start_that_cannot_work_says_why() {
    let (dir, application) = (TempDir::new().unwrap(), application().await);
    create_dir(dir.path().join("schemas")).unwrap();
    write(dir.path().join("schemas/a.json"), "{\n,").unwrap();
    for (flags, code, words) in [
        ("--listen 0.0.0.0:0", 2, "--behind-tls-proxy"),
        ("--secret=", 2, "--secret is empty"),
        ("--secret whpk_AAAA", 2, "public key"),
        ("--tls-cert cert.pem", 2, "--tls-key"),
        ("--tls-cert cert.pem --tls-key key.pem", 1, "cannot read cert.pem"),
        ("--public-path hook", 2, "must start with /"),
        ("--remember 0", 2, "remember"),
        ("--schema-dir schemas", 1, "line 2"),
        ("--schema-dir .", 1, "no .json file"),
        ("--store-url mysql://user:hunter2@localhost", 1, "redis://"),
    ] {
        let gate = command(&dir, &application.url(""), &Vec::from_iter(flags.split(' ')));
        assert!(!gate.run().await.fails(code, words).stderr.contains("hunter2"));
    }
}
