//! A receiver that records each request, checks its signature and answers by a script. It shares
//! no signing code with the sender.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use http::{HeaderMap, Request, Version};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use ring::hmac;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::{Authority, Reply, Value, eventually, json};

/// The secret that receivers begin with. It suits both signing schemes.
pub const SECRET: &str = "whsec_c2VjcmV0LWZvci10ZXN0cy0wMTIzNDU2Nzg5YWJjZGU=";

#[derive(Clone, Debug)]
pub struct Received {
    pub at: Instant,
    pub peer: SocketAddr,
    pub version: Version,
    pub method: String,
    pub uri: http::Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// From `Idempotency-Key`.
    pub event_id: String,
    /// 1 for this receiver's first request with this `event_id`.
    pub attempt: usize,
    /// Signed with the receiver's secret, under a new nonce.
    pub verified: bool,
}

impl Received {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn is_signed(&self, secret: &str, path: &str) -> bool {
        let head = [&self.method, path, self.header("x-timestamp"), self.header("x-nonce"), ""];
        let text = [head.join("\n").as_bytes(), &self.body].concat();
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        hex::encode(hmac::sign(&key, &text)) == self.header("x-signature")
    }

    /// The acknowledgement that a correct receiver gives.
    pub fn accept(&self) -> Reply {
        Reply::status(200).body(json!({"status": "accepted", "event_id": self.event_id}))
    }
}

pub struct Tls<'a> {
    pub authority: &'a Authority,
    /// Offer HTTP/2 as well as HTTP/1.1.
    pub http2: bool,
    /// Demand a client certificate from the same authority.
    pub mutual: bool,
}

struct State {
    secret: Option<String>,
    script: Box<dyn FnMut(&Received) -> Reply + Send>,
    requests: Vec<Received>,
    attempts: HashMap<String, usize>,
    nonces: HashSet<String>,
}

/// Listens on loopback until dropped. It answers 401 to a request that does not verify.
pub struct Receiver {
    origin: String,
    state: Arc<Mutex<State>>,
    _listener: JoinSet<()>,
}

impl Receiver {
    /// Plain HTTP; accepts every event.
    pub async fn start() -> Receiver {
        Receiver::listen(None).await
    }

    pub async fn scripted(script: impl FnMut(&Received) -> Reply + Send + 'static) -> Receiver {
        let receiver = Receiver::start().await;
        receiver.answer(script);
        receiver
    }

    pub async fn start_tls(tls: Tls<'_>) -> Receiver {
        Receiver::listen(Some(acceptor(&tls))).await
    }

    async fn listen(tls: Option<TlsAcceptor>) -> Receiver {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let origin = format!("{scheme}://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State {
            secret: Some(SECRET.to_owned()),
            script: Box::new(Received::accept),
            requests: Vec::new(),
            attempts: HashMap::new(),
            nonces: HashSet::new(),
        }));
        let mut task = JoinSet::new();
        task.spawn(accept(listener, tls, state.clone()));
        Receiver { origin, state, _listener: task }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// Replaces the script.
    pub fn answer(&self, script: impl FnMut(&Received) -> Reply + Send + 'static) {
        self.state.lock().unwrap().script = Box::new(script);
    }

    /// With `None`, every request reaches the script: a mock of any other service.
    pub fn set_secret(&self, secret: Option<&str>) {
        self.state.lock().unwrap().secret = secret.map(str::to_owned);
    }

    /// Every request so far, the refused ones too, in order of arrival.
    pub fn requests(&self) -> Vec<Received> {
        self.state.lock().unwrap().requests.clone()
    }

    /// Waits for at least `count` requests, and gives them all.
    pub async fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} requests"), async || {
            let seen = self.state.lock().unwrap().requests.len();
            if seen >= count { Ok(self.requests()) } else { Err(seen) }
        })
        .await
    }
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    loop {
        let Ok((stream, peer)) = listener.accept().await else { continue };
        let (tls, state) = (tls.clone(), state.clone());
        connections.spawn(async move {
            stream.set_nodelay(true)?;
            match tls {
                Some(tls) => serve(tls.accept(stream).await?, peer, state).await,
                None => serve(stream, peer, state).await,
            }
        });
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
    state: Arc<Mutex<State>>,
) -> io::Result<()> {
    let closing = Arc::new(tokio::sync::Notify::new());
    let asked_to_close = closing.clone();
    let service = hyper::service::service_fn(move |request: Request<Incoming>| {
        let (state, closing) = (state.clone(), closing.clone());
        async move {
            let (head, body) = request.into_parts();
            let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
            let reply = state.lock().unwrap().record(peer, head, body);
            let response = reply.into_response().await?;
            // On HTTP/2, which has no such header, this sends GOAWAY.
            if response.headers().get("connection").is_some_and(|value| value == "close") {
                closing.notify_one();
            }
            io::Result::Ok(response)
        }
    });
    let builder = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        ended = connection.as_mut() => return ended.map_err(io::Error::other),
        () = asked_to_close.notified() => connection.as_mut().graceful_shutdown(),
    }
    connection.await.map_err(io::Error::other)
}

impl State {
    fn record(&mut self, peer: SocketAddr, head: http::request::Parts, body: Bytes) -> Reply {
        let mut request = Received {
            at: Instant::now(),
            peer,
            version: head.version,
            method: head.method.to_string(),
            uri: head.uri,
            headers: head.headers,
            body,
            event_id: String::new(),
            attempt: 0,
            verified: false,
        };
        request.event_id = request.header("idempotency-key").to_owned();
        let attempts = self.attempts.entry(request.event_id.clone()).or_default();
        *attempts += 1;
        request.attempt = *attempts;
        let secret = self.secret.as_deref();
        request.verified = secret.is_some_and(|key| request.is_signed(key, request.uri.path()))
            && self.nonces.insert(request.header("x-nonce").to_owned());
        let passes = request.verified || secret.is_none();
        let reply = if passes { (self.script)(&request) } else { Reply::status(401) };
        self.requests.push(request);
        reply
    }
}

fn acceptor(tls: &Tls<'_>) -> TlsAcceptor {
    let provider = hookwax_net::tls::provider();
    let certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
    let clients = if tls.mutual {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(certificate(&tls.authority.pem())).unwrap();
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap()
    } else {
        WebPkiClientVerifier::no_client_auth()
    };
    let (chain, key) = tls.authority.issue();
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap();
    let mut config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(clients)
        .with_single_cert(vec![certificate(&chain)], key)
        .unwrap();
    config.alpn_protocols.extend(tls.http2.then(|| b"h2".to_vec()));
    config.alpn_protocols.push(b"http/1.1".to_vec());
    TlsAcceptor::from(Arc::new(config))
}
