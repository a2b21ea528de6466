//! `hookwax node`

use crate::client::{self, Paging, v1};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    api: client::Args,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the nodes that are alive
    List(Paging),
}

pub async fn run(Args { action: Action::List(paging), api }: Args) -> anyhow::Result<()> {
    let columns = ["id", "name", "version", "shards", "started_at", "seen_at"];
    paging.print(&api, v1(["nodes"]), &columns).await
}
