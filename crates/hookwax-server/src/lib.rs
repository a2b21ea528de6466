//! Hookwax's HTTP API, dashboard and partner portal: thin handlers over the engine's operations.

mod api;
mod pages;
mod site;

use axum::Router;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use hookwax_engine::Engine;

pub use api::openapi;
pub use site::Site;

/// What every handler gets.
#[derive(Clone)]
struct App {
    engine: Engine,
    site: std::sync::Arc<Site>,
}

pub fn router(engine: Engine, site: Site) -> Router {
    let app = App { engine, site: site.into() };
    api::router().merge(pages::router(&app)).with_state(app)
}

/// Middleware that finishes a request even if its client hangs up, as the engine's writes need.
async fn run_to_the_end(request: Request, next: Next) -> Response {
    if request.method().is_safe() {
        return next.run(request).await;
    }
    match tokio::spawn(next.run(request)).await {
        Ok(response) => response,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}
