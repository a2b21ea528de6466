//! The receiver: checks every signature, and notes when each delivery first arrives.
//!
//! The path says how it behaves: `/ok/N` answers at once, `/slow/N` after 100 ms, `/fail/N` with
//! 500 and `/hang/N` never. `N` tells apart the endpoints of a fan-out. Only `/v1/events`, which is
//! where nginx forwards the publishers' own requests, takes them unsigned.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use hookwax_signature::Verifier;
use http::{Request, Response, StatusCode, request::Parts};
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use crate::events::{NUMBER_MARK, unix_seconds};

pub const SECRET: &str = "whsec_YmVuY2htYXJrIHNlY3JldCBvZiAzMiBieXRlcyEhISE=";

const SLOW_ANSWER: Duration = Duration::from_millis(100);
/// With nothing arriving for this long, what is missing is lost.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Arrivals {
    /// For each event, a bit for each endpoint that has it.
    seen: Vec<u16>,
    pub count: usize,
    last: Option<Instant>,
    /// Kept only for latency runs.
    pub times: Option<Vec<(usize, Instant)>>,
    fault: Option<String>,
}

struct Shared {
    verifier: Verifier,
    arrivals: Mutex<Arrivals>,
}

pub struct Receiver {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    listeners: JoinSet<()>,
}

impl Receiver {
    pub async fn start() -> Result<Receiver> {
        let shared =
            Arc::new(Shared { verifier: Verifier::new([SECRET])?, arrivals: Mutex::default() });
        let mut receiver =
            Receiver { address: ([127, 0, 0, 1], 0).into(), shared, listeners: JoinSet::new() };
        receiver.address = receiver.listen(None).await?;
        Ok(receiver)
    }

    /// Each port is another origin, with connections of its own.
    pub async fn listen(&mut self, tls: Option<TlsAcceptor>) -> Result<SocketAddr> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (address, shared) = (listener.local_addr()?, self.shared.clone());
        self.listeners.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (shared, tls) = (shared.clone(), tls.clone());
                connections.spawn(async move {
                    stream.set_nodelay(true)?;
                    let service = service_fn(|request| shared.answer(request));
                    let http = http1::Builder::new();
                    match tls {
                        Some(tls) => {
                            http.serve_connection(TokioIo::new(tls.accept(stream).await?), service)
                                .await?
                        }
                        None => http.serve_connection(TokioIo::new(stream), service).await?,
                    }
                    anyhow::Ok(())
                });
            }
        });
        Ok(address)
    }

    pub fn url(&self, behaviour: &str, endpoint: usize) -> String {
        format!("http://{}/{behaviour}/{endpoint}", self.address)
    }

    pub fn arrivals(&self) -> MutexGuard<'_, Arrivals> {
        self.shared.arrivals()
    }

    /// Forgets what has arrived, and makes room for events numbered below `events`.
    pub fn expect(&self, events: usize) {
        *self.arrivals() = Arrivals { seen: vec![0; events], ..Arrivals::default() };
    }

    /// Answers with when the last of this many different deliveries arrived.
    pub async fn wait_for(&self, deliveries: usize) -> Result<Instant> {
        let began = Instant::now();
        loop {
            {
                let arrivals = self.arrivals();
                if let Some(fault) = &arrivals.fault {
                    bail!("the receiver refused a request: {fault}");
                }
                let last = arrivals.last.unwrap_or(began);
                if arrivals.count >= deliveries {
                    return Ok(last);
                }
                let missing = deliveries - arrivals.count;
                ensure!(
                    last.max(began).elapsed() < PATIENCE,
                    "{missing} of {deliveries} deliveries were lost"
                );
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

impl Shared {
    fn arrivals(&self) -> MutexGuard<'_, Arrivals> {
        self.arrivals.lock().expect("no holder of the arrivals panics")
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
    ) -> Result<Response<Empty<Bytes>>, Infallible> {
        let (head, body) = request.into_parts();
        let mut response = Response::new(Empty::new());
        // A sender that is stopped in the middle of a request has not sent it.
        let Ok(body) = body.collect().await else { return Ok(response) };
        match head.uri.path().split('/').nth(1) {
            Some("hang") => std::future::pending().await,
            Some("fail") => *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR,
            behaviour => {
                if let Err(error) = self.take(&head, &body.to_bytes()) {
                    self.arrivals().fault = Some(error.to_string());
                }
                if behaviour == Some("slow") {
                    tokio::time::sleep(SLOW_ANSWER).await;
                }
            }
        }
        Ok(response)
    }

    fn take(&self, head: &Parts, body: &[u8]) -> Result<()> {
        let path = head.uri.path();
        let mut endpoint = 0;
        if path != "/v1/events" {
            let request = hookwax_signature::Request {
                method: "POST",
                path,
                headers: head.headers.iter().collect(),
                body,
            };
            self.verifier.verify(&request, unix_seconds())?;
            endpoint = path.rsplit('/').next().unwrap_or_default().parse()?;
        }
        let mark = body.windows(NUMBER_MARK.len()).position(|window| window == NUMBER_MARK);
        let digits = body[mark.context("no event number")? + NUMBER_MARK.len()..].iter();
        let n = digits
            .take_while(|byte| byte.is_ascii_digit())
            .fold(0, |n, digit| n * 10 + usize::from(digit - b'0'));
        let (mut arrivals, bit, now) = (self.arrivals(), 1 << (endpoint % 16u32), Instant::now());
        let seen = arrivals.seen.get_mut(n).context("an event that was never published")?;
        if std::mem::replace(seen, *seen | bit) & bit == 0 {
            arrivals.count += 1;
            arrivals.last = Some(now);
            arrivals.times.iter_mut().for_each(|times| times.push((n, now)));
        }
        Ok(())
    }
}

/// HTTP/1.1 only, which costs a sender more than HTTP/2 does. Answers with the certificate too.
pub fn self_signed() -> Result<(TlsAcceptor, String)> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let config = rustls::ServerConfig::builder_with_provider(hookwax_net::tls::provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key.into())?;
    Ok((Arc::new(config).into(), made.cert.pem()))
}
