//! Replaying and discarding deliveries, one or many.

use std::collections::BTreeSet;

use hookwax_core::access::Permission;
use hookwax_core::event::{check_data, with_data};
use hookwax_core::json::present;
use hookwax_core::{Cause, DeliveryId, EndpointId, Invalid, Status, Time, require};
use hookwax_store::{AuditEntry, Change, DeliveryQuery, DeliveryRow, Revision, Target};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Caller, Delivery, DeliveryFilter};
use crate::lanes::Message;
use crate::{Engine, Error, Result};

/// Few enough that no commit waits long behind one batch.
const BATCH: u32 = 500;

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayInput {
    /// Corrected data, for this delivery alone. The original stays on record.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Value, required = false)]
    pub data: Option<Box<RawValue>>,
}

/// A filter's field that is `null` is refused: an unset variable must not widen the selection.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkInput {
    /// `dead` by default.
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub status: Option<Status>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub endpoint: Option<EndpointId>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub event_id: Option<String>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub event_type: Option<String>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub partner: Option<String>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub cause: Option<Cause>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub since: Option<Time>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    pub until: Option<Time>,
    /// Needed when there is no filter.
    #[serde(default)]
    pub all: bool,
    /// Only count.
    #[serde(default)]
    pub dry_run: bool,
    /// Stop after this many, to show progress.
    pub limit: Option<u32>,
    /// The `next` of the call before.
    pub after: Option<DeliveryId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct BulkResult {
    pub matched: u64,
    /// Fewer than `matched` where an endpoint is deleted, a payload erased, or a status has
    /// changed meanwhile. 0 in a dry run.
    pub changed: u64,
    pub dry_run: bool,
    /// Set if `limit` stopped it. Give it as `after` to go on.
    pub next: Option<DeliveryId>,
}

impl Engine {
    pub async fn replay(
        &self,
        caller: &Caller,
        id: DeliveryId,
        input: ReplayInput,
    ) -> Result<Delivery> {
        let permission =
            if input.data.is_some() { Permission::ManageServer } else { Permission::Manage };
        self.authorize(caller, permission).await?;
        let action = if input.data.is_some() { "delivery.correct" } else { "delivery.replay" };
        self.revise_one(caller, id, action, |row, original| {
            let refuse =
                |cause: &str| Err(Error::Conflict(format!("{id} cannot be replayed: {cause}")));
            let Some(original) = original else { return refuse("its payload was erased") };
            if !self.config.endpoint(id.endpoint).is_some_and(|entry| entry.live()) {
                return refuse("its endpoint was deleted");
            }
            let Some(data) = &input.data else { return Ok(Some(Change::Replay { body: None })) };
            if row.ever_delivered {
                return refuse(
                    "it was delivered, so the receiver would take other data for a duplicate; \
                     publish the correction with a new event_id",
                );
            }
            check_data(data, self.settings.max_event_size)?;
            self.check_schema(&row.event_type, data)?;
            let body = with_data(original, data).map_err(|error| Invalid::field("data", error))?;
            Ok(Some(Change::Replay { body: Some(body) }))
        })
        .await
    }

    pub async fn discard(&self, caller: &Caller, id: DeliveryId) -> Result<Delivery> {
        self.authorize(caller, Permission::Manage).await?;
        self.revise_one(caller, id, "delivery.discard", |row, _| match row.status {
            Status::Pending | Status::Dead => Ok(Some(Change::Discard { reason: None })),
            Status::Discarded => Ok(None),
            Status::Delivered => {
                Err(Error::Conflict(format!("{id} was delivered, so it cannot be discarded")))
            }
        })
        .await
    }

    /// `plan` sees the delivery and its event's body, and runs again if a lane got there first.
    async fn revise_one(
        &self,
        caller: &Caller,
        id: DeliveryId,
        action: &str,
        plan: impl Fn(&DeliveryRow, Option<&[u8]>) -> Result<Option<Change>>,
    ) -> Result<Delivery> {
        loop {
            let found = self.find_delivery(caller, id).await?;
            let Some(change) = plan(&found.row, found.body.as_deref())? else {
                return Ok(found.row.into());
            };
            let audit =
                caller.did(self.now(), action, id, format_args!("event {}", found.row.event_id));
            if self.revise(&[found.row], change, Some(audit)).await? > 0 {
                return Ok(self.find_delivery(caller, id).await?.row.into());
            }
        }
    }

    pub async fn replay_many(&self, caller: &Caller, input: BulkInput) -> Result<BulkResult> {
        self.revise_many(caller, input, "deliveries.replay", Change::Replay { body: None }).await
    }

    pub async fn discard_many(&self, caller: &Caller, input: BulkInput) -> Result<BulkResult> {
        self.revise_many(caller, input, "deliveries.discard", Change::Discard { reason: None })
            .await
    }

    async fn revise_many(
        &self,
        caller: &Caller,
        input: BulkInput,
        action: &str,
        change: Change,
    ) -> Result<BulkResult> {
        self.authorize(caller, Permission::Manage).await?;
        let BulkInput {
            status, endpoint, event_id, event_type, partner, cause, since, until, ..
        } = input;
        let mut filter =
            DeliveryFilter { status, endpoint, event_id, event_type, partner, cause, since, until };
        let chosen = input.all || filter != DeliveryFilter::default();
        require(
            chosen,
            "all",
            "the filter is empty; to take every dead letter, say \"all\": true",
        )?;
        require(input.limit != Some(0), "limit", "must be at least 1")?;
        let open =
            matches!(*filter.status.get_or_insert(Status::Dead), Status::Pending | Status::Dead);
        require(
            open || matches!(change, Change::Replay { .. }),
            "status",
            "must be dead or pending",
        )?;
        let mut described = serde_json::to_value(&filter).expect("a filter always serialises");
        described
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let query = DeliveryQuery { after: input.after, ..self.query_for(caller, filter)? };
        if input.dry_run {
            return self.walk(query, input.limit, None).await;
        }
        let result = self.walk(query, input.limit, Some(change)).await;
        // Also after a failure, which may have come part of the way.
        let detail = result
            .as_ref()
            .map_or("interrupted".into(), |result| format!("{} changed", result.changed));
        self.store.audit(caller.did(self.now(), action, described, detail)).await?;
        result
    }

    pub(crate) async fn discard_for_deleted(&self, endpoint: EndpointId) -> Result<u64> {
        let (status, endpoints) = (Some(Status::Pending), Some(vec![endpoint]));
        let change = Change::Discard { reason: Some("the endpoint was deleted".into()) };
        let query = DeliveryQuery { status, endpoints, ..DeliveryQuery::default() };
        Ok(self.walk(query, None, Some(change)).await?.changed)
    }

    /// Applies `change` to all that match, oldest first, or only counts them.
    async fn walk(
        &self,
        mut query: DeliveryQuery,
        limit: Option<u32>,
        change: Option<Change>,
    ) -> Result<BulkResult> {
        let mut result = BulkResult { dry_run: change.is_none(), ..BulkResult::default() };
        // It ends at what is newest now, however fast more arrives.
        let newest =
            self.store.deliveries(DeliveryQuery { after: None, limit: 1, ..query.clone() }).await?;
        let Some(last) = newest.first().map(|row| row.id) else { return Ok(result) };
        query.oldest_first = true;
        loop {
            query.limit = limit.map_or(BATCH, |limit| BATCH.min(limit - result.matched as u32));
            let mut rows = self.store.deliveries(query.clone()).await?;
            rows.retain(|row| row.id <= last);
            result.matched += rows.len() as u64;
            if let Some(change) = &change {
                result.changed += self.revise(&rows, change.clone(), None).await?;
            }
            query.after = rows.last().map(|row| row.id).filter(|&id| id < last);
            if query.after.is_none() || limit.is_some_and(|limit| result.matched >= limit.into()) {
                return Ok(BulkResult { next: query.after, ..result });
            }
        }
    }

    async fn revise(
        &self,
        rows: &[DeliveryRow],
        change: Change,
        audit: Option<AuditEntry>,
    ) -> Result<u64> {
        let replay = matches!(change, Change::Replay { .. });
        let target = |row: &DeliveryRow| {
            let entry = self.config.endpoint(row.id.endpoint).filter(|entry| entry.live());
            let line = entry.as_ref().and_then(|entry| entry.line(row.ordering_key.as_deref()));
            (entry.is_some() || !replay).then_some(Target {
                delivery: row.id,
                status: row.status,
                line,
            })
        };
        let targets: Vec<_> = rows.iter().filter_map(target).collect();
        let endpoints: BTreeSet<_> =
            targets.iter().map(|target| target.delivery.endpoint).collect();
        if targets.is_empty() {
            return Ok(0);
        }
        let changed = self.store.revise(Revision { now: self.now(), targets, change, audit }).await;
        // Also after a failure, which may have committed.
        let revived = replay && rows.iter().all(|row| row.status != Status::Pending);
        for id in endpoints {
            self.tell_lane(id, if revived { Message::Revived } else { Message::Revised });
        }
        self.kept_census.forget();
        Ok(changed?.len() as u64)
    }
}
