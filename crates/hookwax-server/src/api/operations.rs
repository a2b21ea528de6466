//! Running the server: health, metrics, the backlog, nodes, the audit log and the outbox.

use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use hookwax_core::EndpointId;
use hookwax_engine::ops::*;
use http::{StatusCode, header};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Auth, Id, List, Query};
use super::problem::Answer;
use crate::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(health))
        .routes(routes!(readiness))
        .routes(routes!(description))
        .routes(routes!(metrics))
        .routes(routes!(backlog))
        .routes(routes!(list_nodes))
        .routes(routes!(audit_log))
        .routes(routes!(list_refused_rows))
        .routes(routes!(retry_refused_row))
        .routes(routes!(discard_refused_row))
}

#[derive(serde::Serialize, utoipa::ToSchema)]
struct Health {
    #[schema(example = "ok")]
    status: &'static str,
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct OfEndpoint {
    endpoint: Option<EndpointId>,
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "Operations", security(()),
    responses((status = 200, description = "Alive", body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether events can be accepted
///
/// It is a 503 while the database is away, the disk is nearly full, or the server is stopping.
#[utoipa::path(get, path = "/readyz", tag = "Operations", security(()),
    responses((status = 200, description = "Ready", body = Health)))]
async fn readiness(State(app): State<App>) -> Answer<Json<Health>> {
    app.engine.ready().await?;
    Ok(Json(Health { status: "ok" }))
}

/// This API's OpenAPI description
#[utoipa::path(get, path = "/openapi.json", tag = "Operations", security(()),
    responses((status = 200, description = "The description", body = Object)))]
async fn description() -> impl IntoResponse {
    Json(super::openapi())
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "Operations",
    responses((status = 200, description = "OpenMetrics text", content_type = "application/openmetrics-text", body = String)))]
async fn metrics(State(app): State<App>, Auth(caller): Auth) -> Answer<impl IntoResponse> {
    let media_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, media_type)], app.engine.metrics(&caller).await?))
}

/// Count pending deliveries and dead letters
#[utoipa::path(get, path = "/v1/backlog", tag = "Operations", params(OfEndpoint),
    responses((status = 200, description = "Counts", body = Backlog)))]
async fn backlog(
    State(app): State<App>,
    Auth(caller): Auth,
    Query(of): Query<OfEndpoint>,
) -> Answer<Json<Backlog>> {
    Ok(Json(app.engine.backlog(&caller, of.endpoint).await?))
}

/// List the nodes that are alive
#[utoipa::path(get, path = "/v1/nodes", tag = "Operations", params(Paging),
    responses((status = 200, description = "A page", body = Page<NodeView>)))]
async fn list_nodes(
    State(app): State<App>,
    Auth(caller): Auth,
    List(_no_filter, paging): List,
) -> Answer<Json<Page<NodeView>>> {
    Ok(Json(app.engine.nodes(&caller, &paging).await?))
}

/// Read the audit log
///
/// Newest first.
#[utoipa::path(get, path = "/v1/audit", tag = "Operations", params(Paging),
    responses((status = 200, description = "A page", body = Page<AuditView>)))]
async fn audit_log(
    State(app): State<App>,
    Auth(caller): Auth,
    List(_no_filter, paging): List,
) -> Answer<Json<Page<AuditView>>> {
    Ok(Json(app.engine.audit_log(&caller, &paging).await?))
}

/// List the outbox rows that were refused
#[utoipa::path(get, path = "/v1/outbox", tag = "Operations", params(Paging),
    responses((status = 200, description = "A page", body = Page<RefusedRow>)))]
async fn list_refused_rows(
    State(app): State<App>,
    Auth(caller): Auth,
    List(_no_filter, paging): List,
) -> Answer<Json<Page<RefusedRow>>> {
    Ok(Json(app.engine.refused_rows(&caller, &paging).await?))
}

/// Try a refused outbox row again
#[utoipa::path(post, path = "/v1/outbox/{id}/retry", tag = "Operations", params(("id" = i64, Path)),
    responses((status = 204, description = "It will be tried again")))]
async fn retry_refused_row(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<i64>,
) -> Answer<StatusCode> {
    app.engine.retry_refused_row(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Discard a refused outbox row
#[utoipa::path(delete, path = "/v1/outbox/{id}", tag = "Operations", params(("id" = i64, Path)),
    responses((status = 204, description = "Discarded")))]
async fn discard_refused_row(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<i64>,
) -> Answer<StatusCode> {
    app.engine.discard_refused_row(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
