//! `hookwax key`

use crate::client::{self, Paging, v1};
use crate::output::{self, Item};

pub type Args = client::Group<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a key, which is shown this once
    Create(NewKey),
    /// List the keys
    List(Paging),
    /// Revoke a key at once
    #[command(alias = "revoke")]
    Delete {
        /// The key's id, from `hookwax key list`
        id: String,
    },
}

#[derive(clap::Args, serde::Serialize)]
pub struct NewKey {
    /// Who or what will use it, as the audit log should say
    name: String,
    /// What it may do
    #[arg(long, value_parser = ["admin", "publish", "read"])]
    scope: String,
    /// Keep it to this partner's data
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    partner: Option<String>,
}

pub async fn run(Args { action, api }: Args) -> anyhow::Result<()> {
    match action {
        Action::Create(key) => {
            api.connect()?.post::<Item>(&v1(["keys"]), &key).await?.show(api.json)?;
            output::note("Save the key now: it cannot be shown again.");
            Ok(())
        }
        Action::List(paging) => {
            let columns = ["id", "name", "scope", "partner", "created_at"];
            paging.print(&api, v1(["keys"]), &columns).await
        }
        Action::Delete { id } => {
            let answer: Item = api.connect()?.delete(&v1(["keys", &id])).await?;
            answer.report(api.json, format_args!("Revoked {id}."))
        }
    }
}
