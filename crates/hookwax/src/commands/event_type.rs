//! `hookwax event-type`

use http::Method;
use serde_json::value::RawValue;

use crate::client::{self, Paging, v1};
use crate::output::Item;
use crate::settings;

pub type Args = client::Group<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Add a type to the catalogue, or replace its entry
    #[command(alias = "put", alias = "create")]
    Set {
        /// The type's name, such as invoice.paid
        name: String,
        #[command(flatten)]
        entry: Entry,
    },
    /// List the catalogue
    List(Paging),
    /// Show one entry
    #[command(alias = "show")]
    Get {
        /// The type's name
        name: String,
    },
    /// Remove an entry; events of its type are then accepted unchecked
    Delete {
        /// The type's name
        name: String,
    },
}

#[derive(clap::Args, serde::Serialize)]
pub struct Entry {
    /// What the event means, for partners
    #[arg(long, value_name = "TEXT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// An example of `data`: JSON, or @FILE
    #[arg(long, value_name = "JSON", value_parser = settings::json)]
    #[serde(skip_serializing_if = "Option::is_none")]
    example: Option<Box<RawValue>>,
    /// A JSON Schema that `data` must fit: JSON, or @FILE
    #[arg(long, value_name = "JSON", value_parser = settings::json)]
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<Box<RawValue>>,
}

pub async fn run(Args { action, api }: Args) -> anyhow::Result<()> {
    match action {
        Action::Set { name, entry } => {
            let (route, body) = (v1(["event-types", &name]), serde_json::to_vec(&entry)?);
            let saved: Item = api.connect()?.call(Method::PUT, &route, body.into()).await?;
            saved.report(api.json, format_args!("Saved {name}."))
        }
        Action::List(paging) => {
            paging.print(&api, v1(["event-types"]), &["name", "description"]).await
        }
        Action::Get { name } => {
            api.connect()?.get::<Item>(&v1(["event-types", &name])).await?.show(api.json)
        }
        Action::Delete { name } => {
            let answer: Item = api.connect()?.delete(&v1(["event-types", &name])).await?;
            answer.report(api.json, format_args!("Removed {name} from the catalogue."))
        }
    }
}
