//! The log of events, the catalogue of their types, and erasure.

use axum::Json;
use axum::extract::State;
use hookwax_core::event::EventType;
use hookwax_engine::ops::*;
use http::StatusCode;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Auth, Id, Input, List, NoOptions, Query};
use super::problem::Answer;
use crate::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_events))
        .routes(routes!(get_event))
        .routes(routes!(erase_payload))
        .routes(routes!(erase_partner))
        .routes(routes!(list_event_types))
        .routes(routes!(get_event_type, put_event_type, delete_event_type))
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// Needed for a partner's event.
    partner: Option<String>,
}

/// List events
///
/// Newest first.
#[utoipa::path(get, path = "/v1/events", tag = "Events", params(EventFilter, Paging),
    responses((status = 200, description = "A page", body = Page<EventSummary>)))]
async fn list_events(
    State(app): State<App>,
    Auth(caller): Auth,
    List(filter, paging): List<EventFilter>,
) -> Answer<Json<Page<EventSummary>>> {
    Ok(Json(app.engine.events(&caller, filter, &paging).await?))
}

/// Get an event with its deliveries
#[utoipa::path(get, path = "/v1/events/{event_id}", tag = "Events", params(("event_id" = String, Path), Whose),
    responses((status = 200, description = "The event", body = EventDetail)))]
async fn get_event(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<String>,
    Query(whose): Query<Whose>,
) -> Answer<Json<EventDetail>> {
    Ok(Json(app.engine.event(&caller, &id, whose.partner.as_deref()).await?))
}

/// Erase an event's payload
///
/// With its corrections and its receivers' responses. What is not yet delivered is discarded. The
/// id is still remembered.
#[utoipa::path(delete, path = "/v1/events/{event_id}/payload", tag = "Events", params(("event_id" = String, Path), Whose),
    responses((status = 200, description = "Erased", body = PayloadErased)))]
async fn erase_payload(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id<String>,
    Query(whose): Query<Whose>,
) -> Answer<Json<PayloadErased>> {
    Ok(Json(app.engine.erase_payload(&caller, &id, whose.partner.as_deref()).await?))
}

/// Erase all of a partner's data
///
/// Its endpoints, keys, events, deliveries and attempts. Only the audit log still names it.
#[utoipa::path(delete, path = "/v1/partners/{partner}", tag = "Events", params(("partner" = String, Path)),
    responses((status = 200, description = "Erased", body = PartnerErased)))]
async fn erase_partner(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(partner): Id<String>,
    _: NoOptions,
) -> Answer<Json<PartnerErased>> {
    Ok(Json(app.engine.erase_partner(&caller, &partner).await?))
}

/// List the catalogue of event types
#[utoipa::path(get, path = "/v1/event-types", tag = "Event types", params(Paging),
    responses((status = 200, description = "A page", body = Page<EventType>)))]
async fn list_event_types(
    State(app): State<App>,
    Auth(caller): Auth,
    List(_no_filter, paging): List,
) -> Answer<Json<Page<EventType>>> {
    Ok(Json(app.engine.event_types(&caller, &paging).await?))
}

/// Get an event type
#[utoipa::path(get, path = "/v1/event-types/{name}", tag = "Event types", params(("name" = String, Path)),
    responses((status = 200, description = "The type", body = EventType)))]
async fn get_event_type(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(name): Id<String>,
) -> Answer<Json<EventType>> {
    Ok(Json(app.engine.event_type(&caller, &name).await?))
}

/// Create or replace an event type
///
/// A type need not be in the catalogue to be published.
#[utoipa::path(put, path = "/v1/event-types/{name}", tag = "Event types", params(("name" = String, Path)), request_body = EventTypeInput,
    responses((status = 200, description = "The type", body = EventType)))]
async fn put_event_type(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(name): Id<String>,
    Input(input): Input<EventTypeInput>,
) -> Answer<Json<EventType>> {
    Ok(Json(app.engine.put_event_type(&caller, &name, input).await?))
}

/// Remove an event type from the catalogue
#[utoipa::path(delete, path = "/v1/event-types/{name}", tag = "Event types", params(("name" = String, Path)),
    responses((status = 204, description = "Removed")))]
async fn delete_event_type(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(name): Id<String>,
) -> Answer<StatusCode> {
    app.engine.delete_event_type(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
