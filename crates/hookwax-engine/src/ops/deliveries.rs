//! Reading deliveries and their attempts.

use std::collections::BTreeMap;

use hookwax_core::access::Permission;
use hookwax_core::{Attempt, Cause, DeliveryId, EndpointId, Status, Time};
use hookwax_store::{self as store, DeliveryQuery, DeliveryRow};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::events::check_filter_text;
use super::page::some_partner;
use super::{Caller, Page, Paging};
use crate::{Engine, Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    pub status: Option<Status>,
    pub endpoint: Option<EndpointId>,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub partner: Option<String>,
    /// Of the last failure.
    pub cause: Option<Cause>,
    /// The event was accepted at this time or later.
    pub since: Option<Time>,
    /// The event was accepted before this time.
    pub until: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    pub id: DeliveryId,
    pub event_id: String,
    pub event_type: String,
    pub endpoint_id: EndpointId,
    pub partner: Option<String>,
    pub status: Status,
    /// In its whole life, replays included. The breaker's failed probes are not counted.
    pub attempt_count: u32,
    pub last_error: Option<String>,
    pub cause: Option<Cause>,
    pub ordering_key: Option<String>,
    /// When its event was accepted.
    pub created_at: Time,
    /// Null on a pending delivery that waits for an earlier one with its ordering key.
    pub next_attempt_at: Option<Time>,
    pub finished_at: Option<Time>,
    /// A dead letter that holds up later events with its ordering key.
    pub holds_key: bool,
    pub ever_delivered: bool,
    /// It was replayed with other data.
    pub corrected: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DeliveryDetail {
    #[serde(flatten)]
    pub summary: Delivery,
    /// Of the last attempt or, before the first, the endpoint's.
    pub url: Option<String>,
    /// Exactly what is sent, as text. Null once erased.
    pub body: Option<String>,
    /// What was published, if `body` is a correction.
    pub original_body: Option<String>,
    /// Oldest first.
    pub attempts: Vec<AttemptDetail>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AttemptDetail {
    pub started_at: Time,
    pub duration_ms: u32,
    pub url: String,
    /// With credentials masked.
    pub request_headers: BTreeMap<String, String>,
    pub status_code: Option<u16>,
    pub error: Option<String>,
    /// The first 4 KiB of the response's body.
    pub response: String,
    pub correlation_id: Option<String>,
    /// It failed while the breaker was open, and used up no attempt.
    pub probe: bool,
    /// The receiver answered with `Idempotent-Replayed`.
    pub already_had_it: bool,
}

impl From<DeliveryRow> for Delivery {
    fn from(row: DeliveryRow) -> Self {
        Delivery {
            id: row.id,
            event_id: row.event_id,
            event_type: row.event_type,
            endpoint_id: row.id.endpoint,
            partner: some_partner(&row.partner),
            status: row.status,
            attempt_count: row.attempt_count,
            last_error: row.last_error,
            cause: row.cause,
            ordering_key: row.ordering_key,
            created_at: row.accepted_at,
            next_attempt_at: row.due_at,
            finished_at: row.finished_at,
            holds_key: row.holds_line,
            ever_delivered: row.ever_delivered,
            corrected: row.corrected,
        }
    }
}

pub(super) fn text(bytes: bytes::Bytes) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

impl From<Attempt> for AttemptDetail {
    fn from(attempt: Attempt) -> Self {
        let headers = attempt.request_headers.lines().filter_map(|line| line.split_once(": "));
        AttemptDetail {
            started_at: attempt.started_at,
            duration_ms: attempt.duration_ms,
            url: attempt.url.to_string(),
            request_headers: headers
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
            status_code: attempt.status_code,
            error: attempt.error,
            response: text(attempt.response),
            correlation_id: attempt.correlation_id,
            probe: attempt.probe,
            already_had_it: attempt.already_had_it,
        }
    }
}

impl Engine {
    /// Newest first.
    pub async fn deliveries(
        &self,
        caller: &Caller,
        filter: DeliveryFilter,
        paging: &Paging,
    ) -> Result<Page<Delivery>> {
        self.authorize(caller, Permission::Read).await?;
        let query = DeliveryQuery {
            after: paging.cursor()?,
            limit: paging.fetch()?,
            ..self.query_for(caller, filter)?
        };
        Ok(paging.page(self.store.deliveries(query).await?, |row| row.id, Delivery::from)?)
    }

    pub async fn delivery(&self, caller: &Caller, id: DeliveryId) -> Result<DeliveryDetail> {
        self.authorize(caller, Permission::Read).await?;
        let store::DeliveryDetail { row, body, corrected_body, attempts } =
            self.find_delivery(caller, id).await?;
        let url = attempts.last().map(|last| last.url.to_string());
        let (body, original_body) = match corrected_body {
            Some(corrected) => (Some(corrected), body),
            None => (body, None),
        };
        Ok(DeliveryDetail {
            summary: row.into(),
            url: url.or_else(|| Some(self.config.endpoint(id.endpoint)?.settings.url.clone())),
            body: body.map(text),
            original_body: original_body.map(text),
            attempts: attempts.into_iter().map(AttemptDetail::from).collect(),
        })
    }

    pub(super) async fn find_delivery(
        &self,
        caller: &Caller,
        id: DeliveryId,
    ) -> Result<store::DeliveryDetail> {
        let found =
            self.store.delivery(id).await?.filter(|detail| caller.reaches(&detail.row.partner));
        found.ok_or_else(|| {
            Error::NotFound(format!("there is no delivery {id}, or retention has removed it"))
        })
    }

    /// The filter, kept within what the caller may see.
    pub(super) fn query_for(
        &self,
        caller: &Caller,
        filter: DeliveryFilter,
    ) -> Result<DeliveryQuery> {
        check_filter_text(&filter.event_id, &filter.event_type)?;
        let partner = caller.partner_for(filter.partner.as_deref())?;
        let endpoints = match partner {
            None => filter.endpoint.map(|id| vec![id]),
            Some(partner) => {
                let registry = self.config.read();
                let ids = registry.of_partner(partner).iter().map(|entry| entry.id);
                Some(ids.filter(|&id| filter.endpoint.is_none_or(|wanted| wanted == id)).collect())
            }
        };
        Ok(DeliveryQuery {
            partner: partner.map(str::to_owned),
            endpoints,
            status: filter.status,
            cause: filter.cause,
            event_id: filter.event_id,
            event_type: filter.event_type,
            since: filter.since,
            until: filter.until,
            ..DeliveryQuery::default()
        })
    }
}
