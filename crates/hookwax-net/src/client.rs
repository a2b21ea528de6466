//! A pooled HTTP client for URLs that the operator chose. It has no address guard, follows no
//! redirect and ignores proxy variables.

use std::{error::Error, iter::successors, time::Duration};

use bytes::Bytes;
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use rustls::ClientConfig;

/// Cheap to clone. It bounds the time to connect; the caller bounds the whole request.
pub type Client = legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

/// An HTTP/1.1 client for `http` and `https`, with `tls` from [`crate::tls::client_config`].
pub fn new(tls: ClientConfig) -> Client {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(10)));
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_or_http()
        .enable_http1()
        .wrap_connector(tcp);
    legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        // Many servers close an idle connection after 5 s, and a request sent just then is lost.
        .pool_idle_timeout(Duration::from_secs(4))
        .http1_title_case_headers(true)
        .build(connector)
}

/// An error and its causes on one line. The client's own message names only the step that failed.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    let chain = successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
