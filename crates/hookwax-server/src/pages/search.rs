//! The one search box: whatever a partner quotes, it leads to the page about it.

use hookwax_core::{DeliveryId, EndpointId, check_name, check_token};

use super::prelude::*;

pub fn routes() -> Router<App> {
    Router::new().route("/search", get(search))
}

#[derive(Template)]
#[template(path = "not_found.html")]
struct NothingFound<'a> {
    visit: &'a Visit,
}

async fn search(visit: Visit) -> Shown {
    let Visit { engine, caller, .. } = &visit;
    let text = visit.query.get("q");
    let by = |name: &str| Params::default().with(name, text);
    if text.is_empty() {
        return visit.go("events");
    } else if let Ok(id) = text.parse::<DeliveryId>() {
        return visit.go(&format!("deliveries/{id}"));
    } else if let Ok(id) = text.parse::<EndpointId>() {
        return visit.go(&format!("endpoints/{id}"));
    }
    let is_token = check_token("q", text).is_ok();
    let is_partner = check_name("q", text).is_ok() && caller.reaches(text);
    for (field, fits) in [("event_id", is_token), ("event_type", is_token), ("partner", is_partner)]
    {
        if !fits {
            continue;
        }
        match &engine.events(caller, by(field).read(&[field])?, &Paging::first(2)).await?.items[..]
        {
            [] => {}
            [event] if field == "event_id" => return visit.go(&event.event_link()),
            _ if field == "partner" => return visit.go(&by(field).at("deliveries")),
            _ => return visit.go(&by(field).at("events")),
        }
    }
    let found =
        engine.endpoints(caller, by("search").read(&["search"])?, &Paging::first(1)).await?;
    match found.items.is_empty() {
        true => show(NothingFound { visit: &visit }),
        false => visit.go(&by("search").at("endpoints")),
    }
}
