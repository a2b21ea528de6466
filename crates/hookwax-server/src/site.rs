//! Where people reach this server, for the links that it hands out.

use http::{HeaderMap, Uri, header};

#[derive(Clone, Debug, Default)]
pub struct Site {
    /// With the path prefix, if a proxy serves it under one.
    pub public_url: Option<String>,
    /// The listener itself speaks TLS.
    pub tls: bool,
}

impl Site {
    /// The link that signs in with a portal or sign-in token. `host` serves without a public URL.
    pub fn entry_link(&self, host: &str, token: &str) -> String {
        match &self.public_url {
            Some(url) => format!("{}/enter/{token}", url.trim_end_matches('/')),
            None => format!("{}://{host}/enter/{token}", if self.tls { "https" } else { "http" }),
        }
    }
}

/// HTTP/1 names the host in a header, and HTTP/2 in the URI.
pub(crate) fn requested_host<'a>(uri: &'a Uri, headers: &'a HeaderMap) -> &'a str {
    let header = headers.get(header::HOST).and_then(|value| value.to_str().ok());
    header.or(uri.authority().map(|authority| authority.as_str())).unwrap_or("localhost")
}
