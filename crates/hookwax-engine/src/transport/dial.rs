//! Opens a connection: resolve, guard, connect to the address that was judged, then TLS.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::future::{BoxFuture, select_ok};
use hookwax_core::Cause;
use hookwax_core::answer::Failure;
use hookwax_core::guard::{ChosenBy, Guard};
use hookwax_net::client::describe;
use http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioIo;
use rustix::io::Errno;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_util::either::Either;
use tower::ServiceExt;

use super::stream::Stream;
use super::{Resolver, SendError};

/// How long one of a name's addresses has before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 8;
/// The pool finishes a connection whose request has found another, so it needs its own end.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);

/// An HTTP proxy. It is asked to `CONNECT` to an address that the guard passed, never to a name.
#[derive(Clone, Debug)]
pub struct Proxy(Tunnel<HttpConnector>);

impl std::str::FromStr for Proxy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Proxy, Self::Err> {
        const FORM: &str =
            "must look like http://proxy.example.com:3128, with user:password@ if needed";
        let url = url::Url::parse(text).ok().filter(|url| url.scheme() == "http").ok_or(FORM)?;
        let address = url.origin().ascii_serialization().parse().map_err(|_| FORM)?;
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let tunnel = Tunnel::new(address, connector);
        if url.username().is_empty() {
            return Ok(Proxy(tunnel));
        }
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let login: Vec<u8> = percent_encoding::percent_decode_str(&login).collect();
        let header = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(login)));
        Ok(Proxy(tunnel.with_auth(header.map_err(|_| FORM)?)))
    }
}

pub(super) struct Network {
    pub guard: Guard,
    pub resolver: Arc<dyn Resolver>,
    pub proxy: Option<Proxy>,
}

#[derive(Clone)]
pub(super) struct Dialer {
    pub network: Arc<Network>,
    pub tls: TlsConnector,
    pub chosen_by: ChosenBy,
}

fn failed(cause: Cause, message: String) -> SendError {
    SendError::Failed(Failure::new(cause, message))
}

impl Dialer {
    async fn dial(self, uri: Uri) -> Result<Stream, SendError> {
        let https = uri.scheme_str() == Some("https");
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let port = uri.port_u16().unwrap_or(if https { 443 } else { 80 });
        let found = match host.parse::<IpAddr>() {
            Ok(literal) => vec![literal],
            Err(_) => (self.network.resolver.resolve(host).await)
                .and_then(|found| {
                    if found.is_empty() { Err("it has no address".into()) } else { Ok(found) }
                })
                .map_err(|cause| failed(Cause::Dns, format!("cannot resolve {host}: {cause}")))?,
        };
        let permitted = (self.network.guard.permitted(&found, https, self.chosen_by))
            .map_err(|blocked| failed(Cause::Blocked, blocked.0))?;
        let tries = interleave(permitted).into_iter().take(MAX_ADDRESSES).zip(0..).map(
            |(address, place)| {
                let network = &self.network;
                Box::pin(async move {
                    if place > 0 {
                        tokio::time::sleep(HEAD_START * place).await;
                    }
                    network.connect(SocketAddr::new(address.to_canonical(), port)).await
                })
            },
        );
        let (tcp, _) = select_ok(tries).await?;
        if !https {
            return Ok(Stream { io: TokioIo::new(Either::Left(tcp)), http2: false });
        }
        let refused =
            |cause: String| failed(Cause::Tls, format!("TLS with {host} failed: {cause}"));
        let name = host.to_owned().try_into().map_err(|_| refused("not a valid name".into()))?;
        let tls =
            self.tls.connect(name, tcp).await.map_err(|error| refused(explain_tls(&error)))?;
        let http2 = tls.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok(Stream { io: TokioIo::new(Either::Right(Box::new(tls))), http2 })
    }
}

/// Alternates IPv4 and IPv6, so that a family that is broken here costs one head start.
fn interleave(addresses: Vec<IpAddr>) -> Vec<IpAddr> {
    let (v4, v6): (Vec<_>, Vec<_>) = addresses.into_iter().partition(IpAddr::is_ipv4);
    (0..v4.len().max(v6.len())).flat_map(|at| [v4.get(at), v6.get(at)]).flatten().copied().collect()
}

fn explain_tls(error: &io::Error) -> String {
    use rustls::{CertificateError, Error};
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            "the certificate's issuer is unknown; for a private CA, set the endpoint's \
             ca_certificate or start the server with --ca-file"
                .into()
        }
        _ => error.to_string(),
    }
}

impl Network {
    async fn connect(&self, address: SocketAddr) -> Result<TcpStream, SendError> {
        let unreachable = |whom: &str, error: &(dyn std::error::Error + 'static)| {
            let message = format!("cannot connect to {address}{whom}: {}", describe(error));
            if is_shortage(error) {
                SendError::Shortage(message)
            } else {
                failed(Cause::Connection, message)
            }
        };
        if let Some(Proxy(tunnel)) = &self.proxy {
            let target = format!("https://{address}").parse().expect("an address is an authority");
            let opened = tunnel.clone().oneshot(target).await;
            return opened
                .map(TokioIo::into_inner)
                .map_err(|error| unreachable(" by the proxy", &error));
        }
        let tcp = TcpStream::connect(address).await.map_err(|error| unreachable("", &error))?;
        tcp.set_nodelay(true).map_err(|error| unreachable("", &error))?;
        Ok(tcp)
    }
}

fn is_shortage(error: &(dyn std::error::Error + 'static)) -> bool {
    std::iter::successors(Some(error), |error| error.source())
        .filter_map(|error| Errno::from_io_error(error.downcast_ref()?))
        .any(|errno| [Errno::MFILE, Errno::NFILE, Errno::NOMEM, Errno::NOBUFS].contains(&errno))
}

impl tower::Service<Uri> for Dialer {
    type Response = Stream;
    type Error = SendError;
    type Future = BoxFuture<'static, Result<Stream, SendError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let dialled = tokio::time::timeout(GIVE_UP_AFTER, self.clone().dial(uri));
        Box::pin(async {
            dialled.await.map_err(|_| failed(Cause::Timeout, "connecting timed out".into()))?
        })
    }
}
