//! `hookwax endpoint apply`

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Context;
use http::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::plan::{self, Change, Wanted};
use crate::client::{Client, v1};
use crate::output::{self, Confirm, Item, counted, printable};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file of [[endpoint]] tables, each with a name and the API's fields
    file: PathBuf,
    /// Show the difference and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    confirm: Confirm,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    Update,
    /// Nothing that can be seen differs, but the file has credentials, which might.
    SaveCredentials,
    Keep,
}

#[derive(Serialize)]
struct Step<'a> {
    name: &'a str,
    partner: Option<&'a str>,
    action: Action,
    id: Option<String>,
    changes: Vec<Change>,
    /// One that the server made, and shows only now.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    #[serde(skip)]
    wanted: &'a Wanted,
}

pub async fn run(client: &Client, args: Args, as_json: bool) -> anyhow::Result<()> {
    let wanted = plan::read(&args.file)?;
    let existing: Vec<Value> = client.all(&v1(["endpoints"])).await?;
    let by_name = existing.iter().map(|it| ((it["name"].as_str(), it["partner"].as_str()), it));
    let by_name: HashMap<_, _> = by_name.collect();
    let step = |it| Step::new(it, by_name.get(&(Some(&it.name), it.partner.as_deref())).copied());
    let mut steps = wanted.iter().map(step).collect::<anyhow::Result<Vec<_>>>()?;

    let show = |text: String| {
        if !as_json {
            return output::say(text);
        }
        output::note(text);
        Ok(())
    };
    steps.iter().flat_map(Step::describe).try_for_each(|line| show(printable(&line).into()))?;
    let count = |action| steps.iter().filter(|step| step.action == action).count();
    let (new, changed) = (count(Action::Create), count(Action::Update));
    show(format!(
        "{new} to create, {changed} to update, {} unchanged.",
        steps.len() - new - changed
    ))?;
    if new + changed > 0 && !args.dry_run {
        let endpoints = counted((new + changed) as u64, "endpoint", "endpoints");
        args.confirm.ask(&format!("Save {endpoints}?"))?;
    }

    // Updates go first, since one may narrow types that a new endpoint takes over.
    steps.sort_by_key(|step| step.action == Action::Create);
    let mut result = Ok(());
    for step in steps.iter_mut().filter(|_| !args.dry_run) {
        result =
            step.take(client, as_json).await.with_context(|| format!("stopped at {}", step.name));
        if result.is_err() {
            break;
        }
    }
    if as_json {
        output::json(&json!({"applied": !args.dry_run && result.is_ok(), "items": steps}))?;
    }
    result
}

impl<'a> Step<'a> {
    fn new(wanted: &'a Wanted, existing: Option<&Value>) -> anyhow::Result<Step<'a>> {
        let changes = existing.map(|it| wanted.changes_from(it)).transpose()?.unwrap_or_default();
        let action = match existing {
            None => Action::Create,
            Some(_) if !changes.is_empty() => Action::Update,
            Some(_) if wanted.has_credentials => Action::SaveCredentials,
            Some(_) => Action::Keep,
        };
        let id = existing.and_then(|it| it["id"].as_str()).map(str::to_owned);
        let (name, partner) = (&wanted.name, wanted.partner.as_deref());
        Ok(Step { name, partner, action, id, changes, secret: None, wanted })
    }

    fn describe(&self) -> Vec<String> {
        let partner = self.partner.map(|partner| format!(" of {partner}")).unwrap_or_default();
        let name = format!("{}{partner}", self.name);
        let title = match self.action {
            Action::Create => format!("+ {name}: {}", self.wanted.fields["url"]),
            Action::Update => format!("~ {name}"),
            Action::SaveCredentials => {
                format!("= {name}: credentials cannot be compared, and are saved again")
            }
            Action::Keep => return Vec::new(),
        };
        let changes =
            self.changes.iter().map(|it| format!("    {}: {} -> {}", it.field, it.from, it.to));
        std::iter::once(title).chain(changes).collect()
    }

    async fn take(&mut self, client: &Client, as_json: bool) -> anyhow::Result<()> {
        let done = match (&self.id, self.action) {
            (_, Action::Keep) => return Ok(()),
            (Some(id), _) => {
                let body = self.wanted.patch(&self.changes).to_string();
                client.call::<Item>(Method::PATCH, &v1(["endpoints", id]), body.into()).await?;
                format!("Saved {} ({id}).", self.name)
            }
            (None, _) => {
                let made: Item = client.post(&v1(["endpoints"]), &self.wanted.fields).await?;
                self.id = Some(made.text("id"));
                self.secret =
                    (!self.wanted.fields.contains_key("secret")).then(|| made.text("secret"));
                let secret =
                    self.secret.as_ref().map(|it| format!(" Its secret is shown only now: {it}"));
                format!(
                    "Created {} ({}).{}",
                    self.name,
                    made.text("id"),
                    secret.unwrap_or_default()
                )
            }
        };
        if as_json { Ok(()) } else { output::say(printable(&done)) }
    }
}
