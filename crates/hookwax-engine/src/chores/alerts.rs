//! Turns the alerts that were counted with other writes into ordinary events.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use hookwax_core::EndpointId;
use hookwax_core::alert::{AlertKind, RESERVED_PREFIX, SUMMARY_INTERVAL};
use hookwax_core::event::Envelope;
use hookwax_store::{AlertNote, AlertRow, NewEvent};

use crate::intake::{routing, writer::Origin};
use crate::{Engine, Error, Result};

const BATCH: u32 = 500;
/// For summaries, and for alerts counted by a node that then died.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// A storm of failures would otherwise cause a query for each commit.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

#[derive(serde::Serialize)]
struct AlertData<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    endpoint_id: Option<EndpointId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partner: Option<&'a str>,
    count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    example_id: Option<&'a str>,
}

pub(super) async fn send_due(engine: &Engine) -> Result<Duration> {
    let due = engine.store.alerts_due(engine.now() - SUMMARY_INTERVAL, BATCH).await?;
    let more = due.len() == BATCH as usize;
    if !due.is_empty() && engine.store.cluster().is_some() {
        engine.refresh_config().await?;
    }
    let sending = due.into_iter().map(|row| {
        let accepted =
            engine.accept(event_for(engine, &row).into_iter().collect(), Origin::Alert(row));
        async {
            match accepted.await {
                // Another node has just sent it.
                Ok(_) | Err(Error::Batch(_)) => Ok(()),
                Err(error) => Err(error),
            }
        }
    });
    try_join_all(sending).await?;
    if !more {
        tokio::time::timeout(POLL_INTERVAL, engine.alerts_raised.notified()).await.ok();
    }
    Ok(SHORTEST_INTERVAL)
}

/// `None` if nobody asks for it: such alerts would only clutter the log of events.
fn event_for(engine: &Engine, row: &AlertRow) -> Option<NewEvent> {
    let AlertNote { kind, endpoint, example } = &row.note;
    let registry = engine.config.read();
    registry.subscribers("", kind.as_str()).next()?;
    let partner =
        endpoint.and_then(|id| registry.endpoints.get(&id)).map(|entry| entry.partner.as_str());
    let partner = partner.filter(|name| !name.is_empty());
    let data = AlertData {
        endpoint_id: *endpoint,
        partner,
        count: row.count,
        example_id: example.as_deref(),
    };
    let about = endpoint.map_or_else(|| "server".into(), |id| id.to_string());
    let envelope = Envelope {
        // The same on every node, so that two that send at once store one event.
        event_id: format!("{kind}:{about}:{}", row.serial).into(),
        event_type: kind.as_str().into(),
        occurred_at: engine.now().to_string().into(),
        data: &serde_json::value::to_raw_value(&data).expect("ids and counts always serialise"),
    };
    Some(routing::unrouted(envelope.into_event(""), None))
}

/// For each endpoint whose oldest pending delivery is too old, how many looks in a row saw that.
pub(super) type Backlogs = BTreeMap<EndpointId, u32>;

/// Alerts once for each spell, on the second look: a replayed delivery is old, but only briefly.
pub(super) async fn watch_backlogs(engine: &Engine, seen: &mut Backlogs) -> Result<Duration> {
    let limit = engine.settings.backlog_alert_after;
    let too_old =
        |oldest: Option<_>| oldest.is_some_and(|oldest| engine.now().since(oldest) >= limit);
    let mut now_seen = Backlogs::new();
    if too_old(engine.store.oldest_pending(None).await?) {
        for tally in engine.store.tallies(None).await?.into_iter().filter(|it| it.dead_of.is_none())
        {
            let id = tally.endpoint;
            let only_alerts = engine.config.endpoint(id).is_none_or(|entry| {
                entry.settings.event_types.iter().all(|it| it.as_str().starts_with(RESERVED_PREFIX))
            });
            let watched = !only_alerts && engine.leases.epoch(id.shard()).is_some();
            if watched && too_old(engine.store.oldest_pending(Some(id)).await?) {
                let looks = seen.get(&id).map_or(1, |looks| looks.saturating_add(1));
                if looks == 2 {
                    let note = AlertNote {
                        kind: AlertKind::EndpointBacklog,
                        endpoint: Some(id),
                        example: None,
                    };
                    engine.store.raise(note).await?;
                    engine.alerts_raised.notify_one();
                }
                now_seen.insert(id, looks);
            }
        }
    }
    *seen = now_seen;
    Ok((limit / 10).clamp(Duration::from_millis(500), Duration::from_secs(30)))
}
