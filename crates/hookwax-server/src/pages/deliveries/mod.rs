//! Deliveries and dead letters: lists, one delivery, and what can be done to it.

mod bulk;
mod correction;
mod timeline;

use axum::extract::DefaultBodyLimit;
use hookwax_core::Cause;

pub use timeline::Timeline;

use super::prelude::*;
use super::view::causes::Explained;
use super::view::json::Code;

const FILTERS: &[&str] =
    &["status", "endpoint", "event_id", "event_type", "partner", "cause", "since", "until"];
const GROUPS_A_PAGE: usize = 50;
/// Room for the largest usual event, indented and percent-encoded.
const CORRECTION_BYTES: usize = 8 << 20;

pub fn routes() -> Router<App> {
    let correct = get(correction::form).post(correction::submit);
    Router::new()
        .route("/deliveries", get(list).post(bulk::selected))
        .route("/deliveries/bulk", get(bulk::confirm).post(bulk::step))
        .route("/deliveries/{id}", get(one).post(act))
        .route("/deliveries/{id}/edit", correct.layer(DefaultBodyLimit::max(CORRECTION_BYTES)))
        .route("/dead-letters", get(dead_letters))
}

#[derive(Template)]
#[template(path = "deliveries/list.html")]
struct List<'a> {
    visit: &'a Visit,
    filter: DeliveryFilter,
    filters: Params,
    page: Page<Delivery>,
    endpoints: Mentioned,
    selectable: bool,
}

async fn list(visit: Visit) -> Shown {
    let Visit { engine, caller, query, .. } = &visit;
    let filter: DeliveryFilter = query.read(FILTERS)?;
    let page = engine.deliveries(caller, filter.clone(), &visit.paging()).await?;
    let mentioned = page.items.iter().map(|delivery| delivery.endpoint_id).chain(filter.endpoint);
    let endpoints = Mentioned::new(engine, caller, mentioned);
    let selectable = visit.may_manage() && matches!(query.get("status"), "dead" | "pending");
    show(List { visit: &visit, filter, filters: query.only(FILTERS), page, endpoints, selectable })
}

#[derive(Template)]
#[template(path = "deliveries/one.html")]
struct One<'a> {
    visit: &'a Visit,
    timeline: &'a Timeline,
    body: Option<Code>,
    correction: Option<correction::Diff>,
}

async fn one(visit: Visit, Path(delivery): Path<String>) -> Shown {
    let timeline = Timeline::read(&visit, id(&delivery)?).await?;
    let (body, original) = (timeline.body.as_deref(), timeline.original_body.as_deref());
    let correction = original.zip(body).map(|(old, new)| correction::Diff::new(old, new));
    show(One { visit: &visit, timeline: &timeline, body: body.map(Code::new), correction })
}

async fn act(visit: Visit, Path(delivery): Path<String>, form: Params) -> Shown {
    let (delivery, action) = (id(&delivery)?, bulk::Action::of(&form)?);
    action.on_one(&visit, delivery).await?;
    visit.go(&format!("deliveries/{delivery}?done={}", action.name()))
}

#[derive(Template)]
#[template(path = "deliveries/dead_letters.html")]
struct DeadLetters<'a> {
    visit: &'a Visit,
    total: u64,
    /// Each with the query that selects it.
    page: Page<(BacklogGroup, Cause, Params)>,
    endpoints: Mentioned,
    everything: Params,
}

async fn dead_letters(visit: Visit) -> Shown {
    let Visit { engine, caller, query, .. } = &visit;
    let filter: DeliveryFilter = query.read(&["endpoint"])?;
    let backlog = &engine.census(caller, filter.endpoint).await?.backlog;
    let everything = query.only(&["endpoint"]).with("status", "dead");
    let skipped: usize = query.get("after").parse().unwrap_or(0);
    let dead = backlog.groups.iter().filter_map(|group| Some((group.dead_of?, group)));
    let mut groups = dead.skip(skipped).map(|(cause, group)| {
        let query = everything.with("endpoint", group.endpoint_id).with("cause", cause);
        (group.clone(), cause, query)
    });
    let items: Vec<_> = groups.by_ref().take(GROUPS_A_PAGE).collect();
    let next = groups.next().map(|_| (skipped + GROUPS_A_PAGE).to_string());
    let endpoints = Mentioned::new(engine, caller, items.iter().map(|it| it.0.endpoint_id));
    let page = Page { items, next };
    show(DeadLetters { visit: &visit, total: backlog.dead, page, endpoints, everything })
}
