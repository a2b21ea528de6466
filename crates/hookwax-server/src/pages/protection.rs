//! What keeps other sites from acting through, framing or learning of these pages.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::{HeaderMap, HeaderValue, StatusCode, header};

use super::visit::dead_end;
use crate::App;
use crate::site::requested_host;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // No path, since an entry link's holds a token. `no-referrer` would blank `Origin` too.
    ("referrer-policy", "strict-origin"),
    ("cache-control", "no-store"),
    ("x-robots-tag", "noindex"),
];

pub async fn protect(State(app): State<App>, request: Request, next: Next) -> Response {
    let host = requested_host(request.uri(), request.headers());
    let allowed = request.method().is_safe()
        || from_our_own_page(request.headers(), host, app.site.public_url.as_deref());
    let mut response = match allowed {
        true => next.run(request).await,
        false => dead_end(
            request.uri(),
            StatusCode::FORBIDDEN,
            "This request did not come from one of this server's pages, so nothing was changed. \
             Programs use the API under /v1. Behind a proxy, set --public-url.",
        ),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Pages cannot set either header. Browsers send the first only over HTTPS and to loopback.
fn from_our_own_page(headers: &HeaderMap, host: &str, public_url: Option<&str>) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin";
    }
    let Some(origin) = headers.get(header::ORIGIN).and_then(|it| it.to_str().ok()) else {
        return false;
    };
    let public = public_url.and_then(|url| url::Url::parse(url).ok());
    origin.split_once("://").is_some_and(|(_, named)| named == host)
        || public.is_some_and(|url| url.origin().ascii_serialization() == origin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_origin_may_change_things() {
        for (name, value, allowed) in [
            ("sec-fetch-site", "same-origin", true),
            ("sec-fetch-site", "same-site", false),
            ("sec-fetch-site", "cross-site", false),
            ("origin", "http://inner:8470", true),
            ("origin", "http://outer.example", true),
            ("origin", "http://inner:8471", false),
            ("origin", "http://outer.example.org", false),
            ("origin", "null", false),
            ("accept", "text/html", false),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(name, HeaderValue::from_static(value));
            let public_url = Some("http://outer.example/hooks");
            assert_eq!(from_our_own_page(&headers, "inner:8470", public_url), allowed, "{value}");
        }
    }
}
