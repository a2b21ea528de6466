//! `hookwax outbox`

use serde_json::json;

use crate::client::{self, Paging, v1};
use crate::output::{Confirm, Item};

pub type Args = client::Group<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the refused rows, each with its reason
    List(Paging),
    /// Try a refused row again
    Retry {
        /// The row's id
        id: i64,
    },
    /// Delete a refused row; its event is never sent
    Delete {
        /// The row's id
        id: i64,
        #[command(flatten)]
        confirm: Confirm,
    },
}

pub async fn run(Args { action, api }: Args) -> anyhow::Result<()> {
    match action {
        Action::List(paging) => {
            let columns = ["id", "created_at", "event_id", "event_type", "partner", "reason"];
            paging.print(&api, v1(["outbox"]), &columns).await
        }
        Action::Retry { id } => {
            let route = v1(["outbox", &id.to_string(), "retry"]);
            let answer: Item = api.connect()?.post(&route, &json!({})).await?;
            answer.report(api.json, format_args!("Row {id} will be tried again."))
        }
        Action::Delete { id, confirm } => {
            let client = api.connect()?;
            confirm.ask(&format!("Delete row {id}, so that its event is never sent?"))?;
            let answer: Item = client.delete(&v1(["outbox", &id.to_string()])).await?;
            answer.report(api.json, format_args!("Deleted row {id}."))
        }
    }
}
