//! The clients through which the server reaches receivers and the trace collector.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use anyhow::Context;
use hookwax_core::guard::Guard;
use hookwax_engine::transport::{HttpOptions, HttpTransport};
use hookwax_net::{client, tls};
use http::{HeaderMap, HeaderName, HeaderValue};
use ipnet::IpNet;

use super::args::Outbound;
use super::otlp::Collector;
use super::parse_secret;
use crate::output::Usage;
use crate::settings::Secret;

const LOOPBACK: [IpNet; 2] = [
    IpNet::new_assert(std::net::IpAddr::V4(Ipv4Addr::new(127, 0, 0, 0)), 8),
    IpNet::new_assert(std::net::IpAddr::V6(Ipv6Addr::LOCALHOST), 128),
];

impl Outbound {
    pub fn guard(&self, dev: bool) -> Guard {
        let loopback = if dev { &LOOPBACK[..] } else { &[] };
        Guard { allowed: [&self.allow_network, loopback].concat() }
    }

    pub fn clients(&self, guard: Guard) -> anyhow::Result<(Arc<HttpTransport>, Option<Collector>)> {
        let ca_pem = self.ca_file.as_deref().map(tls::read).transpose().context("--ca-file")?;
        let trust = tls::client_config(ca_pem.as_deref().as_slice(), None).context("--ca-file")?;
        let headers = self.otlp_header.iter().map(header).collect::<Option<HeaderMap>>();
        let headers = headers.ok_or(Usage("--otlp-header must be 'Name: value'".into()))?;
        let collector = |url| Collector { http: client::new(trust), url, headers };
        let proxy = parse_secret("--proxy", &self.proxy)?;
        let transport =
            HttpTransport::new(HttpOptions { guard, ca_pem, proxy, ..Default::default() });
        let transport = transport.map_err(anyhow::Error::msg)?;
        Ok((Arc::new(transport), self.otlp_endpoint.clone().map(collector)))
    }
}

fn header(line: &Secret) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.expose().split_once(':')?;
    Some((name.parse().ok()?, value.trim().parse().ok()?))
}
