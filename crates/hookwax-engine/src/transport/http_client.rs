//! Pooled HTTP/1.1 and HTTP/2.

use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hookwax_core::answer::Failure;
use hookwax_core::guard::{ChosenBy, Guard};
use hookwax_core::{Cause, excerpt};
use hookwax_net::client::describe;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use super::dial::{Dialer, Network};
use super::stream::Used;
use super::{
    Client, MAX_RESPONSE_BYTES, Profile, Proxy, Resolver, SendError, SystemResolver, Transport,
};

/// Shorter than the 5 s after which Node.js and Apache close an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// Finds an HTTP/2 connection that died in silence, which would otherwise take every retry.
const PING_INTERVAL: Duration = Duration::from_secs(10);

pub struct HttpOptions {
    pub guard: Guard,
    /// Roots to trust besides the system's, as PEM.
    pub ca_pem: Option<Vec<u8>>,
    pub proxy: Option<Proxy>,
    pub resolver: Arc<dyn Resolver>,
}

impl Default for HttpOptions {
    fn default() -> Self {
        let resolver = Arc::new(SystemResolver::default());
        HttpOptions { guard: Guard::default(), ca_pem: None, proxy: None, resolver }
    }
}

pub struct HttpTransport {
    network: Arc<Network>,
    ca_pem: Option<Vec<u8>>,
    for_operator: Arc<dyn Client>,
    for_partners: Arc<dyn Client>,
}

impl HttpTransport {
    /// The error says what is wrong with `ca_pem`.
    pub fn new(options: HttpOptions) -> Result<HttpTransport, String> {
        let HttpOptions { guard, ca_pem, proxy, resolver } = options;
        let network = Arc::new(Network { guard, resolver, proxy });
        let shared = |chosen_by| {
            pool(
                &network,
                ca_pem.as_deref(),
                Profile { chosen_by, ca_certificate: None, identity: None },
            )
        };
        let (for_operator, for_partners) =
            (shared(ChosenBy::Operator)?, shared(ChosenBy::Partner)?);
        Ok(HttpTransport { network, ca_pem, for_operator, for_partners })
    }
}

fn pool(
    network: &Arc<Network>,
    ca_pem: Option<&[u8]>,
    profile: Profile,
) -> Result<Arc<dyn Client>, String> {
    let roots: Vec<_> =
        ca_pem.into_iter().chain(profile.ca_certificate.map(str::as_bytes)).collect();
    let identity =
        profile.identity.map(|(certificate, key)| (certificate.as_bytes(), key.as_bytes()));
    let mut tls =
        hookwax_net::tls::client_config(&roots, identity).map_err(|error| error.to_string())?;
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let dialer = Dialer {
        network: network.clone(),
        tls: Arc::new(tls).into(),
        chosen_by: profile.chosen_by,
    };
    let client = legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        // A request that went out again by itself would carry a used nonce.
        .retry_canceled_requests(false)
        .http1_title_case_headers(true)
        .http1_max_buf_size(MAX_RESPONSE_BYTES)
        .http2_initial_stream_window_size(MAX_RESPONSE_BYTES as u32)
        .http2_keep_alive_interval(PING_INTERVAL)
        .http2_keep_alive_timeout(PING_INTERVAL)
        .build(dialer);
    Ok(Arc::new(Pool(client)))
}

#[async_trait]
impl Transport for HttpTransport {
    fn client(&self, profile: Profile<'_>) -> Result<Arc<dyn Client>, String> {
        match (profile.ca_certificate, profile.identity, profile.chosen_by) {
            (None, None, ChosenBy::Operator) => Ok(self.for_operator.clone()),
            (None, None, ChosenBy::Partner) => Ok(self.for_partners.clone()),
            _ => pool(&self.network, self.ca_pem.as_deref(), profile),
        }
    }

    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, String> {
        self.network.resolver.resolve(host).await
    }
}

struct Pool(legacy::Client<Dialer, Full<Bytes>>);

#[async_trait]
impl Client for Pool {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, SendError> {
        let response = self.0.request(request.map(Full::new)).await.map_err(classify)?;
        let (head, mut incoming) = response.into_parts();
        if let Some(Used(used)) = head.extensions.get() {
            used.store(true, Ordering::Relaxed);
        }
        let mut body = Vec::new();
        while body.len() < MAX_RESPONSE_BYTES
            && let Some(frame) = incoming.frame().await
        {
            let frame = frame.map_err(|error| SendError::Failed(broken(&error)))?;
            if let Some(data) = frame.data_ref() {
                body.extend_from_slice(&data[..data.len().min(MAX_RESPONSE_BYTES - body.len())]);
            }
        }
        Ok(http::Response::from_parts(head, body.into()))
    }
}

fn broken(error: &(dyn Error + 'static)) -> Failure {
    let cause = describe(error);
    // With TLS 1.3, a refused client certificate shows only after the handshake.
    let kind = if cause.contains("fatal alert") { Cause::Tls } else { Cause::Connection };
    Failure::new(kind, format!("the connection broke: {}", excerpt(&cause, 300)))
}

fn classify(error: legacy::Error) -> SendError {
    let source = error.source().unwrap_or(&error);
    if let Some(from_dialer) = source.downcast_ref::<SendError>() {
        return from_dialer.clone();
    }
    let mut extras = http::Extensions::new();
    error.connect_info().inspect(|connection| connection.get_extras(&mut extras));
    let reused = extras.get().is_some_and(|Used(used)| used.load(Ordering::Relaxed));
    let never_sent = source.downcast_ref().is_some_and(hyper::Error::is_canceled);
    let failure = broken(source);
    if reused || never_sent {
        SendError::StaleConnection(failure)
    } else {
        SendError::Failed(failure)
    }
}
