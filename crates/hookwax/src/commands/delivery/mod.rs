//! `hookwax delivery`, and `hookwax dead`, which is the same for dead letters alone.

mod filter;
mod revise;

use http::Method;
use http_body_util::BodyExt;
use serde_json::value::RawValue;

use crate::client::{self, Paging, v1};
use crate::output::{self, Item};
use crate::settings;
use filter::Filter;
use revise::{Revision, Selection};

pub const COLUMNS: &[&str] =
    &["id", "event_id", "event_type", "endpoint_id", "status", "attempt_count", "last_error"];

#[derive(clap::Args)]
pub struct Args {
    /// Only deliveries in this state [default for replay and discard: dead]
    #[arg(long, global = true, value_parser = ["pending", "delivered", "dead", "discarded"])]
    status: Option<String>,
    #[command(flatten)]
    rest: DeadArgs,
}

pub type DeadArgs = client::Group<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List them, newest first
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show one, with its body and every attempt
    #[command(alias = "get")]
    Show {
        /// The delivery's id
        id: String,
    },
    /// Send one again, or all that match, with a fresh retry budget
    Replay {
        #[command(flatten)]
        selection: Selection,
        /// Corrected data for this one delivery: JSON, or @FILE
        #[arg(long, value_name = "JSON", requires = "id", value_parser = settings::json)]
        #[arg(conflicts_with_all = ["Filter", "all"])]
        data: Option<Box<RawValue>>,
    },
    /// Give up on one, or all that match
    Discard(Selection),
    /// Print all that match as JSON Lines, with bodies and attempts
    Export(Filter),
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    act(args.rest, args.status.as_deref()).await
}

pub async fn run_dead(args: DeadArgs) -> anyhow::Result<()> {
    act(args, Some("dead")).await
}

async fn act(DeadArgs { action, api }: DeadArgs, status: Option<&str>) -> anyhow::Result<()> {
    let client = api.connect()?;
    match action {
        Action::List { filter, paging } => {
            let route = v1(["deliveries"]).with_all(filter.fields(&client, status).await?);
            paging.print(&api, route, COLUMNS).await
        }
        Action::Show { id } => {
            let delivery: Item = client.get(&v1(["deliveries", &id])).await?;
            if api.json { output::json(&delivery) } else { show(delivery) }
        }
        Action::Replay { selection, data } => {
            selection.revise(&client, Revision::Replay(data), status, api.json).await
        }
        Action::Discard(selection) => {
            selection.revise(&client, Revision::Discard, status, api.json).await
        }
        Action::Export(filter) => {
            let route =
                v1(["deliveries", "export"]).with_all(filter.fields(&client, status).await?);
            let mut body = client.open(Method::GET, &route, Default::default()).await?.into_body();
            while let Some(frame) = client.in_time(async { body.frame().await.transpose() }).await?
            {
                output::data(frame.data_ref().map_or(&[], |chunk| chunk))?;
            }
            Ok(())
        }
    }
}

fn show(mut delivery: Item) -> anyhow::Result<()> {
    let attempts: Vec<Item> = delivery.take("attempts")?;
    delivery.show(false)?;
    attempts.iter().try_for_each(|attempt| output::say("\nAttempt").and(attempt.show(false)))
}
