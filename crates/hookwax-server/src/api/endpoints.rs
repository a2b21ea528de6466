//! Endpoints.

use axum::Json;
use axum::extract::State;
use hookwax_core::EndpointId;
use hookwax_core::endpoint::EndpointInput;
use hookwax_engine::ops::*;
use http::StatusCode;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Auth, Id, Input, List, NoOptions};
use super::problem::Answer;
use crate::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_endpoints, create_endpoint))
        .routes(routes!(get_endpoint, update_endpoint, delete_endpoint))
        .routes(routes!(pause_endpoint))
        .routes(routes!(resume_endpoint))
        .routes(routes!(rotate_secret))
        .routes(routes!(test_endpoint))
        .routes(routes!(backfill_endpoint))
}

#[derive(serde::Serialize, utoipa::ToSchema)]
struct Deleted {
    id: EndpointId,
    /// Deliveries that were pending.
    discarded: u64,
}

/// List endpoints
///
/// Oldest first.
#[utoipa::path(get, path = "/v1/endpoints", tag = "Endpoints", params(EndpointFilter, Paging),
    responses((status = 200, description = "A page", body = Page<EndpointView>)))]
async fn list_endpoints(
    State(app): State<App>,
    Auth(caller): Auth,
    List(filter, paging): List<EndpointFilter>,
) -> Answer<Json<Page<EndpointView>>> {
    Ok(Json(app.engine.endpoints(&caller, filter, &paging).await?))
}

/// Create an endpoint
///
/// The answer holds the `secret`, which is not shown again.
#[utoipa::path(post, path = "/v1/endpoints", tag = "Endpoints", request_body = EndpointInput,
    responses((status = 201, description = "Created", body = EndpointView)))]
async fn create_endpoint(
    State(app): State<App>,
    Auth(caller): Auth,
    Input(input): Input<EndpointInput>,
) -> Answer<(StatusCode, Json<EndpointView>)> {
    Ok((StatusCode::CREATED, Json(app.engine.create_endpoint(&caller, input).await?)))
}

/// Get an endpoint
#[utoipa::path(get, path = "/v1/endpoints/{id}", tag = "Endpoints", params(("id" = EndpointId, Path)),
    responses((status = 200, description = "The endpoint", body = EndpointView)))]
async fn get_endpoint(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<EndpointId>,
) -> Answer<Json<EndpointView>> {
    Ok(Json(app.engine.endpoint(&caller, id).await?))
}

/// Change an endpoint
///
/// Pending deliveries use the new settings from their next attempt.
#[utoipa::path(patch, path = "/v1/endpoints/{id}", tag = "Endpoints", params(("id" = EndpointId, Path)), request_body = EndpointInput,
    responses((status = 200, description = "The endpoint", body = EndpointView)))]
async fn update_endpoint(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<EndpointId>,
    Input(input): Input<EndpointInput>,
) -> Answer<Json<EndpointView>> {
    Ok(Json(app.engine.update_endpoint(&caller, id, input).await?))
}

/// Delete an endpoint
///
/// Its pending deliveries are discarded, with that as their reason. Its history stays.
#[utoipa::path(delete, path = "/v1/endpoints/{id}", tag = "Endpoints", params(("id" = EndpointId, Path)),
    responses((status = 200, description = "Deleted", body = Deleted)))]
async fn delete_endpoint(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<EndpointId>,
    _: NoOptions,
) -> Answer<Json<Deleted>> {
    Ok(Json(Deleted { id, discarded: app.engine.delete_endpoint(&caller, id).await? }))
}

/// Pause an endpoint
///
/// Its events wait until it is resumed.
#[utoipa::path(post, path = "/v1/endpoints/{id}/pause", tag = "Endpoints", params(("id" = EndpointId, Path)),
    responses((status = 200, description = "The endpoint", body = EndpointView)))]
async fn pause_endpoint(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<EndpointId>,
) -> Answer<Json<EndpointView>> {
    Ok(Json(app.engine.pause_endpoint(&caller, id).await?))
}

/// Resume a paused or disabled endpoint
#[utoipa::path(post, path = "/v1/endpoints/{id}/resume", tag = "Endpoints", params(("id" = EndpointId, Path)),
    responses((status = 200, description = "The endpoint", body = EndpointView)))]
async fn resume_endpoint(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<EndpointId>,
) -> Answer<Json<EndpointView>> {
    Ok(Json(app.engine.resume_endpoint(&caller, id).await?))
}

/// Rotate an endpoint's secret
///
/// The answer holds the new `secret`. The receiver can switch at any time during the overlap.
#[utoipa::path(post, path = "/v1/endpoints/{id}/rotate-secret", tag = "Endpoints", params(("id" = EndpointId, Path)), request_body = Option<RotateInput>,
    responses((status = 200, description = "The endpoint", body = EndpointView)))]
async fn rotate_secret(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<EndpointId>,
    Input(input): Input<RotateInput>,
) -> Answer<Json<EndpointView>> {
    Ok(Json(app.engine.rotate_secret(&caller, id, input).await?))
}

/// Send a test event
///
/// An event of type `hookwax.test` goes to this endpoint alone.
#[utoipa::path(post, path = "/v1/endpoints/{id}/test", tag = "Endpoints", params(("id" = EndpointId, Path)), request_body = Option<TestInput>,
    responses((status = 202, description = "Stored", body = TestSent)))]
async fn test_endpoint(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<EndpointId>,
    Input(input): Input<TestInput>,
) -> Answer<(StatusCode, Json<TestSent>)> {
    Ok((StatusCode::ACCEPTED, Json(app.engine.send_test(&caller, id, input).await?)))
}

/// Send an endpoint the stored events that it never got
///
/// They keep their ids. Running it twice sends nothing twice.
#[utoipa::path(post, path = "/v1/endpoints/{id}/backfill", tag = "Endpoints", params(("id" = EndpointId, Path)), request_body = BackfillInput,
    responses((status = 200, description = "Counts", body = Backfilled)))]
async fn backfill_endpoint(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<EndpointId>,
    Input(input): Input<BackfillInput>,
) -> Answer<Json<Backfilled>> {
    Ok(Json(app.engine.backfill(&caller, id, input).await?))
}
