//! Keys and portal links.

use axum::Json;
use axum::extract::State;
use hookwax_core::access::KeyKind;
use hookwax_engine::ops::*;
use http::{HeaderMap, StatusCode, Uri};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Auth, Id, Input, List};
use super::problem::Answer;
use crate::App;
use crate::site::requested_host;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(me))
        .routes(routes!(list_keys, create_key))
        .routes(routes!(revoke_key))
        .routes(routes!(list_portal_links, create_portal_link))
        .routes(routes!(revoke_portal_link))
}

#[derive(serde::Serialize, utoipa::ToSchema)]
struct PortalLink {
    #[serde(flatten)]
    link: KeyView,
    /// Whoever has it can open the partner's portal. It is not shown again.
    url: String,
}

/// Describe the key that makes this call
#[utoipa::path(get, path = "/v1/me", tag = "Keys", responses((status = 200, description = "The key", body = KeyView)))]
async fn me(State(app): State<App>, Auth(caller): Auth) -> Answer<Json<KeyView>> {
    Ok(Json(app.engine.me(&caller).await?))
}

/// List keys
///
/// The server's own key, from `--api-key`, is not among them.
#[utoipa::path(get, path = "/v1/keys", tag = "Keys", params(Paging),
    responses((status = 200, description = "A page", body = Page<KeyView>)))]
async fn list_keys(
    State(app): State<App>,
    Auth(caller): Auth,
    List(_no_filter, paging): List,
) -> Answer<Json<Page<KeyView>>> {
    Ok(Json(app.engine.keys(&caller, KeyKind::Api, &paging).await?))
}

/// Create a key
///
/// The answer holds the `key`, which is stored only as a hash.
#[utoipa::path(post, path = "/v1/keys", tag = "Keys", request_body = KeyInput,
    responses((status = 201, description = "Created", body = KeyView)))]
async fn create_key(
    State(app): State<App>,
    Auth(caller): Auth,
    Input(input): Input<KeyInput>,
) -> Answer<(StatusCode, Json<KeyView>)> {
    Ok((StatusCode::CREATED, Json(app.engine.create_key(&caller, input).await?)))
}

/// Revoke a key
#[utoipa::path(delete, path = "/v1/keys/{id}", tag = "Keys", params(("id" = String, Path)),
    responses((status = 204, description = "Revoked, with its sessions")))]
async fn revoke_key(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<String>,
) -> Answer<StatusCode> {
    app.engine.revoke_key(&caller, KeyKind::Api, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List portal links
#[utoipa::path(get, path = "/v1/portal-links", tag = "Keys", params(Paging),
    responses((status = 200, description = "A page", body = Page<KeyView>)))]
async fn list_portal_links(
    State(app): State<App>,
    Auth(caller): Auth,
    List(_no_filter, paging): List,
) -> Answer<Json<Page<KeyView>>> {
    Ok(Json(app.engine.keys(&caller, KeyKind::PortalLink, &paging).await?))
}

/// Create a link to a partner's portal
#[utoipa::path(post, path = "/v1/portal-links", tag = "Keys", request_body = PortalLinkInput,
    responses((status = 201, description = "Created", body = PortalLink)))]
async fn create_portal_link(
    State(app): State<App>,
    Auth(caller): Auth,
    uri: Uri,
    headers: HeaderMap,
    Input(input): Input<PortalLinkInput>,
) -> Answer<(StatusCode, Json<PortalLink>)> {
    let mut link = app.engine.create_portal_link(&caller, input).await?;
    let url =
        app.site.entry_link(requested_host(&uri, &headers), &link.key.take().unwrap_or_default());
    Ok((StatusCode::CREATED, Json(PortalLink { link, url })))
}

/// Revoke a portal link
#[utoipa::path(delete, path = "/v1/portal-links/{id}", tag = "Keys", params(("id" = String, Path)),
    responses((status = 204, description = "Revoked, with its sessions")))]
async fn revoke_portal_link(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<String>,
) -> Answer<StatusCode> {
    app.engine.revoke_key(&caller, KeyKind::PortalLink, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
