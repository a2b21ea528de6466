//! Which headers cross the gate.

use std::net::SocketAddr;

use axum::extract::ConnectInfo;
use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{
        CONNECTION, CONTENT_LENGTH, EXPECT, HOST, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION, TE,
        TRAILER, TRANSFER_ENCODING, UPGRADE,
    },
    request::Parts,
};

const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
const FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");

/// These describe one connection, or the framing of a body that the gate sends anew.
static ONE_HOP: [HeaderName; 10] = [
    CONNECTION,
    CONTENT_LENGTH,
    EXPECT,
    HeaderName::from_static("keep-alive"),
    PROXY_AUTHENTICATE,
    PROXY_AUTHORIZATION,
    TE,
    TRAILER,
    TRANSFER_ENCODING,
    UPGRADE,
];

/// A sender logs these, so that both sides can find the same request.
static CORRELATION: [HeaderName; 2] =
    [HeaderName::from_static("x-request-id"), HeaderName::from_static("x-correlation-id")];

pub fn drop_one_hop(headers: &mut HeaderMap) {
    let listed = headers.get_all(CONNECTION).iter().flat_map(HeaderValue::to_str);
    let listed = listed.flat_map(|names| names.split(',')).flat_map(|name| name.trim().parse());
    let known = headers.keys().filter(|name| ONE_HOP.contains(name)).cloned();
    for name in known.chain(listed).collect::<Vec<HeaderName>>() {
        headers.remove(name);
    }
}

/// Tells the application where the request came from. A proxy in front has the first word.
pub fn mark_forwarded(request: &mut Parts, over_https: bool) {
    let headers = &mut request.headers;
    // HTTP/2 carries the host in the URI.
    let authority = || request.uri.authority()?.as_str().parse().ok();
    if let Some(host) = headers.remove(HOST).or_else(authority) {
        headers.entry(FORWARDED_HOST).or_insert(host);
    }
    let scheme = if over_https { "https" } else { "http" };
    headers.entry(FORWARDED_PROTO).or_insert(HeaderValue::from_static(scheme));
    if let Some(ConnectInfo(peer)) = request.extensions.get::<ConnectInfo<SocketAddr>>() {
        let peer = peer.ip().to_canonical().to_string();
        let earlier = headers.get_all(FORWARDED_FOR).iter().flat_map(HeaderValue::to_str);
        let chain = earlier.chain([peer.as_str()]).collect::<Vec<_>>().join(", ");
        headers.insert(FORWARDED_FOR, chain.try_into().expect("made of header values"));
    }
}

pub fn copy_correlation(from: &HeaderMap, to: &mut HeaderMap) {
    to.extend(CORRELATION.iter().filter_map(|name| Some((name.clone(), from.get(name)?.clone()))));
}
