//! Moves the rows that applications committed to the outbox through the normal intake.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hookwax_core::event::{Event, EventInput};
use hookwax_core::{Invalid, json};
use hookwax_store::OutboxRow;

use crate::intake::{routing, writer::Origin};
use crate::{Engine, Error, Result};

const BATCH: u32 = 1000;
const BATCH_BYTES: usize = 4 << 20;
/// `NOTIFY` would make applications' commits queue behind one lock, so the table is polled.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A row is deleted after its event is stored. If the node dies between, it is a duplicate.
pub(super) async fn drain(engine: &Engine) -> Result<Duration> {
    let Some(cluster) = engine.store.cluster().filter(|_| engine.leads()) else {
        return Ok(POLL_INTERVAL);
    };
    let rows = cluster.outbox(BATCH, BATCH_BYTES).await?;
    if rows.is_empty() {
        return Ok(POLL_INTERVAL);
    }
    engine.refresh_config().await?;
    // Each goes alone, so that it fails alone, but all are submitted in order before any is awaited.
    let failed = Arc::default();
    let submitted: Vec<_> = (rows.iter())
        .map(|row| {
            let event = routing::unrouted(check(engine, row)?, None);
            Ok(engine.accept(vec![event], Origin::Outbox(Arc::clone(&failed))))
        })
        .collect();
    let results =
        join_all(submitted.into_iter().map(async |accepted: Result<_>| accepted?.await)).await;
    let (mut done, mut refused) = (Vec::new(), Vec::new());
    for (row, result) in rows.iter().zip(results) {
        match result.map_err(Error::of_one) {
            Ok(_) => done.push(row.id),
            Err(error @ Error::Unavailable(_)) => return Err(error),
            Err(error) => refused.push((row.id, error.to_string())),
        }
    }
    cluster.settle_outbox(&done, &refused).await?;
    for (row, reason) in &refused {
        tracing::warn!(row, reason, "an outbox row was refused");
        engine.alerts_raised.notify_one();
    }
    Ok(Duration::ZERO)
}

fn check(engine: &Engine, row: &OutboxRow) -> Result<Event> {
    let data = serde_json::from_str(json::text(&row.data)?)
        .map_err(|error| Invalid::field("data", error))?;
    let input = EventInput {
        event_id: Some(row.event_id.clone()),
        event_type: row.event_type.as_str().into(),
        occurred_at: Some(row.occurred_at.clone()),
        data,
        partner: row.partner.clone().map(Some),
        ordering_key: row.ordering_key.clone(),
    };
    engine.check_event(input, engine.now())
}
