//! One connection: the TLS handshake, then HTTP until either side closes.

use std::{convert::Infallible, net::SocketAddr, pin::pin, sync::Arc};

use axum::{Router, extract::ConnectInfo};
use hyper::{Request, body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    sync::oneshot,
};
use tower::Service;

use super::activity::{Activity, Handling, Watched};
use crate::tls::ServerTls;

/// Bounds a request's headers, and with that the memory of a connection that sends nothing else.
/// HTTP/2 keeps hyper's 16 KiB, since one connection carries many requests at once.
const MAX_HEADER_BYTES: usize = 64 * 1024;

pub struct Handler {
    router: Router,
    tls: Option<ServerTls>,
    http: auto::Builder<TokioExecutor>,
}

impl Handler {
    pub fn new(router: Router, tls: Option<ServerTls>) -> Self {
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1().header_read_timeout(None).max_buf_size(MAX_HEADER_BYTES);
        // `with_state` turns handlers into services now, which axum would else do per request.
        Self { router: router.with_state(()), tls, http }
    }

    pub async fn run(
        self: Arc<Self>,
        stream: TcpStream,
        peer: SocketAddr,
        activity: Arc<Activity>,
        mut closing: oneshot::Receiver<()>,
    ) {
        // This fails only on a connection that is already gone, which the first read reports.
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else {
            return self.speak_http(stream, peer, activity, closing).await;
        };
        // Boxed, so that a plain connection's task does not hold room for the TLS state.
        Box::pin(async {
            let handshake = tokio::select! {
                handshake = tls.acceptor().accept(stream) => handshake,
                _ = &mut closing => return,
            };
            match handshake {
                Ok(stream) => self.speak_http(stream, peer, activity, closing).await,
                Err(error) => tracing::debug!(%peer, %error, "TLS handshake failed"),
            }
        })
        .await;
    }

    async fn speak_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        peer: SocketAddr,
        activity: Arc<Activity>,
        closing: oneshot::Receiver<()>,
    ) {
        let router = self.router.clone();
        let service = service_fn(move |mut request: Request<Incoming>| {
            let handling = Handling::begin(activity.clone());
            request.extensions_mut().insert(ConnectInfo(peer));
            let answer =
                router.clone().call(request.map(|body| Watched::request(body, activity.clone())));
            async move {
                let response = answer.await?;
                Ok::<_, Infallible>(
                    response.map(|body| Watched::response(body, handling.0.clone())),
                )
            }
        });
        let mut connection = pin!(self.http.serve_connection(TokioIo::new(stream), service));
        let ended = tokio::select! {
            biased;
            ended = &mut connection => ended,
            _ = closing => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = ended {
            tracing::debug!(%peer, %error, "connection failed");
        }
    }
}
