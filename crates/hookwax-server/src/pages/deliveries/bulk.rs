//! Replaying and discarding many: those that were ticked, or all that match a filter.

use hookwax_core::access::Permission;
use hookwax_core::{DeliveryId, Status, Time, require};
use hookwax_engine::Error;
use serde::Deserialize;

use super::FILTERS;
use crate::pages::prelude::*;
use crate::pages::view::causes::Explained;

/// Each request does this many, and answers with the form for the next.
const STEP: u32 = 1000;
/// Where no tally has the answer, counting stops here, so that asking is never a scan.
const MOST_COUNTED: u32 = 500;
const MOST_TICKED: usize = 100;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Replay,
    Discard,
}

impl Action {
    pub fn of(params: &Params) -> Result<Action, Error> {
        #[derive(Deserialize)]
        struct Chosen {
            act: Action,
        }
        Ok(params.read::<Chosen>(&["act"])?.act)
    }

    pub fn name(self) -> &'static str {
        if self == Action::Replay { "replay" } else { "discard" }
    }

    pub async fn on_one(self, visit: &Visit, id: DeliveryId) -> Result<Delivery, Error> {
        match self {
            Action::Replay => visit.engine.replay(&visit.caller, id, ReplayInput::default()).await,
            Action::Discard => visit.engine.discard(&visit.caller, id).await,
        }
    }

    async fn on_many(self, visit: &Visit, input: BulkInput) -> Result<BulkResult, Error> {
        match self {
            Action::Replay => visit.engine.replay_many(&visit.caller, input).await,
            Action::Discard => visit.engine.discard_many(&visit.caller, input).await,
        }
    }
}

pub async fn selected(visit: Visit, form: Params) -> Shown {
    let (action, mut changed) = (Action::of(&form)?, 0);
    require(form.all("id").count() <= MOST_TICKED, "id", "select at most 100, or use a filter")?;
    let shown_as = visit.query.read::<DeliveryFilter>(FILTERS)?.status.unwrap_or(Status::Dead);
    for delivery in form.all("id") {
        // One that has moved on since the list was shown is left alone, which the count tells.
        if visit.engine.delivery(&visit.caller, id(delivery)?).await?.summary.status != shown_as {
            continue;
        }
        match action.on_one(&visit, id(delivery)?).await {
            Ok(_) => changed += 1,
            Err(Error::Conflict(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let list = visit.query.only(FILTERS).with("done", action.name()).with("count", changed);
    visit.go(&list.at("deliveries"))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Progress {
    total: u32,
    /// The count stopped at `total`.
    at_least: bool,
    matched: u32,
    changed: u32,
    after: Option<DeliveryId>,
}

#[derive(Template)]
#[template(path = "deliveries/bulk.html")]
struct Bulk<'a> {
    visit: &'a Visit,
    replay: bool,
    filter: DeliveryFilter,
    endpoints: Mentioned,
    progress: Progress,
    started: bool,
    /// The fields of the form that goes on.
    fields: Params,
}

impl<'a> Bulk<'a> {
    fn new(visit: &'a Visit, params: &Params, progress: Progress) -> Result<Bulk<'a>, Error> {
        let (action, filter) = (Action::of(params)?, params.read::<DeliveryFilter>(FILTERS)?);
        let fields = params
            .only(FILTERS)
            .with("act", action.name())
            .with("total", progress.total)
            .with("at_least", progress.at_least)
            .with("matched", progress.matched)
            .with("changed", progress.changed)
            .with("after", progress.after.map(|id| id.to_string()).unwrap_or_default());
        let endpoints = Mentioned::new(&visit.engine, &visit.caller, filter.endpoint.into_iter());
        let replay = action == Action::Replay;
        Ok(Bulk { visit, replay, filter, endpoints, progress, started: false, fields })
    }

    fn amount(&self) -> String {
        let amount = match self.fields.get("status") {
            "" | "dead" => self.progress.total.counted("dead letter", "dead letters"),
            _ => self.progress.total.counted("delivery", "deliveries"),
        };
        if self.progress.at_least { format!("at least {amount}") } else { amount }
    }
}

pub async fn confirm(visit: Visit) -> Shown {
    // Events that arrive after the count are not part of what was agreed to.
    let until = visit.query.optional("until").unwrap_or(Time(visit.now.0 + 1).to_string());
    let params = visit.query.with("until", until);
    let input = BulkInput { dry_run: true, limit: Some(MOST_COUNTED), ..params.read(FILTERS)? };
    let action = Action::of(&params)?;
    visit.caller.require(Permission::Manage)?;
    let (total, at_least) = match tallied(&visit).await? {
        Some(total) => (total, false),
        None => action.on_many(&visit, input).await.map(|it| (it.matched, it.next.is_some()))?,
    };
    let total = total.try_into().unwrap_or(u32::MAX);
    show(Bulk::new(&visit, &params, Progress { total, at_least, ..Progress::default() })?)
}

/// How many match, if the filter asks for nothing that the tallies do not know.
async fn tallied(visit: &Visit) -> Result<Option<u64>, Error> {
    let filter: DeliveryFilter = visit.query.read(FILTERS)?;
    let DeliveryFilter { status, endpoint, cause, .. } = filter;
    let known = DeliveryFilter { status, endpoint, cause, ..Default::default() };
    let dead = match (status, cause) {
        _ if filter != known => return Ok(None),
        (None | Some(Status::Dead), _) => true,
        (Some(Status::Pending), None) => false,
        _ => return Ok(None),
    };
    // Not that endpoint's own census: a deleted one has none, but may have dead letters.
    let census = visit.engine.census(&visit.caller, None).await?;
    let groups = census.backlog.groups.iter().filter(|group| {
        group.dead_of.is_some() == dead
            && endpoint.is_none_or(|id| id == group.endpoint_id)
            && (cause.is_none() || cause == group.dead_of)
    });
    Ok(Some(groups.map(|group| group.count).sum()))
}

pub async fn step(visit: Visit, form: Params) -> Shown {
    let before: Progress = form.read(&["total", "at_least", "matched", "changed", "after"])?;
    let input = BulkInput { limit: Some(STEP), after: before.after, ..form.read(FILTERS)? };
    let result = Action::of(&form)?.on_many(&visit, input).await?;
    let progress = Progress {
        matched: before.matched.saturating_add(result.matched as u32),
        changed: before.changed.saturating_add(result.changed as u32),
        after: result.next,
        ..before
    };
    show(Bulk { started: true, ..Bulk::new(&visit, &form, progress)? })
}
