//! Whether a request came over HTTPS.

use http::{request::Parts, uri::Scheme};

#[derive(Clone, Copy)]
pub enum Https {
    /// The request must say so.
    Proven,
    /// The request must not say otherwise.
    Assumed,
    Optional,
}

impl Https {
    pub fn admits(self, request: &Parts) -> bool {
        // Proxies in a row may each add a value. The first is the one that the sender used.
        let forwarded = request.headers.get("x-forwarded-proto").map(|value| {
            let first = value.as_bytes().split(|&byte| byte == b',').next().unwrap_or_default();
            first.trim_ascii().eq_ignore_ascii_case(b"https")
        });
        match self {
            Self::Proven => forwarded.unwrap_or(request.uri.scheme() == Some(&Scheme::HTTPS)),
            Self::Assumed => forwarded.unwrap_or(true),
            Self::Optional => true,
        }
    }
}
