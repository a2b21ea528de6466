//! The only part of the engine that opens sockets.

mod dial;
mod dns;
mod http_client;
mod stream;

use std::net::IpAddr;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use hookwax_core::answer::Failure;
use hookwax_core::guard::ChosenBy;

pub use dial::Proxy;
pub use dns::{Resolver, SystemResolver};
pub use http_client::{HttpOptions, HttpTransport};

/// Of a response's body, no more is read.
pub const MAX_RESPONSE_BYTES: usize = 64 * 1024;

#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// The error says what is wrong with the profile's certificates.
    fn client(&self, profile: Profile<'_>) -> Result<Arc<dyn Client>, String>;

    /// For an early word when a URL is saved. Each connection is checked again when it is dialled.
    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, String>;
}

/// Requests with different profiles never share a connection.
#[derive(Clone, Copy)]
pub struct Profile<'a> {
    pub chosen_by: ChosenBy,
    pub ca_certificate: Option<&'a str>,
    /// A certificate and its key.
    pub identity: Option<(&'a str, &'a str)>,
}

#[async_trait]
pub trait Client: Send + Sync + 'static {
    /// Sends once, follows no redirect and has no deadline of its own.
    async fn send(&self, request: http::Request<Bytes>)
    -> Result<http::Response<Bytes>, SendError>;
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SendError {
    #[error("{}", .0.message)]
    Failed(Failure),
    /// A pooled connection turned out to be closed, which says nothing of the receiver.
    #[error("{}", .0.message)]
    StaleConnection(Failure),
    /// This machine is out of sockets or memory, and nothing was sent.
    #[error("{0}")]
    Shortage(String),
}
