//! The HTTP API. Each handler carries its own description, which feeds both router and OpenAPI.

pub(crate) mod deliveries;
mod endpoints;
mod events;
mod extract;
mod keys;
mod operations;
mod problem;
mod publish;

use std::sync::LazyLock;

use axum::Router;
use axum::routing::any;
use http::StatusCode;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::App;
use problem::Problem;

#[derive(OpenApi)]
#[openapi(
    info(title = "Hookwax", description = "Signed webhooks that arrive."),
    security(("key" = [])),
    components(schemas(Problem))
)]
struct Description;

fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Description::openapi())
        .merge(events::routes())
        .merge(endpoints::routes())
        .merge(deliveries::routes())
        .merge(keys::routes())
        .merge(operations::routes())
        .layer(axum::middleware::from_fn(crate::run_to_the_end))
        // After the layer, because publishing is safe to drop and is the hot path.
        .routes(routes!(publish::publish))
}

pub(crate) fn router() -> Router<App> {
    let unknown =
        async || Problem::new(StatusCode::NOT_FOUND, "there is no such call; see /openapi.json");
    let wrong_method = async || {
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this path does not take this method")
    };
    Router::from(routes())
        .route("/v1/{*rest}", any(unknown))
        .method_not_allowed_fallback(wrong_method)
}

pub fn openapi() -> &'static openapi::OpenApi {
    static DOCUMENT: LazyLock<openapi::OpenApi> = LazyLock::new(|| {
        let mut document = routes().into_openapi();
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        document.components.get_or_insert_default().add_security_scheme("key", bearer);
        for item in document.paths.paths.values_mut() {
            let operations =
                [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete];
            operations.into_iter().flatten().for_each(add_problems);
        }
        document
    });
    &DOCUMENT
}

/// Any call can be refused, and always in the same form.
fn add_problems(operation: &mut openapi::path::Operation) {
    for (statuses, description) in
        [("4XX", "Refused; `detail` says why"), ("503", "Try again after `Retry-After`")]
    {
        let problem = Content::new(Some(Ref::from_schema_name("Problem")));
        let response =
            ResponseBuilder::new().description(description).content(problem::MEDIA_TYPE, problem);
        operation.responses.responses.insert(statuses.into(), response.build().into());
    }
}
