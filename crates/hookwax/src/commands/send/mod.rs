//! `hookwax send`

mod batch;
mod publisher;
mod reader;
mod upload;

use std::fs::File;
use std::io::{IsTerminal, Read, Seek, stdin};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::value::RawValue;

use crate::output::{self, Item, Usage, counted};
use crate::{client, settings};
use batch::Outgoing;
use publisher::Publisher;
use upload::Totals;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    hookwax send --type invoice.paid --data '{\"invoice\":\"INV-1\"}'\n  \
    hookwax send events.jsonl")]
pub struct Args {
    /// Events as JSON Lines, a JSON array or one JSON object [default: standard input]
    #[arg(conflicts_with = "One")]
    file: Option<PathBuf>,
    #[command(flatten)]
    one: Option<One>,
    /// Requests at once; 1 keeps the file's order, as does any ordering_key in it
    #[arg(long, env, value_name = "N", default_value = "4")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=64))]
    connections: u8,
    /// How long to keep trying a request while the server is busy or restarting
    #[arg(long, env, value_name = "DURATION", default_value = "2m", value_parser = settings::duration)]
    retry_for: Duration,
    #[command(flatten)]
    api: client::Args,
}

#[derive(clap::Args)]
#[command(next_help_heading = "One event")]
#[group(requires_all = ["event_type", "data"])]
struct One {
    /// The event's type, such as invoice.paid
    #[arg(long = "type", alias = "event-type", value_name = "TYPE", required = false)]
    event_type: String,
    /// The event's data: JSON, or @FILE
    #[arg(long, value_name = "JSON", value_parser = settings::json, required = false)]
    #[arg(allow_negative_numbers = true)]
    data: Box<RawValue>,
    /// A business key such as INV-1:paid; sending it again does nothing [default: a UUID]
    #[arg(long = "id", alias = "event-id", value_name = "ID")]
    event_id: Option<String>,
    /// The partner whose endpoints get it
    #[arg(long)]
    partner: Option<String>,
    /// On an ordered endpoint, events with the same key arrive in order
    #[arg(long, value_name = "KEY")]
    ordering_key: Option<String>,
    /// When it happened, in RFC 3339 [default: now]
    #[arg(long, value_name = "TIME")]
    occurred_at: Option<String>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    if args.one.is_none() && args.file.is_none() && stdin().is_terminal() {
        return Err(Usage("give --type and --data, or a file of events".into()).into());
    }
    let publisher = Publisher::new(args.api.connect()?, args.retry_for);
    if let Some(one) = args.one {
        return send_one(&publisher, one, args.api.json).await;
    }
    let path = args.file.filter(|path| path != "-");
    let name = path.as_ref().map_or("standard input".into(), |path| path.display().to_string());
    let (source, size) =
        open(path.as_deref()).with_context(|| format!("nothing was sent: {name}"))?;
    let (progress, mut totals) = (progress_bar(size)?, Totals::default());
    let connections = args.connections.into();
    let result = upload::upload(&publisher, source, connections, &progress, &mut totals).await;
    progress.finish_and_clear();
    if result.is_ok() && totals.accepted == 0 {
        output::note(format_args!("warning: {name} holds no events"));
    }
    let reported = report(&totals, args.api.json);
    result.context(name).and(reported)
}

async fn send_one(publisher: &Publisher, one: One, as_json: bool) -> anyhow::Result<()> {
    let event = Outgoing {
        event_id: one.event_id.unwrap_or_else(batch::new_id),
        event_type: &one.event_type,
        occurred_at: one.occurred_at,
        partner: one.partner.map(Some),
        ordering_key: one.ordering_key,
        data: &one.data,
    };
    let answer: Item = publisher.post(serde_json::to_vec(&event)?.into()).await?;
    let id = event.event_id;
    let sentence = match answer.text("deliveries").parse()? {
        _ if answer.text("duplicate") == "true" => {
            format!("{id} was accepted before; nothing new is sent.")
        }
        0 => format!("Accepted {id}, but it matches no endpoint. See `hookwax endpoint list`."),
        count => format!("Accepted {id}, for {}.", counted(count, "endpoint", "endpoints")),
    };
    answer.report(as_json, sentence)
}

/// A file that can be read twice is checked first, so that a slip near its end sends nothing.
fn open(path: Option<&Path>) -> anyhow::Result<(Box<dyn Read + Send>, Option<u64>)> {
    let Some(path) = path else { return Ok((Box::new(stdin()), None)) };
    let mut file = File::open(path)?;
    let size = Some(file.metadata()?).filter(|file| file.is_file()).map(|file| file.len());
    if size.is_some() {
        batch::check(&file)?;
        file.rewind()?;
    }
    Ok((Box::new(file), size))
}

/// It draws only on a terminal.
fn progress_bar(size: Option<u64>) -> anyhow::Result<ProgressBar> {
    let (bar, template) = match size {
        Some(size) => (ProgressBar::new(size), "{wide_bar} {percent}%  {msg} accepted  {eta} left"),
        None => (ProgressBar::new_spinner(), "{spinner} {msg} accepted  {elapsed}"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?).with_message("0"))
}

fn report(totals: &Totals, as_json: bool) -> anyhow::Result<()> {
    if as_json {
        return output::json(totals);
    }
    output::say(format_args!(
        "Accepted {} ({}), for {}.",
        counted(totals.accepted, "event", "events"),
        counted(totals.duplicates, "duplicate", "duplicates"),
        counted(totals.deliveries, "delivery", "deliveries"),
    ))?;
    if totals.unrouted > 0 {
        let unrouted = counted(totals.unrouted, "event", "events");
        output::note(format_args!(
            "{unrouted} matched no endpoint. See `hookwax event list --unrouted`."
        ));
    }
    Ok(())
}
