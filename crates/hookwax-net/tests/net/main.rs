//! Listeners and TLS, over real loopback connections.

mod serve;
mod tls;
