//! Keys, and what each may do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Everything or, bound to a partner, that partner's endpoints and deliveries.
    #[default]
    Admin,
    /// Only publishing.
    Publish,
    /// Only reading.
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyKind {
    /// The one in a server's settings, which is not stored.
    Configured,
    Api,
    /// Opens a partner's portal.
    PortalLink,
    /// Opens the dashboard, once.
    SignInLink,
    /// A browser's, made from one of the others and good no longer than that.
    Session,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub id: String,
    pub kind: KeyKind,
    pub name: String,
    /// SHA-256 of the token, as hex. The token itself is never stored.
    pub hash: String,
    pub scope: Scope,
    pub partner: Option<String>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    /// The key that a session was made from.
    pub parent: Option<String>,
}

/// What an operation asks of its caller. Each also keeps a partner's key to that partner's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Publish,
    /// Endpoints, events and deliveries.
    Read,
    /// Changing endpoints; replaying and discarding.
    Manage,
    /// What spans partners: nodes, the outbox, the audit log, the list of keys.
    ReadServer,
    /// Keys, the catalogue, corrections of payloads, erasure.
    ManageServer,
    Metrics,
}

impl Key {
    pub fn may(&self, permission: Permission) -> bool {
        let whole_server = self.partner.is_none();
        match permission {
            // A partner manages where its events go, but does not get to make them up.
            Permission::Publish => {
                self.scope == Scope::Publish || self.scope == Scope::Admin && whole_server
            }
            Permission::Read => self.scope != Scope::Publish,
            Permission::Manage => self.scope == Scope::Admin,
            Permission::ReadServer => self.scope != Scope::Publish && whole_server,
            Permission::ManageServer => self.scope == Scope::Admin && whole_server,
            Permission::Metrics => whole_server,
        }
    }

    /// Whether it may touch what belongs to `partner`, which is empty for none.
    pub fn reaches(&self, partner: &str) -> bool {
        self.partner.as_deref().is_none_or(|own| own == partner)
    }

    pub fn expired(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }
}
