//! Outbox rows that intake refused.

use hookwax_core::Time;
use hookwax_core::access::Permission;
use hookwax_store::{Cluster, OutboxRow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::deliveries::text;
use super::{Caller, Page, Paging};
use crate::{Engine, Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RefusedRow {
    pub id: i64,
    pub created_at: Time,
    pub event_id: String,
    pub event_type: String,
    pub partner: Option<String>,
    pub ordering_key: Option<String>,
    /// The JSON that the application gave, as text.
    pub data: String,
    pub reason: String,
}

impl From<OutboxRow> for RefusedRow {
    fn from(row: OutboxRow) -> Self {
        let OutboxRow { id, created_at, event_id, event_type, partner, ordering_key, .. } = row;
        let (data, reason) = (text(row.data), row.refusal.unwrap_or_default());
        RefusedRow { id, created_at, event_id, event_type, partner, ordering_key, data, reason }
    }
}

impl Engine {
    /// Newest first. Always empty on SQLite, which has no outbox.
    pub async fn refused_rows(&self, caller: &Caller, paging: &Paging) -> Result<Page<RefusedRow>> {
        self.authorize(caller, Permission::ReadServer).await?;
        let (before, limit) = (paging.cursor()?, paging.fetch()?);
        let rows = match self.store.cluster() {
            Some(cluster) => cluster.refused_outbox(before, limit).await?,
            None => Vec::new(),
        };
        Ok(paging.page(rows, |row| row.id, RefusedRow::from)?)
    }

    /// Has the row go through intake again, as after a change to its type's schema.
    pub async fn retry_refused_row(&self, caller: &Caller, id: i64) -> Result<()> {
        self.outbox_with(caller, id, "outbox.retry").await?.retry_outbox(id).await?;
        Ok(())
    }

    pub async fn discard_refused_row(&self, caller: &Caller, id: i64) -> Result<()> {
        Ok(self.outbox_with(caller, id, "outbox.discard").await?.settle_outbox(&[id], &[]).await?)
    }

    /// The outbox, if it has this row and has refused it.
    async fn outbox_with(&self, caller: &Caller, id: i64, action: &str) -> Result<&dyn Cluster> {
        self.authorize(caller, Permission::ManageServer).await?;
        let not_found = || Error::NotFound(format!("the outbox has no refused row {id}"));
        let cluster = self.store.cluster().ok_or_else(not_found)?;
        let rows = cluster.refused_outbox(Some(id.saturating_add(1)), 1).await?;
        rows.first().filter(|row| row.id == id).ok_or_else(not_found)?;
        self.store.audit(caller.did(self.now(), action, id, "")).await?;
        Ok(cluster)
    }
}
