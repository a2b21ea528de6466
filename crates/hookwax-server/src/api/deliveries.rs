//! Deliveries and dead letters.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::IntoResponse;
use futures_util::{StreamExt, TryStreamExt, stream};
use hookwax_core::DeliveryId;
use hookwax_engine::ops::*;
use hookwax_engine::{Caller, Engine, Error};
use http::header;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Auth, Id, Input, List, NoOptions, Query};
use super::problem::Answer;
use crate::App;

const EXPORT_PAGE: u32 = 500;
/// Deliveries read at once, each of which can hold a large body.
const EXPORT_READS: usize = 4;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(export_deliveries))
        .routes(routes!(get_delivery))
        .routes(routes!(replay_delivery))
        .routes(routes!(discard_delivery))
        .routes(routes!(replay_deliveries))
        .routes(routes!(discard_deliveries))
}

/// List deliveries
///
/// Newest first. `status=dead` gives the dead letters.
#[utoipa::path(get, path = "/v1/deliveries", tag = "Deliveries", params(DeliveryFilter, Paging),
    responses((status = 200, description = "A page", body = Page<Delivery>)))]
async fn list_deliveries(
    State(app): State<App>,
    Auth(caller): Auth,
    List(filter, paging): List<DeliveryFilter>,
) -> Answer<Json<Page<Delivery>>> {
    Ok(Json(app.engine.deliveries(&caller, filter, &paging).await?))
}

/// Export deliveries as JSON Lines
///
/// One whole delivery a line, with body and attempts, newest first.
#[utoipa::path(get, path = "/v1/deliveries/export", tag = "Deliveries", params(DeliveryFilter),
    responses((status = 200, description = "JSON Lines", content_type = "application/jsonl", body = String)))]
async fn export_deliveries(
    State(app): State<App>,
    Auth(caller): Auth,
    Query(filter): Query<DeliveryFilter>,
) -> Answer<impl IntoResponse> {
    Ok(([(header::CONTENT_TYPE, "application/jsonl")], export(app.engine, caller, filter).await?))
}

/// A failure after the first page cuts the body off, which the client sees as an error.
pub(crate) async fn export(
    engine: Engine,
    caller: Caller,
    filter: DeliveryFilter,
) -> Result<Body, Error> {
    let first = engine.deliveries(&caller, filter.clone(), &Paging::first(EXPORT_PAGE)).await?;
    let reader = (engine.clone(), caller.clone());
    let rest = stream::try_unfold(first.next, move |after| {
        let ((engine, caller), filter) = (reader.clone(), filter.clone());
        async move {
            let Some(after) = after else { return Ok::<_, Error>(None) };
            let paging = Paging { after: Some(after), ..Paging::first(EXPORT_PAGE) };
            let page = engine.deliveries(&caller, filter, &paging).await?;
            Ok(Some((page.items, page.next)))
        }
    });
    let pages = stream::iter([Ok(first.items)]).chain(rest);
    let lines = pages.map_ok(|items| stream::iter(items).map(Ok)).try_flatten().map_ok(
        move |delivery: Delivery| {
            let (engine, caller) = (engine.clone(), caller.clone());
            async move {
                match engine.delivery(&caller, delivery.id).await {
                    Ok(detail) => {
                        Ok(serde_json::to_string(&detail).expect("views always serialise") + "\n")
                    }
                    // Retention got there first.
                    Err(Error::NotFound(_)) => Ok(String::new()),
                    Err(error) => Err(error),
                }
            }
        },
    );
    Ok(Body::from_stream(lines.try_buffered(EXPORT_READS)))
}

/// Get a delivery with its body and attempts
#[utoipa::path(get, path = "/v1/deliveries/{id}", tag = "Deliveries", params(("id" = DeliveryId, Path)),
    responses((status = 200, description = "The delivery", body = DeliveryDetail)))]
async fn get_delivery(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<DeliveryId>,
) -> Answer<Json<DeliveryDetail>> {
    Ok(Json(app.engine.delivery(&caller, id).await?))
}

/// Replay a delivery
///
/// It goes to the endpoint's current URL, signed anew, under the same `Idempotency-Key`, with a
/// fresh retry budget. With `data`, a delivery that was ever delivered is a 409.
#[utoipa::path(post, path = "/v1/deliveries/{id}/replay", tag = "Deliveries", params(("id" = DeliveryId, Path)), request_body = Option<ReplayInput>,
    responses((status = 200, description = "The delivery", body = Delivery)))]
async fn replay_delivery(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<DeliveryId>,
    Input(input): Input<ReplayInput>,
) -> Answer<Json<Delivery>> {
    Ok(Json(app.engine.replay(&caller, id, input).await?))
}

/// Discard a dead letter or a pending delivery
#[utoipa::path(post, path = "/v1/deliveries/{id}/discard", tag = "Deliveries", params(("id" = DeliveryId, Path)),
    responses((status = 200, description = "The delivery", body = Delivery)))]
async fn discard_delivery(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<DeliveryId>,
    _: NoOptions,
) -> Answer<Json<Delivery>> {
    Ok(Json(app.engine.discard(&caller, id).await?))
}

/// Replay all deliveries that match a filter
#[utoipa::path(post, path = "/v1/deliveries/replay", tag = "Deliveries", request_body = BulkInput,
    responses((status = 200, description = "Counts", body = BulkResult)))]
async fn replay_deliveries(
    State(app): State<App>,
    Auth(caller): Auth,
    Input(input): Input<BulkInput>,
) -> Answer<Json<BulkResult>> {
    Ok(Json(app.engine.replay_many(&caller, input).await?))
}

/// Discard all deliveries that match a filter
#[utoipa::path(post, path = "/v1/deliveries/discard", tag = "Deliveries", request_body = BulkInput,
    responses((status = 200, description = "Counts", body = BulkResult)))]
async fn discard_deliveries(
    State(app): State<App>,
    Auth(caller): Auth,
    Input(input): Input<BulkInput>,
) -> Answer<Json<BulkResult>> {
    Ok(Json(app.engine.discard_many(&caller, input).await?))
}
