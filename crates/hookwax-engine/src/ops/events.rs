//! The log of events.

use hookwax_core::access::Permission;
use hookwax_core::event::Envelope;
use hookwax_core::{Invalid, Time, check_token, excerpt};
use hookwax_store::{DeliveryQuery, EventQuery, EventRow};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::page::some_partner;
use super::{Caller, Delivery, Page, Paging};
use crate::{Engine, Error, Result};

/// The rest of a wider fan-out is in the list of deliveries.
const MAX_DELIVERIES_SHOWN: u32 = 1000;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub partner: Option<String>,
    /// Only events that matched no endpoint.
    pub unrouted: Option<bool>,
    /// Accepted at this time or later.
    pub since: Option<Time>,
    /// Accepted before this time.
    pub until: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct EventSummary {
    pub event_id: String,
    pub event_type: String,
    pub partner: Option<String>,
    pub ordering_key: Option<String>,
    pub accepted_at: Time,
    pub delivery_count: u32,
    /// Its payload was erased on request.
    pub erased: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct EventDetail {
    #[serde(flatten)]
    pub summary: EventSummary,
    pub occurred_at: Option<String>,
    /// The publisher's own bytes.
    #[schema(value_type = Value)]
    pub data: Option<Box<RawValue>>,
    /// At most 1,000.
    pub deliveries: Vec<Delivery>,
}

impl From<EventRow> for EventSummary {
    fn from(row: EventRow) -> Self {
        let EventRow {
            event_id,
            event_type,
            ordering_key,
            accepted_at,
            delivery_count,
            erased,
            ..
        } = row;
        let partner = some_partner(&row.partner);
        EventSummary {
            event_id,
            event_type,
            partner,
            ordering_key,
            accepted_at,
            delivery_count,
            erased,
        }
    }
}

/// An empty value in a filter is an unset variable, and must not select everything.
pub(super) fn check_filter_text(
    event_id: &Option<String>,
    event_type: &Option<String>,
) -> Result<(), Invalid> {
    event_id.iter().try_for_each(|id| check_token("event_id", id))?;
    event_type.iter().try_for_each(|name| check_token("event_type", name))
}

impl Engine {
    /// Newest first.
    pub async fn events(
        &self,
        caller: &Caller,
        filter: EventFilter,
        paging: &Paging,
    ) -> Result<Page<EventSummary>> {
        self.authorize(caller, Permission::Read).await?;
        check_filter_text(&filter.event_id, &filter.event_type)?;
        let query = EventQuery {
            partner: caller.partner_for(filter.partner.as_deref())?.map(str::to_owned),
            event_id: filter.event_id,
            event_type: filter.event_type,
            unrouted: filter.unrouted == Some(true),
            since: filter.since,
            until: filter.until,
            after: paging.cursor()?,
            limit: paging.fetch()?,
            ..EventQuery::default()
        };
        Ok(paging.page(self.store.events(query).await?, |row| row.seq, EventSummary::from)?)
    }

    pub async fn event(
        &self,
        caller: &Caller,
        event_id: &str,
        partner: Option<&str>,
    ) -> Result<EventDetail> {
        self.authorize(caller, Permission::Read).await?;
        let row = self.find_event(caller, event_id, partner).await?;
        let query = DeliveryQuery {
            event: Some(row.seq),
            oldest_first: true,
            limit: MAX_DELIVERIES_SHOWN,
            ..DeliveryQuery::default()
        };
        let deliveries =
            self.store.deliveries(query).await?.into_iter().map(Delivery::from).collect();
        let envelope = row.body.as_deref().and_then(|body| Envelope::read(body).ok());
        let (occurred_at, data) =
            envelope.map(|it| (it.occurred_at.into_owned(), it.data.to_owned())).unzip();
        Ok(EventDetail { summary: row.into(), occurred_at, data, deliveries })
    }

    pub(super) async fn find_event(
        &self,
        caller: &Caller,
        event_id: &str,
        partner: Option<&str>,
    ) -> Result<EventRow> {
        let partner = caller.partner_for(partner)?;
        let row = match check_token("event_id", event_id) {
            Ok(()) => self.store.event(partner.unwrap_or_default(), event_id).await?,
            Err(_) => None,
        };
        row.ok_or_else(|| {
            let hint = if partner.is_none() {
                "; for a partner's event, give the partner too"
            } else {
                ""
            };
            let id = excerpt(event_id, 255);
            Error::NotFound(format!("there is no event {id}, or retention has removed it{hint}"))
        })
    }
}
