//! What is measured: Hookwax, a hand-built peer, and nginx as the limit.

mod hookwax;
mod others;

use std::net::SocketAddr;

use anyhow::Result;
use http::Method;
use serde_json::Value;

pub use hookwax::{Database, Hookwax};
pub use others::{Gate, Nginx, Peer};

use crate::client::Connection;
use crate::receiver::SECRET;

/// Creates endpoints that sign with the receiver's secret, and answers with their ids.
pub async fn add_endpoints(
    to: SocketAddr,
    endpoints: impl IntoIterator<Item = Value>,
) -> Result<Vec<String>> {
    let (mut connection, mut ids) = (Connection::open(to).await?, Vec::new());
    for mut endpoint in endpoints {
        endpoint["secret"] = SECRET.into();
        let made = connection.call(Method::POST, "/v1/endpoints", endpoint).await?;
        ids.push(made["id"].as_str().unwrap_or_default().to_owned());
    }
    Ok(ids)
}
