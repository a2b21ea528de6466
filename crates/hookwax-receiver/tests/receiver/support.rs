//! A sender, and an application whose handler and store the test controls.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use async_trait::async_trait;
use axum::{
    Router,
    body::{Body, to_bytes},
    extract::Request,
    response::IntoResponse,
};
use bytes::Bytes;
use hookwax_receiver::{
    Builder, Event, MemoryStore, Receiver, Store,
    store::{Admitted, Entry, Key, StoreError},
};
use hookwax_signature::Signed;
use http::HeaderMap;
use serde_json::Value;
use tower::ServiceExt;

pub const SECRET: &str = "whsec_c2VjcmV0LWZvci10ZXN0cy0wMTIzNDU2Nzg5YWJjZGU=";
pub const TIMESTAMP: &str = "1700000000";

pub fn builder() -> Builder {
    Receiver::builder([SECRET]).assume_https().clock(|| 1_700_000_000)
}

pub fn envelope(id: &str, data: &str) -> String {
    format!(
        r#"{{"event_id":"{id}","event_type":"invoice.paid","occurred_at":"2026-01-01T00:00:00Z","data":{data}}}"#
    )
}

/// Signed under a new nonce.
pub fn signed(path: &str, id: &str, body: impl Into<Bytes>) -> Request<Bytes> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let (nonce, body) = (&COUNT.fetch_add(1, SeqCst).to_string(), body.into());
    let signed = Signed { method: "POST", path, timestamp: TIMESTAMP, nonce, body: &body };
    Request::post(path)
        .header("x-timestamp", TIMESTAMP)
        .header("x-nonce", nonce)
        .header("x-signature", hookwax_signature::Key::new(SECRET).unwrap().sign(&signed).as_str())
        .header("idempotency-key", id)
        .body(body)
        .unwrap()
}

pub fn event(id: &str) -> Request<Bytes> {
    signed("/hook", id, envelope(id, "{}"))
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn replayed(&self) -> bool {
        self.headers.get("idempotent-replayed").is_some_and(|value| value == "true")
    }

    /// Asserts the refusal, and gives its detail.
    #[track_caller]
    pub fn refused(&self, status: u16, check: &str) -> String {
        assert_eq!((self.status, self.json()["check"].as_str()), (status, Some(check)), "{self:?}");
        assert_eq!(self.headers.contains_key("retry-after"), status == 503);
        self.json()["detail"].as_str().unwrap().to_owned()
    }
}

pub async fn send(router: &Router, request: Request<impl Into<Body>>) -> Answer {
    let (parts, body) = router.clone().oneshot(request.map(Into::into)).await.unwrap().into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    Answer { status: parts.status.as_u16(), headers: parts.headers, body }
}

#[derive(Clone)]
pub struct App {
    pub receiver: Receiver,
    router: Router,
    runs: Arc<AtomicUsize>,
}

impl App {
    pub fn new(builder: Builder) -> App {
        App::handling(builder.build(MemoryStore::default()).unwrap(), async |_| ())
    }

    /// `handler` is told how many runs came before.
    pub fn handling<F: Future<Output: IntoResponse> + Send>(
        receiver: Receiver,
        handler: impl Fn(usize) -> F + Clone + Send + Sync + 'static,
    ) -> App {
        let runs = Arc::new(AtomicUsize::new(0));
        let counter = runs.clone();
        let handler =
            async move |_: Event| handler(counter.fetch_add(1, SeqCst)).await.into_response();
        App { router: Router::new().fallback(handler).layer(receiver.clone()), receiver, runs }
    }

    pub async fn send(&self, request: Request<impl Into<Body>>) -> Answer {
        send(&self.router, request).await
    }

    pub fn runs(&self) -> usize {
        self.runs.load(SeqCst)
    }
}

/// A memory store that can be made to fail or to hang.
#[derive(Clone, Default)]
pub struct Unreliable {
    store: MemoryStore,
    pub down: Arc<AtomicBool>,
    pub hung: Arc<AtomicBool>,
}

impl Unreliable {
    async fn reach(&self) -> Result<&MemoryStore, StoreError> {
        if self.hung.load(SeqCst) {
            tokio::time::sleep(Duration::MAX).await;
        }
        if self.down.load(SeqCst) { Err("down".into()) } else { Ok(&self.store) }
    }
}

#[async_trait]
impl Store for Unreliable {
    async fn admit(&self, nonce: &Entry, claim: Option<&Entry>) -> Result<Admitted, StoreError> {
        self.reach().await?.admit(nonce, claim).await
    }

    async fn renew(&self, claim: &Entry) -> Result<bool, StoreError> {
        self.reach().await?.renew(claim).await
    }

    async fn release(&self, claim: &Entry) -> Result<(), StoreError> {
        self.reach().await?.release(claim).await
    }

    async fn finish(&self, answer: &Entry) -> Result<(), StoreError> {
        self.reach().await?.finish(answer).await
    }

    async fn get(&self, key: &Key) -> Result<Option<Bytes>, StoreError> {
        self.reach().await?.get(key).await
    }
}

/// For a store's own clock, which a test cannot pause.
pub async fn eventually(what: &str, mut check: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !check().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(90), wait).await.expect(what);
}
