//! Replay and discard, of one delivery or of all that match.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Filter;
use crate::client::{Client, v1};
use crate::output::{Confirm, Item, Usage, counted};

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
        let mut ask = async |dry_run: bool| {
            request["dry_run"] = json!(dry_run);
            client.post::<Item>(&v1(["deliveries", call]), &request).await
        };
        let these = |answer: &Item, field: &str| {
            let (one, many) = (format!("{status} delivery"), format!("{status} deliveries"));
            anyhow::Ok(counted(answer.text(field).parse()?, &one, &many))
        };
        if self.dry_run || !self.confirm.yes {
            let found = ask(true).await?;
            let matched = these(&found, "matched")?;
            if self.dry_run || found.text("matched") == "0" {
                return found
                    .report(as_json, format_args!("Found {matched}; nothing was changed."));
            }
            self.confirm.ask(&format!("{verb} {matched}?"))?;
        }
        let answer = ask(false).await?;
        answer.report(as_json, format_args!("{done} {}.", these(&answer, "changed")?))
    }
}
