//! `hookwax audit`

use crate::client::{self, Paging, v1};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    api: client::Args,
}

pub async fn run(Args { paging, api }: Args) -> anyhow::Result<()> {
    paging.print(&api, v1(["audit"]), &["at", "actor", "action", "target", "detail"]).await
}
