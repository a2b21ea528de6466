//! `hookwax endpoint`

mod apply;
mod fields;
mod plan;

use std::time::Duration;

use anyhow::{Context, bail};
use hookwax_core::retry::Retry;
use hookwax_core::{EndpointId, Time};
use http::Method;
use serde_json::{Value, json};

use crate::client::{self, Client, Paging, v1, without_nulls};
use crate::output::{self, Confirm, Item, Usage, counted};
use crate::settings::{self, Secret};
use fields::Fields;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The partner that the endpoint belongs to; it gets that partner's events alone
    #[arg(long, global = true)]
    partner: Option<String>,
    #[command(flatten)]
    api: client::Args,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add an endpoint, and show its secret this once
    #[command(alias = "add")]
    Create {
        /// Where its events are posted
        url: String,
        /// The signing secret [default: a new one]
        #[arg(long)]
        secret: Option<Secret>,
        #[command(flatten)]
        fields: Fields,
    },
    /// List endpoints
    List(Paging),
    /// Show an endpoint's settings and state
    #[command(alias = "show")]
    Get(Which),
    /// Change the settings that are given, and leave the rest
    Update {
        #[command(flatten)]
        which: Which,
        /// A new URL; on another origin, stored credentials are cleared
        #[arg(long)]
        url: Option<String>,
        /// Put these API fields back to their defaults, such as rate_limit or headers
        #[arg(long, value_name = "FIELD", value_delimiter = ',')]
        unset: Vec<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Delete an endpoint, and discard its pending deliveries
    Delete {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        confirm: Confirm,
    },
    /// Stop sending; its events wait
    Pause(Which),
    /// Send again after a pause, or after it was disabled
    Resume(Which),
    /// Give an endpoint a new secret, and show it this once
    RotateSecret {
        #[command(flatten)]
        which: Which,
        /// The new secret [default: a new one]
        #[arg(long)]
        secret: Option<Secret>,
        /// How long the old secret is still tried; 0 drops it at once [default: 24h]
        #[arg(long, value_name = "DURATION", value_parser = settings::duration)]
        overlap: Option<Duration>,
    },
    /// Send it an event of type hookwax.test
    Test {
        #[command(flatten)]
        which: Which,
        /// Use the catalogue's example of this event type as its data
        #[arg(long, value_name = "TYPE")]
        example_of: Option<String>,
    },
    /// Send it the stored events that it never got
    Backfill {
        #[command(flatten)]
        which: Which,
        /// Events accepted since then: a time, a date, or how long ago, such as 2h
        #[arg(long, value_name = "TIME", value_parser = settings::moment)]
        since: Time,
        /// Events accepted before then [default: now]
        #[arg(long, value_name = "TIME", value_parser = settings::moment)]
        until: Option<Time>,
        /// Count them and send nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        confirm: Confirm,
    },
    /// Create and update endpoints by name from a TOML file, showing the difference first
    Apply(apply::Args),
}

#[derive(clap::Args)]
struct Which {
    /// The endpoint's id or name
    endpoint: String,
}

/// The endpoints of this name, of any partner or none.
async fn named(client: &Client, name: &str, partner: Option<&str>) -> anyhow::Result<Vec<Value>> {
    client.all(&v1(["endpoints"]).with("name", Some(name)).with("partner", partner)).await
}

/// A name means an endpoint of `partner`, or without one: never just any that has the name.
pub async fn id_of(client: &Client, text: &str, partner: Option<&str>) -> anyhow::Result<String> {
    if text.parse::<EndpointId>().is_ok() {
        return Ok(text.to_owned());
    }
    let found = named(client, text, partner).await?;
    match found.iter().find(|endpoint| endpoint["partner"].as_str() == partner) {
        Some(endpoint) => Ok(endpoint["id"].as_str().context("an endpoint has no id")?.to_owned()),
        None if found.is_empty() => bail!("no endpoint has the id or name {text:?}"),
        None => bail!("{text:?} is a partner's endpoint; add --partner, or give its id"),
    }
}

pub async fn run(Args { action, partner, api }: Args) -> anyhow::Result<()> {
    let client = api.connect()?;
    let id = async |which: Which| id_of(&client, &which.endpoint, partner.as_deref()).await;
    let post = async |id: &str, call: &str, body: Value| {
        client.post::<Item>(&v1(["endpoints", id, call]), &without_nulls(body)).await
    };
    match action {
        Action::Create { url, secret, fields } => {
            let mut body = fields.to_json()?;
            (body["url"], body["partner"]) = (json!(url), json!(partner));
            body["secret"] = json!(secret.as_ref().map(Secret::expose));
            let made: Item = client.post(&v1(["endpoints"]), &without_nulls(body)).await?;
            show_secret(&made, "Created", &made.text("id"), secret.is_none(), api.json)
        }
        Action::List(paging) => {
            let columns =
                ["id", "name", "partner", "status", "url", "event_types", "failing_since"];
            paging.print(&api, v1(["endpoints"]).with("partner", partner), &columns).await
        }
        Action::Get(which) => {
            client.get::<Item>(&v1(["endpoints", &id(which).await?])).await?.show(api.json)
        }
        Action::Update { which, url, unset, fields } => {
            let id = id(which).await?;
            update(&client, &id, url, unset, &fields).await?.show(api.json)
        }
        Action::Delete { which, confirm } => {
            let id = id(which).await?;
            confirm.ask(&format!("Delete {id}, and discard its pending deliveries?"))?;
            let answer: Item = client.delete(&v1(["endpoints", &id])).await?;
            answer.report(api.json, format_args!("Deleted {id}."))
        }
        Action::Pause(which) => {
            let id = id(which).await?;
            let answer = post(&id, "pause", json!({})).await?;
            answer.report(api.json, format_args!("Paused {id}; its events will wait."))
        }
        Action::Resume(which) => {
            let id = id(which).await?;
            post(&id, "resume", json!({})).await?.report(api.json, format_args!("Resumed {id}."))
        }
        Action::RotateSecret { which, secret, overlap } => {
            let (id, seconds) = (id(which).await?, overlap.map(|overlap| overlap.as_secs()));
            let secret = secret.as_ref().map(Secret::expose);
            let body = json!({"secret": secret, "overlap_seconds": seconds});
            let answer = post(&id, "rotate-secret", body).await?;
            show_secret(&answer, "Rotated the secret of", &id, secret.is_none(), api.json)
        }
        Action::Test { which, example_of } => {
            let sent = post(&id(which).await?, "test", json!({"example_of": example_of})).await?;
            let show = format!("hookwax delivery show {}", sent.text("delivery_id"));
            sent.report(
                api.json,
                format_args!("A test event is on its way. For the answer: {show}"),
            )
        }
        Action::Backfill { which, since, until, dry_run, confirm } => {
            let id = id(which).await?;
            let ask = async |dry_run: bool| {
                let body = json!({"since": since, "until": until, "dry_run": dry_run});
                let answer = post(&id, "backfill", body).await?;
                anyhow::Ok((
                    counted(
                        answer.text(if dry_run { "matched" } else { "added" }).parse()?,
                        "event",
                        "events",
                    ),
                    answer,
                ))
            };
            if dry_run || !confirm.yes {
                let (events, answer) = ask(true).await?;
                if dry_run || answer.text("matched") == "0" {
                    return answer
                        .report(api.json, format_args!("Found {events}; nothing was sent."));
                }
                confirm.ask(&format!("Send {events} to {id}?"))?;
            }
            let (events, answer) = ask(false).await?;
            answer.report(api.json, format_args!("Queued {events} for {id}."))
        }
        Action::Apply(_) if partner.is_some() => {
            Err(Usage("apply takes each endpoint's partner from the file".into()).into())
        }
        Action::Apply(args) => apply::run(&client, args, api.json).await,
    }
}

async fn update(
    client: &Client,
    id: &str,
    url: Option<String>,
    unset: Vec<String>,
    fields: &Fields,
) -> anyhow::Result<Item> {
    let (route, mut body) = (v1(["endpoints", id]), fields.to_json()?);
    if let Some(url) = url {
        body["url"] = url.into();
    }
    // The API replaces a retry policy whole, but one flag should change one number.
    if let Some(given) = body["retry"].as_object_mut() {
        let endpoint: Value = client.get(&route).await?;
        let current: Retry = serde_json::from_value(endpoint["retry"].clone())?;
        for (name, value) in json!(current.policy()).as_object().into_iter().flatten() {
            given.entry(name).or_insert(value.clone());
        }
    }
    body = without_nulls(body);
    for field in unset {
        body[field.replace('-', "_")] = Value::Null;
    }
    if body == json!({}) {
        return Err(
            Usage("give a setting to change; see `hookwax endpoint update --help`".into()).into()
        );
    }
    client.call(Method::PATCH, &route, body.to_string().into()).await
}

/// A secret that the user gave is not repeated.
fn show_secret(
    answer: &Item,
    done: &str,
    id: &str,
    is_new: bool,
    as_json: bool,
) -> anyhow::Result<()> {
    answer.report(as_json, format_args!("{done} {id}."))?;
    if is_new && !as_json {
        output::say(format_args!("Its secret is shown only now: {}", answer.text("secret")))?;
    }
    Ok(())
}
