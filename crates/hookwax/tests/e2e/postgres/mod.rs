//! What only PostgreSQL has: many nodes, the outbox, TLS and poolers, and moving up to it.

mod connections;
mod failover;
mod instance;
mod load;
mod migrate;
mod nodes;
mod outbox;

use crate::support::*;

/// A node on this database instead of a fresh one of the shared server's.
async fn prepare_on(url: &str) -> Server {
    let mut server = Server::prepare(Backend::Postgres, &["--allow-network", "127.0.0.0/8"]).await;
    server.env.push(("HOOKWAX_DATABASE_URL".into(), url.into()));
    server
}

async fn start_on(url: &str) -> Server {
    let mut server = prepare_on(url).await;
    server.restart().await;
    server
}

/// Waits until exactly this many nodes are alive, and share all shards about evenly.
async fn balanced(api: &Api, count: u64) {
    eventually(&format!("{count} nodes to share the shards"), async || {
        let answer =
            api.try_send("GET", "/v1/nodes", &[], "").await.map_err(|e| json!(e.to_string()))?;
        let page: Value = serde_json::from_str(&answer.text).unwrap();
        let nodes = page["items"].as_array().into_iter().flatten();
        let shards: Vec<_> = nodes.map(|node| node["shards"].as_u64().unwrap()).collect();
        let even = shards.iter().all(|held| held.abs_diff(256 / count) <= count);
        let whole = shards.len() as u64 == count && shards.iter().sum::<u64>() == 256;
        if even && whole { Ok(()) } else { Err(page) }
    })
    .await;
}

async fn three_nodes(first: Server) -> [Server; 3] {
    let (second, third) = tokio::join!(first.peer(), first.peer());
    balanced(&first, 3).await;
    [first, second, third]
}
