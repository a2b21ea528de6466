//! `hookwax node`

use crate::client::{self, v1};
use crate::output::{self, Item};

pub type Args = client::Group<Action>;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the nodes that are alive
    List,
}

pub async fn run(Args { action: Action::List, api }: Args) -> anyhow::Result<()> {
    let mut nodes: Item = api.connect()?.get(&v1(["nodes"])).await?;
    if api.json {
        return output::json(&nodes);
    }
    let columns = ["id", "name", "version", "shards", "started_at", "seen_at"];
    output::columns(&columns, &nodes.take::<Vec<Item>>("items")?)
}
