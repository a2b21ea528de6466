//! A lane's writes besides outcomes: what it has learnt of its endpoint, so that other nodes and
//! the next start know it, and the end of a deleted endpoint's deliveries.

use std::time::Duration;

use futures_util::future::BoxFuture;
use hookwax_core::alert::AlertKind;
use hookwax_core::endpoint::{Endpoint, State};
use hookwax_core::{EndpointId, Time};
use hookwax_store::Outcome;
use tokio::sync::OwnedSemaphorePermit;

use super::lane::Lane;
use crate::{Engine, Result};

const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Upkeep {
    pub running: Option<BoxFuture<'static, Option<Notes>>>,
    /// Why the endpoint must be disabled.
    pub disable: Option<&'static str>,
    /// The sealed credentials whose new secret the receiver has accepted.
    pub confirmed: Option<String>,
    /// The last failure was of one of the server's own events.
    pub quiet: bool,
    /// Written once the endpoint is disabled, so that whoever sees the dead letter sees that too.
    pub deferred: Vec<(Outcome, OwnedSemaphorePermit)>,
    /// The endpoint went with its partner's data.
    pub erased: bool,
    discarded: bool,
}

impl Upkeep {
    pub fn stops_sending(&self) -> bool {
        self.disable.is_some() || self.erased
    }
}

#[derive(Clone, Default)]
pub(super) struct Notes {
    failing_since: Option<Time>,
    disable: Option<&'static str>,
    confirmed: Option<String>,
    quiet: bool,
    discard: bool,
}

impl Lane {
    pub(super) fn start_upkeep(&mut self) {
        let (entry, upkeep) = (&self.flow.entry, &mut self.upkeep);
        if upkeep.running.is_some() {
            return;
        }
        let failing_since = self.flow.breaker.open_since();
        let needed = match entry.live() {
            true => {
                failing_since != entry.failing_since
                    || upkeep.disable.is_some()
                    || upkeep.confirmed.is_some()
            }
            false => !upkeep.discarded,
        };
        if !needed || upkeep.erased || self.engine.leases.epoch(entry.id.shard()).is_none() {
            for (outcome, ticket) in upkeep.deferred.drain(..) {
                self.engine.writer.record(outcome, ticket);
            }
            return;
        }
        let (disable, confirmed, quiet) = (upkeep.disable, upkeep.confirmed.clone(), upkeep.quiet);
        let notes = Notes { failing_since, disable, confirmed, quiet, discard: !entry.live() };
        let (engine, id) = (self.engine.clone(), entry.id);
        upkeep.running = Some(Box::pin(async move {
            let written = match notes.discard {
                true => engine.discard_for_deleted(id).await.map(drop),
                false => engine.note(id, &notes).await,
            };
            if written.is_err() {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
            written.ok().map(|()| notes)
        }));
    }

    pub(super) fn finish_upkeep(&mut self, written: Option<Notes>) {
        let upkeep = &mut self.upkeep;
        upkeep.running = None;
        if let Some(notes) = written {
            upkeep.discarded = notes.discard;
            upkeep.disable.take_if(|_| notes.disable.is_some());
            upkeep.confirmed.take_if(|sealed| notes.confirmed.as_ref() == Some(sealed));
        }
        self.reload();
    }
}

impl Engine {
    async fn note(&self, id: EndpointId, notes: &Notes) -> Result<()> {
        let happened = self.change_config(|registry, change| {
            let Some(old) = registry.endpoints.get(&id).filter(|entry| entry.live()) else {
                return Ok(Vec::new());
            };
            let mut new = Endpoint { failing_since: notes.failing_since, ..Endpoint::clone(old) };
            new.awaiting_secret &= notes.confirmed.as_ref() != Some(&old.sealed);
            let mut happened = Vec::new();
            match (old.failing_since, new.failing_since) {
                (None, Some(_)) => happened.push(AlertKind::EndpointFailing),
                (Some(_), None) => happened.push(AlertKind::EndpointRecovered),
                _ => {}
            }
            if let Some(reason) = notes.disable.filter(|_| old.state != State::Disabled) {
                (new.state, new.disabled_reason) = (State::Disabled, Some(reason.to_owned()));
                happened.push(AlertKind::EndpointDisabled);
            }
            if new != ***old {
                change.endpoint(id, Some(&new));
            }
            happened.iter().filter(|_| !notes.quiet).for_each(|&kind| change.alert(kind, id));
            Ok(happened)
        });
        for kind in happened.await? {
            tracing::warn!(endpoint = %id, reason = notes.disable, "{kind}");
        }
        Ok(())
    }
}
