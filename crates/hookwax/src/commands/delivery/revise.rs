//! Replay and discard, of one delivery or of all that match.

use std::collections::BTreeMap;

use indicatif::{ProgressBar, ProgressFinish};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Filter;
use crate::client::{Client, Route, v1};
use crate::output::{Confirm, Item, Usage, counted, report};

const STEP: u32 = 10_000;

#[derive(serde::Deserialize, serde::Serialize)]
struct Count {
    matched: u64,
    changed: u64,
    dry_run: bool,
    #[serde(skip_serializing)]
    next: Option<String>,
}

pub enum Revision {
    /// With corrected data, perhaps.
    Replay(Option<Box<RawValue>>),
    Discard,
}

#[derive(clap::Args)]
pub struct Selection {
    /// One delivery's id; without it, all that match the filters
    #[arg(conflicts_with_all = ["Filter", "all", "dry_run"])]
    id: Option<String>,
    #[command(flatten)]
    filter: Filter,
    /// All of them, when there is no filter
    #[arg(long)]
    all: bool,
    /// Count them and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    confirm: Confirm,
}

impl Selection {
    pub async fn revise(
        self,
        client: &Client,
        revision: Revision,
        status: Option<&str>,
        as_json: bool,
    ) -> anyhow::Result<()> {
        let (call, verb, done, data) = match revision {
            Revision::Replay(data) => ("replay", "Replay", "Replayed", data),
            Revision::Discard => ("discard", "Discard", "Discarded", None),
        };
        if let Some(id) = self.id {
            let body = BTreeMap::from_iter(data.map(|data| ("data", data)));
            let answer: Item = client.post(&v1(["deliveries", &id, call]), &body).await?;
            return answer.report(as_json, format_args!("{done} {id}."));
        }
        let status = status.unwrap_or("dead");
        let fields = self.filter.fields(client, Some(status)).await?;
        if !self.all && fields.iter().all(|(name, _)| *name == "status") {
            return Err(Usage(
                "give a delivery's id, a filter such as --endpoint, or --all".into(),
            )
            .into());
        }
        let mut request = Value::from_iter(fields);
        request["all"] = json!(self.all);
        let (one, many) = (format!("{status} delivery"), format!("{status} deliveries"));
        let route = v1(["deliveries", call]);
        if self.dry_run || !self.confirm.yes {
            let found = in_steps(client, &route, request.clone(), true).await?;
            let matched = counted(found.matched, &one, &many);
            if self.dry_run || found.matched == 0 {
                return report(
                    as_json,
                    &found,
                    format_args!("Found {matched}; nothing was changed."),
                );
            }
            self.confirm.ask(&format!("{verb} {matched}?"))?;
        }
        let total = in_steps(client, &route, request, false).await?;
        report(as_json, &total, format_args!("{done} {}.", counted(total.changed, &one, &many)))
    }
}

/// Short calls show progress, and outlast no proxy's timeout.
async fn in_steps(
    client: &Client,
    route: &Route,
    mut request: Value,
    dry_run: bool,
) -> anyhow::Result<Count> {
    (request["dry_run"], request["limit"]) = (json!(dry_run), json!(STEP));
    let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let mut total = Count { matched: 0, changed: 0, dry_run, next: None };
    loop {
        let step: Count =
            client.post(route, &request).await.map_err(|error| match total.changed {
                0 => error,
                changed => error.context(format!("stopped after changing {changed}")),
            })?;
        total.matched += step.matched;
        total.changed += step.changed;
        let Some(next) = step.next else { return Ok(total) };
        request["after"] = json!(next);
        progress.set_message(format!("{} so far", total.matched));
    }
}
