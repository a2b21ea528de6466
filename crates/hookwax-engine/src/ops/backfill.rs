//! Sends an endpoint the stored events that it never got.

use std::collections::BTreeSet;

use hookwax_core::access::Permission;
use hookwax_core::alert::TEST_TYPE;
use hookwax_core::event::FilterInput;
use hookwax_core::{DeliveryId, EndpointId, EventSeq, Time, require};
use hookwax_store::{DeliveryQuery, EventQuery, EventRow, NewDelivery};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Caller;
use crate::config::Entry;
use crate::intake::routing::delivery_for;
use crate::lanes::Message;
use crate::{Engine, Result};

const BATCH: u32 = 500;
const BATCH_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BackfillInput {
    /// Events accepted at this time or later.
    pub since: Time,
    /// Events accepted before this time. Now, by default.
    pub until: Option<Time>,
    /// Only count.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Backfilled {
    /// Events that the endpoint asks for and has no delivery of.
    pub matched: u64,
    /// 0 in a dry run.
    pub added: u64,
    pub dry_run: bool,
}

impl Engine {
    /// They keep their ids. Running it twice sends nothing twice.
    pub async fn backfill(
        &self,
        caller: &Caller,
        id: EndpointId,
        input: BackfillInput,
    ) -> Result<Backfilled> {
        self.authorize(caller, Permission::Manage).await?;
        let entry = caller.endpoint(&self.config.read(), id)?.clone();
        let until = input.until.unwrap_or(Time(self.now().0 + 1));
        require(input.since < until, "since", "must be before until, which is now by default")?;
        if !input.dry_run {
            let range = format!("{} to {until}", input.since);
            self.store.audit(caller.did(self.now(), "endpoint.backfill", id, range)).await?;
        }
        let mut query = EventQuery {
            partner: Some(entry.partner.clone()),
            since: Some(input.since),
            until: Some(until.min(Time(self.now().0 + 1))),
            oldest_first: true,
            body_bytes: entry.filter().map(|_| BATCH_BYTES),
            limit: BATCH,
            ..EventQuery::default()
        };
        let mut result = Backfilled { dry_run: input.dry_run, ..Backfilled::default() };
        loop {
            let events = self.store.events(query.clone()).await?;
            let Some(last) = events.last() else { return Ok(result) };
            query.after = Some(last.seq);
            self.still_good(caller).await?;
            let missing = self.missing(&entry, &events).await?;
            result.matched += missing.len() as u64;
            if !input.dry_run && !missing.is_empty() {
                let added = self.store.add_deliveries(missing, self.now()).await;
                self.tell_lane(id, Message::Due(self.now()));
                result.added += added?;
            }
        }
    }

    /// `events` are all of the partner's in one stretch of the log, so the endpoint cannot have
    /// more deliveries there than that.
    async fn missing(
        &self,
        entry: &Entry,
        events: &[EventRow],
    ) -> Result<Vec<(EventSeq, NewDelivery)>> {
        let query = DeliveryQuery {
            endpoints: Some(vec![entry.id]),
            after: Some(DeliveryId { event: EventSeq(events[0].seq.0 - 1), endpoint: entry.id }),
            oldest_first: true,
            limit: events.len() as u32,
            ..DeliveryQuery::default()
        };
        let has: BTreeSet<_> =
            self.store.deliveries(query).await?.iter().map(|row| row.id.event).collect();
        let wanted = |event: &&EventRow| {
            !has.contains(&event.seq)
                && !event.erased
                && event.event_type != TEST_TYPE
                && entry.wants(&event.event_type)
        };
        let delivery = |event: &EventRow| {
            let key = event.ordering_key.as_deref();
            let input =
                FilterInput::new(event.body.as_deref().unwrap_or_default(), &event.partner, key);
            Some((event.seq, delivery_for(entry, &input, key)?))
        };
        Ok(events.iter().filter(wanted).filter_map(delivery).collect())
    }
}
