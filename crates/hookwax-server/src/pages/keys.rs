//! API keys and portal links.

use axum::extract::State;
use hookwax_core::access::{KeyKind, Scope};
use http::{HeaderMap, Uri, header};

use super::prelude::*;
use crate::Site;
use crate::site::requested_host;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/keys", get(|visit| list(visit, KeyKind::Api, None)).post(create_key))
        .route("/keys/{id}/revoke", post(|visit, id| revoke(visit, KeyKind::Api, id)))
        .route(
            "/portal-links",
            get(|visit| list(visit, KeyKind::PortalLink, None)).post(create_link),
        )
        .route(
            "/portal-links/{id}/revoke",
            post(|visit, id| revoke(visit, KeyKind::PortalLink, id)),
        )
}

#[derive(Template)]
#[template(path = "keys.html")]
struct List<'a> {
    visit: &'a Visit,
    links: bool,
    page: Page<KeyView>,
    /// The key or link that was just made.
    made: Option<String>,
}

async fn list(visit: Visit, kind: KeyKind, made: Option<String>) -> Shown {
    let page = visit.engine.keys(&visit.caller, kind, &visit.paging()).await?;
    show(List { visit: &visit, links: kind == KeyKind::PortalLink, page, made })
}

async fn create_key(visit: Visit, form: Params) -> Shown {
    let input = form.read(&["name", "scope", "partner"])?;
    let key = visit.engine.create_key(&visit.caller, input).await?;
    list(visit, KeyKind::Api, key.key).await
}

async fn create_link(
    State(app): State<App>,
    visit: Visit,
    uri: Uri,
    headers: HeaderMap,
    form: Params,
) -> Shown {
    let input = form.read(&["partner", "expires_in_seconds"])?;
    let link = visit.engine.create_portal_link(&visit.caller, input).await?;
    // The browser knows the scheme and host in front of a proxy.
    let origin = headers.get(header::ORIGIN).and_then(|it| it.to_str().ok()).map(str::to_owned);
    let site = Site { public_url: app.site.public_url.clone().or(origin), tls: app.site.tls };
    let url = link.key.map(|token| site.entry_link(requested_host(&uri, &headers), &token));
    list(visit, KeyKind::PortalLink, url).await
}

async fn revoke(visit: Visit, kind: KeyKind, Path(id): Path<String>) -> Shown {
    visit.engine.revoke_key(&visit.caller, kind, &id).await?;
    visit.go(if kind == KeyKind::Api { "keys?done=revoke" } else { "portal-links?done=revoke" })
}
