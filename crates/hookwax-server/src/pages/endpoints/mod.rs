//! The list of endpoints, and one endpoint's health and settings.

mod actions;
mod fields;
mod form;

use std::sync::Arc;

use hookwax_core::endpoint::State;
use hookwax_kit::guide::Language;

use super::overview::Health;
use super::prelude::*;
use fields::{Field, Kind};

const FILTERS: &[&str] = &["search", "partner", "status", "failing"];
const RECENT_DELIVERIES: u32 = 8;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/endpoints", get(list))
        .route("/endpoints/new", get(form::new).post(form::create))
        .route("/endpoints/{id}", get(one))
        .route("/endpoints/{id}/edit", get(form::edit).post(form::update))
        .route("/endpoints/{id}/pause", post(actions::pause))
        .route("/endpoints/{id}/resume", post(actions::resume))
        .route("/endpoints/{id}/delete", post(actions::delete))
        .route("/endpoints/{id}/test", post(actions::test))
        .route("/endpoints/{id}/rotate", post(actions::rotate))
        .route("/endpoints/{id}/backfill", post(actions::backfill))
        .route("/endpoints/{id}/check", post(actions::check))
        .route("/endpoints/{id}/guide", get(actions::guide))
}

#[derive(Template)]
#[template(path = "endpoints/list.html")]
struct List<'a> {
    visit: &'a Visit,
    page: Page<EndpointView>,
    census: Arc<Census>,
    filtered: bool,
}

impl List<'_> {
    fn count(&self, endpoint: &EndpointView, dead: bool) -> u64 {
        self.census.count(endpoint.id, dead)
    }

    /// The failing ones are a tab of their own, though they are no status.
    fn tab(&self, name: &str, value: &str) -> String {
        self.visit.query.only(&["search", "partner"]).with(name, value).at("endpoints")
    }
}

async fn list(visit: Visit) -> Shown {
    let filter = visit.query.read(FILTERS)?;
    let page = visit.engine.endpoints(&visit.caller, filter, &visit.paging()).await?;
    let census = visit.engine.census(&visit.caller, None).await?;
    let filtered = !visit.query.only(FILTERS).pairs().is_empty();
    show(List { visit: &visit, page, census, filtered })
}

#[derive(Template)]
#[template(path = "endpoints/one.html")]
struct One<'a> {
    visit: &'a Visit,
    endpoint: EndpointView,
    health: Health,
    recent: Vec<Delivery>,
    settings: Vec<(&'static str, String)>,
    /// Types whose example can be sent as a test.
    examples: Vec<String>,
}

async fn one(visit: Visit, Path(endpoint): Path<String>) -> Shown {
    let Visit { engine, caller, .. } = &visit;
    let endpoint = engine.endpoint(caller, id(&endpoint)?).await?;
    let health = Health::read(&visit, Some(endpoint.id)).await?;
    let filter = DeliveryFilter { endpoint: Some(endpoint.id), ..DeliveryFilter::default() };
    let recent = engine.deliveries(caller, filter, &Paging::first(RECENT_DELIVERIES)).await?.items;
    let types = engine.event_types(caller, &Paging::default()).await?.items;
    let examples = types.into_iter().filter(|it| it.example.is_some()).map(|it| it.name).collect();
    let values = form::values_of(&endpoint);
    let settings = fields::all().filter_map(|it| Some((it.label, setting(it, &values)?))).collect();
    show(One { visit: &visit, endpoint, health, recent, settings, examples })
}

/// A setting in words, unless it is off or blank.
fn setting(field: &Field, values: &Params) -> Option<String> {
    let text = values.get(field.name);
    match field.kind {
        Kind::OneOf(options) | Kind::AnyOf(options) => {
            let chosen = |value| value == text || values.all(field.name).any(|it| it == value);
            let labels = options.iter().filter(|it| chosen(it.0)).map(|it| it.1);
            Some(labels.collect::<Vec<_>>().join("\n"))
        }
        Kind::Switch if field.name == "breaker" && text.is_empty() => Some("Off".into()),
        _ if text.is_empty() => None,
        Kind::Switch => Some("On".into()),
        Kind::List if text == "*" => Some("All".into()),
        _ if text.starts_with("-----BEGIN") => Some("Set".into()),
        _ => Some(text.into()),
    }
}

#[derive(Template)]
#[template(path = "endpoints/secret.html")]
struct NewSecret<'a> {
    visit: &'a Visit,
    endpoint: EndpointView,
}

fn show_secret(visit: &Visit, endpoint: EndpointView) -> Shown {
    show(NewSecret { visit, endpoint })
}
