//! Erasing data on request, ahead of retention.

use hookwax_core::access::Permission;
use hookwax_core::check_name;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Caller;
use crate::lanes::Message;
use crate::{Engine, Result};

const BATCH: u32 = 500;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PayloadErased {
    /// Pending deliveries and dead letters, which can no longer be sent.
    pub discarded: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct PartnerErased {
    pub events: u64,
    pub endpoints: u64,
    /// With portal links and sessions.
    pub keys: u64,
}

impl Engine {
    /// The event's id is still remembered, so that a publisher's retry does not bring it back.
    pub async fn erase_payload(
        &self,
        caller: &Caller,
        event_id: &str,
        partner: Option<&str>,
    ) -> Result<PayloadErased> {
        self.authorize(caller, Permission::ManageServer).await?;
        let event = self.find_event(caller, event_id, partner).await?;
        self.store.audit(caller.did(self.now(), "event.erase", event_id, &event.partner)).await?;
        let discarded = self.store.erase_payload(event.seq, self.now()).await?;
        discarded.iter().for_each(|delivery| self.tell_lane(delivery.endpoint, Message::Revised));
        Ok(PayloadErased { discarded: discarded.len() as u64 })
    }

    /// Its endpoints, keys, events, deliveries and attempts. If it is interrupted, run it again.
    pub async fn erase_partner(&self, caller: &Caller, partner: &str) -> Result<PartnerErased> {
        self.authorize(caller, Permission::ManageServer).await?;
        check_name("partner", partner)?;
        self.store.audit(caller.did(self.now(), "partner.erase", partner, "")).await?;
        let erased = self.change_config(|registry, change| {
            let mut erased = PartnerErased::default();
            for entry in registry.of_partner(partner) {
                change.endpoint(entry.id, None);
                erased.endpoints += u64::from(entry.live());
            }
            for key in registry.keys.values().filter(|key| key.partner.as_deref() == Some(partner))
            {
                change.key(&key.id, None);
                erased.keys += 1;
            }
            Ok(erased)
        });
        let mut erased = erased.await?;
        loop {
            match self.store.erase_partner(partner, BATCH).await? {
                0 => return Ok(erased),
                events => erased.events += events,
            }
        }
    }
}
