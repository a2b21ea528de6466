//! Hints between nodes, over `LISTEN` and `NOTIFY`.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use hookwax_net::postgres::{Database, describe};
use tokio::sync::{broadcast, oneshot};
use tokio::task::JoinHandle;
use tokio_postgres::AsyncMessage;

use super::args::args;
use super::calls::Connections;
use crate::{Hint, Result};

/// A notification holds less than 8,000 bytes, and a hint takes up to 22.
const HINTS_A_NOTIFICATION: usize = 300;

const UNREAD_HINTS: usize = 4096;

const RECONNECT_AFTER: Duration = Duration::from_secs(1);

pub struct Hints {
    /// Starts each of this node's notifications, so that it can pass over its own.
    sender: String,
    heard: broadcast::Sender<Hint>,
    listener: JoinHandle<()>,
}

impl Hints {
    /// Returns once it listens, or has failed to for now.
    pub async fn start(database: Database) -> Hints {
        let sender = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        let heard = broadcast::Sender::new(UNREAD_HINTS);
        let (started, has_started) = oneshot::channel();
        let (own, tell) = (sender.clone(), heard.clone());
        let listener = tokio::spawn(async move {
            let mut started = Some(started);
            loop {
                if let Err(error) = listen(&database, &own, &tell, started.take()).await {
                    tracing::debug!(cause = describe(&error), "not hearing other nodes' hints");
                }
                tokio::time::sleep(RECONNECT_AFTER).await;
            }
        });
        let _dropped: std::result::Result<(), _> = has_started.await;
        Hints { sender, heard, listener }
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Hint> {
        self.heard.subscribe()
    }

    pub async fn send(&self, connections: &Connections, hints: &[Hint]) -> Result<()> {
        let words: Vec<_> = hints.iter().map(encode).collect();
        let payloads: Vec<_> = (words.chunks(HINTS_A_NOTIFICATION))
            .map(|words| format!("{} {}", self.sender, words.join(" ")))
            .collect();
        connections.call("hint", args().each(&payloads, String::as_str)).await.map(drop)
    }

    pub fn stop(&self) {
        self.listener.abort();
    }
}

impl Drop for Hints {
    fn drop(&mut self) {
        self.stop();
    }
}

async fn listen(
    database: &Database,
    own: &str,
    tell: &broadcast::Sender<Hint>,
    started: Option<oneshot::Sender<()>>,
) -> std::result::Result<(), tokio_postgres::Error> {
    let (client, mut connection) = database.connect().await?;
    let subscribe = async {
        let answer = client.batch_execute("LISTEN hookwax").await;
        drop(started);
        answer
    };
    let hear = async {
        let mut messages = stream::poll_fn(|context| connection.poll_message(context));
        while let Some(message) = messages.next().await {
            if let AsyncMessage::Notification(notification) = message?
                && let Some((sender, words)) = notification.payload().split_once(' ')
                && sender != own
            {
                words.split(' ').filter_map(decode).for_each(|hint| _ = tell.send(hint));
            }
        }
        Ok(())
    };
    tokio::select! {
        Err(error) = subscribe => Err(error),
        ended = hear => ended,
    }
}

fn encode(hint: &Hint) -> String {
    match hint {
        Hint::Work(endpoint) => format!("w{endpoint}"),
        Hint::Revised(endpoint) => format!("r{endpoint}"),
        Hint::Config => "c".into(),
        Hint::Leases => "l".into(),
    }
}

fn decode(word: &str) -> Option<Hint> {
    match word.split_at_checked(1)? {
        ("w", endpoint) => endpoint.parse().ok().map(Hint::Work),
        ("r", endpoint) => endpoint.parse().ok().map(Hint::Revised),
        ("c", "") => Some(Hint::Config),
        ("l", "") => Some(Hint::Leases),
        _ => None,
    }
}
