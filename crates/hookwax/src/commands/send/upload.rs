//! Sends a file's batches over several connections.

use std::fmt::Write;
use std::io::Read;

use anyhow::{Context, anyhow};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use super::batch::{self, Batch};
use super::publisher::Publisher;
use crate::client::Refusal;
use crate::output::printable;

const MAX_ERRORS_SHOWN: usize = 20;

#[derive(Deserialize)]
struct Answer {
    results: Vec<Accepted>,
}

#[derive(Deserialize)]
struct Accepted {
    duplicate: bool,
    deliveries: u64,
}

#[derive(Default, Serialize)]
pub struct Totals {
    /// With the duplicates.
    pub accepted: u64,
    pub duplicates: u64,
    pub deliveries: u64,
    pub unrouted: u64,
}

impl Totals {
    fn add(&mut self, event: &Accepted) {
        self.accepted += 1;
        if event.duplicate {
            self.duplicates += 1;
        } else {
            self.deliveries += event.deliveries;
            self.unrouted += u64::from(event.deliveries == 0);
        }
    }
}

/// After a failure no new request starts, and those under way finish, so `totals` stays true.
pub async fn upload(
    publisher: &Publisher,
    source: impl Read + Send + 'static,
    mut connections: usize,
    progress: &ProgressBar,
    totals: &mut Totals,
) -> anyhow::Result<()> {
    let (sender, mut batches) = tokio::sync::mpsc::channel(1);
    let reading = tokio::task::spawn_blocking(move || {
        batch::gather(source, |batch| sender.blocking_send(batch).ok().context("stopped"))
    });
    let (mut under_way, mut held, mut failure) = (FuturesUnordered::new(), None::<Batch>, None);
    loop {
        if under_way.len() < connections && failure.is_none() {
            under_way.extend(held.take().map(|batch| post(publisher, batch)));
        }
        tokio::select! {
            Some(batch) = batches.recv(), if held.is_none() && failure.is_none() => {
                // Order is promised only for what was accepted before the next was submitted.
                if batch.has_ordering_keys {
                    connections = 1;
                }
                held = Some(batch);
            }
            Some(result) = under_way.next() => match result {
                Ok((answer, source_bytes)) => {
                    answer.results.iter().for_each(|event| totals.add(event));
                    progress.inc(source_bytes);
                    progress.set_message(totals.accepted.to_string());
                }
                Err(error) => _ = failure.get_or_insert(error),
            },
            else => break,
        }
    }
    match failure {
        Some(error) => Err(error),
        None => reading.await?,
    }
}

async fn post(publisher: &Publisher, batch: Batch) -> anyhow::Result<(Answer, u64)> {
    let Batch { body, lines, source_bytes, .. } = batch;
    let answer = publisher.post(body.into()).await.map_err(|error| with_lines(error, &lines))?;
    Ok((answer, source_bytes))
}

fn with_lines(error: anyhow::Error, lines: &[u64]) -> anyhow::Error {
    let batch = format!("the batch from line {}", lines[0]);
    let bad = error.downcast_ref().map_or(&[][..], |refusal: &Refusal| &refusal.problem.errors);
    if bad.is_empty() {
        return error.context(batch);
    }
    let mut message = format!("{batch} was refused whole, for {} of its events:", bad.len());
    for event in bad.iter().take(MAX_ERRORS_SHOWN) {
        let line = lines.get(event.index).unwrap_or(&lines[0]);
        let _ = write!(message, "\n  line {line}: {}", printable(&event.detail));
    }
    anyhow!(message)
}
