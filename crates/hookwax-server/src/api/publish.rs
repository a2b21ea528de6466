//! `POST /v1/events`.

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use bytes::Bytes;
use hookwax_core::Invalid;
use hookwax_core::event::EventInput;
use hookwax_engine::ops::{PublishRequest, Published};
use hookwax_engine::{Caller, MAX_REQUEST_BYTES, Reservation};
use http::StatusCode;
use http::request::Parts;
use http_body_util::BodyExt;
use utoipa::ToSchema;
use utoipa::openapi::{ArrayBuilder, OneOfBuilder, Ref, RefOr, Schema};

use super::extract::{authenticate, refuse, unreadable};
use super::problem::Answer;
use crate::App;

/// Reserved at first for a body that does not say how long it is.
const USUAL_BODY: usize = 64 * 1024;

/// Only a description: the engine reads the body itself.
struct OneOrMany;

impl utoipa::PartialSchema for OneOrMany {
    fn schema() -> RefOr<Schema> {
        let event = Ref::from_schema_name(EventInput::name());
        let batch = ArrayBuilder::new()
            .items(event.clone())
            .max_items(Some(hookwax_core::event::MAX_BATCH));
        Schema::OneOf(OneOfBuilder::new().item(event).item(batch).build()).into()
    }
}

impl ToSchema for OneOrMany {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        schemas.push((EventInput::name().into(), <EventInput as utoipa::PartialSchema>::schema()));
    }
}

/// Publish an event, or a batch
///
/// The answer comes once the events are on disk. An array is stored whole or not at all. The same
/// `event_id` again is a duplicate and sends nothing; with another type or data it is a 409.
#[utoipa::path(post, path = "/v1/events", tag = "Events", request_body = OneOrMany,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "The `event_id` of a single event that has none")),
    responses((status = 202, description = "Stored", body = Published)))]
pub async fn publish(
    State(app): State<App>,
    request: Request,
) -> Answer<(StatusCode, Json<Published>)> {
    let (parts, mut body) = request.into_parts();
    let (caller, body, room) = match admit(&app, &parts, &mut body).await {
        Ok(admitted) => admitted,
        Err(problem) => return Err(refuse(&parts.headers, body, problem).await),
    };
    let key =
        parts.headers.get("idempotency-key").map(|value| String::from_utf8_lossy(value.as_bytes()));
    let traceparent = parts.headers.get("traceparent").and_then(|value| value.to_str().ok());
    let request = PublishRequest { body, idempotency_key: key.as_deref(), traceparent, room };
    Ok((StatusCode::ACCEPTED, Json(app.engine.publish(&caller, request).await?)))
}

/// Nothing is read before the key is checked and there is room for it.
async fn admit(app: &App, parts: &Parts, body: &mut Body) -> Answer<(Caller, Bytes, Reservation)> {
    let caller = authenticate(app, &parts.headers).await?;
    if parts.uri.query().is_some_and(|query| !query.is_empty()) {
        // A `?partner=` that was passed over would send the event to the wrong endpoints.
        return Err(Invalid(
            "this call takes no query; partner and the rest go in the body".into(),
        )
        .into());
    }
    let declared = body.size_hint().exact().map(|length| length.try_into().unwrap_or(usize::MAX));
    let mut reserved = declared.unwrap_or(USUAL_BODY);
    let mut room = app.engine.reserve(&caller, reserved).await?;
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(unreadable)?.into_data() else { continue };
        if bytes.is_empty() && Some(data.len()) == declared {
            return Ok((caller, data, room));
        }
        let needed = bytes.len() + data.len();
        if needed > reserved {
            reserved = (4 * needed).min(MAX_REQUEST_BYTES).max(needed);
            room = app.engine.reserve(&caller, reserved).await?;
        }
        bytes.reserve_exact(reserved - bytes.len());
        bytes.extend_from_slice(&data);
    }
    Ok((caller, bytes.into(), room))
}
