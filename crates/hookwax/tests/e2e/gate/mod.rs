//! `hookwax gate` in front of a mock application.

mod forwarding;
mod settings;
mod state;

use std::sync::Arc;

use hookwax_signature::{Key, Signed};
use tempfile::TempDir;
use tokio::sync::Notify;

use crate::support::*;

/// An application that checks nothing, and answers 204.
async fn application() -> Receiver {
    let application = Receiver::scripted(|_| Reply::status(204)).await;
    application.set_secret(None);
    application
}

/// Makes the application hold its answers until the result is notified.
fn hold(application: &Receiver) -> Arc<Notify> {
    let release = Arc::new(Notify::new());
    let released = release.clone();
    application.answer(move |_| Reply::status(204).after(released.clone().notified_owned()));
    release
}

fn command(dir: &TempDir, upstream: &str, flags: &[&str]) -> Hookwax {
    let words = [&["gate", "--upstream", upstream], flags].concat();
    hookwax(dir, &words).env("HOOKWAX_LISTEN", "127.0.0.1:0").env("HOOKWAX_SECRET", SECRET)
}

struct Gate {
    process: Process,
    api: Api,
}

impl Gate {
    async fn start(dir: &TempDir, upstream: &str, flags: &[&str]) -> Gate {
        let mut process = command(dir, upstream, flags).spawn();
        let api = Api::new(&announced(&mut process, "gate listening on ").await, "");
        Gate { process, api }
    }

    async fn send(&self, webhook: &Webhook) -> Answer {
        webhook.send(&self.api).await.unwrap()
    }
}

/// The URL that follows `marker` in a JSON log line.
async fn announced(process: &mut Process, marker: &str) -> String {
    process.wait_for(marker).await.split('"').next().unwrap().to_owned()
}

fn unique() -> String {
    let bytes: [u8; 16] = ring::rand::generate(&ring::rand::SystemRandom::new()).unwrap().expose();
    hex::encode(bytes)
}

struct Webhook {
    target: String,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Webhook {
    /// Signed now, under a new nonce.
    fn new(id: &str) -> Webhook {
        Webhook::with(id, SECRET, r#"{"n": 7615917337495251231}"#)
    }

    fn with(id: &str, secret: &str, data: &str) -> Webhook {
        let head = r#""event_type":"invoice.paid","occurred_at":"2026-01-01T00:00:00Z""#;
        let body = format!(r#"{{"event_id":"{id}",{head},"data":{data}}}"#);
        let (timestamp, nonce) = (&jiff::Timestamp::now().as_second().to_string(), &unique());
        let signed =
            Signed { method: "POST", path: "/hook", timestamp, nonce, body: body.as_bytes() };
        let headers = vec![
            ("x-timestamp", timestamp.clone()),
            ("x-nonce", nonce.clone()),
            ("x-signature", Key::new(secret).unwrap().sign(&signed).to_string()),
            ("idempotency-key", id.to_owned()),
        ];
        Webhook { target: "/hook".to_owned(), headers, body }
    }

    fn header(mut self, name: &'static str, value: &str) -> Webhook {
        self.headers.push((name, value.to_owned()));
        self
    }

    async fn send(&self, api: &Api) -> anyhow::Result<Answer> {
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| (*name, &**value)).collect();
        api.try_send("POST", &self.target, &headers, self.body.clone()).await
    }
}

#[track_caller]
fn replayed(answer: Answer) {
    assert_eq!((answer.status, answer.header("idempotent-replayed")), (200, "true"), "{answer:?}");
}

#[track_caller]
fn refused(answer: Answer, status: u16, check: &str) {
    assert_eq!(answer.expect(status)["check"], check);
}
