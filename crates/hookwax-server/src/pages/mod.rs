//! The dashboard and the partner portal, which are the same pages: the engine keeps a partner's
//! session to that partner's data, and the templates leave out what a caller may not do.
//!
//! Every address in a page or a redirect is relative, so any path prefix works.

mod assets;
mod catalogue;
mod deliveries;
mod endpoints;
mod events;
mod keys;
mod overview;
mod params;
mod protection;
mod reference;
mod search;
mod server;
mod session;
mod view;
mod visit;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};

use crate::App;

/// What every page's module needs.
mod prelude {
    pub(super) use askama::Template;
    pub(super) use axum::Router;
    pub(super) use axum::extract::Path;
    pub(super) use axum::routing::{get, post};
    pub(super) use hookwax_engine::ops::*;

    pub(super) use super::params::Params;
    pub(super) use super::view::format::*;
    pub(super) use super::view::labels::*;
    pub(super) use super::visit::{Shown, Visit, id, refused, show};
    pub(super) use crate::App;
}

pub(crate) fn router(app: &App) -> Router<App> {
    Router::new()
        .merge(overview::routes())
        .merge(search::routes())
        .merge(events::routes())
        .merge(deliveries::routes())
        .merge(endpoints::routes())
        .merge(catalogue::routes())
        .merge(keys::routes())
        .merge(server::routes())
        .merge(reference::routes())
        .route("/sign-out", axum::routing::post(session::sign_out))
        .route_layer(from_fn_with_state(app.clone(), session::require))
        .merge(session::routes())
        .merge(assets::routes())
        .route_layer(from_fn(crate::run_to_the_end))
        .fallback(visit::no_such_page)
        .layer(from_fn_with_state(app.clone(), protection::protect))
}
