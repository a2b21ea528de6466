//! The log of events, and one event with all its deliveries.

use super::deliveries::Timeline;
use super::prelude::*;
use super::view::json::Code;

const FILTERS: &[&str] = &["event_id", "event_type", "partner", "unrouted", "since", "until"];
/// The rest of a wide fan-out is a link away.
const MOST_TIMELINES: usize = 10;

pub fn routes() -> Router<App> {
    Router::new().route("/events", get(list)).route("/event", get(one))
}

#[derive(Template)]
#[template(path = "events/list.html")]
struct List<'a> {
    visit: &'a Visit,
    page: Page<EventSummary>,
    filtered: bool,
}

async fn list(visit: Visit) -> Shown {
    let filter = visit.query.read(FILTERS)?;
    let page = visit.engine.events(&visit.caller, filter, &visit.paging()).await?;
    show(List { visit: &visit, page, filtered: !visit.query.only(FILTERS).pairs().is_empty() })
}

#[derive(Template)]
#[template(path = "events/one.html")]
struct One<'a> {
    visit: &'a Visit,
    event: &'a EventSummary,
    occurred_at: Option<String>,
    data: Option<Code>,
    timelines: Vec<Timeline>,
    /// The list of all its deliveries, if not all are shown.
    more: Option<String>,
}

async fn one(visit: Visit) -> Shown {
    let Visit { engine, caller, query, .. } = &visit;
    let EventDetail { summary, occurred_at, data, mut deliveries } =
        engine.event(caller, query.get("id"), query.optional("partner").as_deref()).await?;
    deliveries.sort_by_key(|it| it.status == hookwax_core::Status::Delivered);
    let mut timelines = Vec::new();
    for delivery in deliveries.iter().take(MOST_TIMELINES) {
        timelines.push(Timeline::read(&visit, delivery.id).await?);
    }
    let all = query.only(&["partner"]).with("event_id", &summary.event_id).at("deliveries");
    let more = (deliveries.len() > MOST_TIMELINES).then_some(all);
    let data = data.map(|data| Code::new(data.get()));
    show(One { visit: &visit, event: &summary, occurred_at, data, timelines, more })
}
