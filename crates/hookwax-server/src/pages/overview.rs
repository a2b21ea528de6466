//! The first page: what needs attention, what waits, and how it has been going.

use std::sync::Arc;

use hookwax_core::EndpointId;
use hookwax_core::endpoint::State;
use hookwax_engine::Error;

use super::prelude::*;
use super::view::causes::Explained;
use super::view::chart::{Chart, Range, charts};

/// Of each kind of trouble.
const MOST_LISTED: u32 = 5;

pub fn routes() -> Router<App> {
    Router::new().route("/", get(overview))
}

/// The backlog and charts of one endpoint, or of all that the caller sees.
pub struct Health {
    pub census: Arc<Census>,
    pub oldest_wait: String,
    pub ranges: Vec<Range>,
    pub range: Range,
    pub charts: Vec<Chart>,
    endpoint: Option<EndpointId>,
}

impl Health {
    pub async fn read(visit: &Visit, endpoint: Option<EndpointId>) -> Result<Health, Error> {
        let Visit { engine, caller, now, .. } = visit;
        let whole_server = endpoint.is_none() && visit.sees_server();
        let ranges = Range::all(if whole_server { SERVER_PERIOD } else { ENDPOINT_PERIOD });
        let named = |name: &str| ranges.iter().find(|range| range.name == name);
        let range = *named(visit.query.get("range")).or(named("1h")).unwrap_or(&ranges[0]);
        let rollups = engine.activity(caller, endpoint, range.start(*now)).await?;
        let census = engine.census(caller, endpoint).await?;
        let oldest_wait =
            census.backlog.oldest_pending_at.map_or("–".into(), |at| now.since(at).spoken());
        let charts = charts(&range.gather(*now, &rollups), whole_server);
        Ok(Health { census, oldest_wait, ranges, range, charts, endpoint })
    }

    pub fn link(&self, path: &str, status: &str) -> String {
        let endpoint = self.endpoint.map(|id| id.to_string()).unwrap_or_default();
        Params::from_iter([("status", status), ("endpoint", &endpoint)]).at(path)
    }
}

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview<'a> {
    visit: &'a Visit,
    health: Health,
    first_run: bool,
    troubled: Vec<EndpointView>,
    dead: Vec<BacklogGroup>,
    endpoints: Mentioned,
}

async fn overview(visit: Visit) -> Shown {
    let Visit { engine, caller, .. } = &visit;
    let health = Health::read(&visit, None).await?;
    let any = engine.endpoints(caller, EndpointFilter::default(), &Paging::first(1)).await?;
    let mut troubled = Vec::new();
    for (status, failing) in
        [(State::Disabled, None), (State::Active, Some(true)), (State::Paused, None)]
    {
        let filter = EndpointFilter { status: Some(status), failing, ..Default::default() };
        troubled.extend(engine.endpoints(caller, filter, &Paging::first(MOST_LISTED)).await?.items);
    }
    let dead = health.census.backlog.groups.iter().filter(|group| group.dead_of.is_some());
    let dead: Vec<_> = dead.take(MOST_LISTED as usize).cloned().collect();
    let endpoints = Mentioned::new(engine, caller, dead.iter().map(|group| group.endpoint_id));
    show(Overview {
        visit: &visit,
        health,
        first_run: any.items.is_empty(),
        troubled,
        dead,
        endpoints,
    })
}
