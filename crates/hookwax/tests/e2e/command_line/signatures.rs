use super::*;

const BODY: &str = r#"{"event_id":"e1"}"#;
const SIGNATURE: &str = "785f552fe8e6d328c724aa36ad4ea4f04b90b35c424a2227e591854cd214b25a";
const VECTOR: &str = "--timestamp 1700000000 --nonce 00000000000000000000000000000000";

async fn run(line: &str, body: &str) -> Finished {
    let dir = folder(&[]);
    hookwax(dir.path(), &words(line)).stdin(body).run().await
}

#[tokio::test]
async fn sign_gives_the_published_vector() {
    let line = format!("sign --secret test-secret --path /partner/webhooks {VECTOR} --json");
    assert_eq!(run(&line, BODY).await.json()["X-Signature"], SIGNATURE);
}

#[tokio::test]
async fn verify_takes_the_headers_that_sign_prints() {
    let dir = folder(&[("body.json", BODY)]);
    let both = ["body.json", "--secret=s", "--path=/hook"];
    let headers = hookwax(&dir, &[&["sign"], &both[..]].concat()).run().await.ok();
    let verdict = hookwax(&dir, &[&["verify", "-H", &headers], &both[..]].concat()).run().await;
    assert_eq!(verdict.ok(), "The signature is valid.\n");
}

#[tokio::test]
async fn verify_says_whether_path_body_clock_or_secret_is_wrong() {
    let verify = async |secret: &str, path: &str, now: u64, body: &str| {
        let flags = format!("--secret {secret} --path {path} --now {now}");
        run(&format!("verify {VECTOR} --signature {SIGNATURE} {flags}"), body).await
    };
    let (path, now) = ("/partner/webhooks", 1_700_000_000);
    verify("test-secret", path, now, BODY).await.ok();
    verify("test-secret", "/partner/webhooks/", now, BODY).await.fails(1, "signed the path");
    verify("test-secret", path, now, &format!("{BODY}\n")).await.fails(1, "trailing newline");
    verify("test-secret", path, now + 301, BODY).await.fails(1, "301 s behind");
    verify("another", path, now, BODY).await.fails(1, "the secret is another one");
}
