//! `hookwax partner`

use std::time::Duration;

use serde_json::json;

use crate::client::{self, Paging, v1, without_nulls};
use crate::output::{Confirm, Item};
use crate::settings;

pub type Args = client::Group<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a link to the portal, where a partner manages its own endpoints and deliveries
    Link {
        /// The partner's name
        partner: String,
        /// How long the link works, such as 12h
        #[arg(long, value_name = "DURATION", value_parser = settings::duration)]
        expires_in: Option<Duration>,
    },
    /// List the portal links
    Links(Paging),
    /// Revoke a portal link, and sign out those who used it
    Revoke {
        /// The link's id, from `hookwax partner links`
        id: String,
    },
    /// Erase a partner's endpoints, keys, events and deliveries for good
    Erase {
        /// The partner's name
        partner: String,
        #[command(flatten)]
        confirm: Confirm,
    },
}

pub async fn run(Args { action, api }: Args) -> anyhow::Result<()> {
    match action {
        Action::Link { partner, expires_in } => {
            let seconds = expires_in.map(|life| life.as_secs());
            let link = without_nulls(json!({"partner": partner, "expires_in_seconds": seconds}));
            api.connect()?.post::<Item>(&v1(["portal-links"]), &link).await?.show(api.json)
        }
        Action::Links(paging) => {
            let columns = ["id", "partner", "created_at", "expires_at"];
            paging.print(&api, v1(["portal-links"]), &columns).await
        }
        Action::Revoke { id } => {
            let answer: Item = api.connect()?.delete(&v1(["portal-links", &id])).await?;
            answer.report(api.json, format_args!("Revoked {id}."))
        }
        Action::Erase { partner, confirm } => {
            let client = api.connect()?;
            confirm.ask(&format!("Erase all endpoints, keys and events of {partner} for good?"))?;
            client.delete::<Item>(&v1(["partners", &partner])).await?.show(api.json)
        }
    }
}
