//! The tower layer and its service.

use std::{
    convert::Infallible,
    fmt,
    net::SocketAddr,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use axum::{
    BoxError,
    body::{Body, HttpBody},
    extract::ConnectInfo,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use hookwax_signature::Verifier;
use http::Request;
use tokio::runtime::Handle;
use tower::{Layer, Service, ServiceExt};

use crate::{Builder, checks::Checks};

/// The layer. Clones share their settings and their store.
#[derive(Clone)]
pub struct Receiver(pub(crate) Arc<Checks>);

impl Receiver {
    /// Takes one secret, or several while one is being rotated. A `whpk_` public key among them
    /// verifies Standard Webhooks `v1a`.
    pub fn builder(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Builder {
        Builder::new(Verifier::new(secrets))
    }

    /// Waits for the handlers whose senders hung up. Await this once the server has stopped, or
    /// their work is cut short and runs again.
    pub async fn drained(&self) {
        self.0.detached.close();
        self.0.detached.wait().await;
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}

impl<S> Layer<S> for Receiver {
    type Service = Checked<S>;

    fn layer(&self, inner: S) -> Checked<S> {
        Checked { receiver: self.clone(), inner }
    }
}

/// A service behind a [`Receiver`].
#[derive(Debug, Clone)]
pub struct Checked<S> {
    receiver: Receiver,
    inner: S,
}

impl<S, B> Service<Request<B>> for Checked<S>
where
    S: Service<Request<Body>, Error = Infallible> + Clone + Send + 'static,
    S::Response: IntoResponse,
    S::Future: Send,
    B: HttpBody<Data = Bytes> + Send + 'static,
    B::Error: Into<BoxError>,
{
    type Response = Response;
    type Error = Infallible;
    type Future = Receiving;

    /// The inner service is asked to be ready only for requests that pass.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Receiving {
        let (checks, inner) = (self.receiver.0.clone(), self.inner.clone());
        let request = request.map(Body::new);
        let answer = Box::pin(async move {
            let peer = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|peer| peer.0);
            let handler = async |request| inner.oneshot(request).await.into_response();
            checks.receive(request, handler).await.unwrap_or_else(|refusal| {
                let (check, peer) = (refusal.check(), peer.map(tracing::field::display));
                tracing::warn!(check, reason = refusal.to_string(), peer, "refused a webhook");
                refusal.into_response()
            })
        });
        Receiving { answer: Some(answer), checks: self.receiver.0.clone() }
    }
}

/// The answer to one request. A server drops this when the sender hangs up; the work then moves to
/// a task of its own, so that it is finished and recorded.
pub struct Receiving {
    answer: Option<BoxFuture<'static, Response>>,
    checks: Arc<Checks>,
}

impl Future for Receiving {
    type Output = Result<Response, Infallible>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let answer = self.answer.as_mut().expect("polled after completion");
        let response = ready!(answer.as_mut().poll(context));
        self.answer = None;
        Poll::Ready(Ok(response))
    }
}

impl Drop for Receiving {
    fn drop(&mut self) {
        if let Some(answer) = self.answer.take()
            && !std::thread::panicking()
            && let Ok(runtime) = Handle::try_current()
        {
            self.checks.detached.spawn_on(answer, &runtime);
        }
    }
}
