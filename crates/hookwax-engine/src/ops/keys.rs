//! API keys, portal links, sign-in links and browser sessions: all are keys, stored hashed.

use std::time::Duration;

use hookwax_core::access::{Key, KeyKind, Permission, Scope};
use hookwax_core::json::present;
use hookwax_core::{Time, check_name, check_partner, excerpt, require};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::caller::{hash, new_token};
use super::page::some_partner;
use super::{Caller, Page, Paging};
use crate::config::Change;
use crate::{Engine, Error, Result};

pub const SESSION_LIFE: Duration = Duration::from_secs(12 * 3600);
const SIGN_IN_LINK_LIFE: Duration = Duration::from_secs(3600);
const DEFAULT_PORTAL_LINK_SECONDS: u64 = 7 * 86_400;
const MAX_PORTAL_LINK_SECONDS: u64 = 366 * 86_400;
/// Past this, a key's oldest session ends, so that signing in cannot fill the memory.
const MAX_SESSIONS_OF_A_KEY: usize = 50;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyInput {
    pub name: String,
    /// `admin` by default.
    #[serde(default)]
    pub scope: Scope,
    /// Keeps the key to this partner's endpoints, events and deliveries.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = String, required = false)]
    pub partner: Option<Option<String>>,
}

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PortalLinkInput {
    pub partner: String,
    /// Seven days by default, and a year at most.
    pub expires_in_seconds: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Key)]
pub struct KeyView {
    pub id: String,
    /// The token. Only in the answer that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub name: String,
    pub scope: Scope,
    pub partner: Option<String>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
}

impl From<&Key> for KeyView {
    fn from(key: &Key) -> Self {
        let Key { id, name, scope, partner, created_at, expires_at, .. } = key.clone();
        KeyView { id, key: None, name, scope, partner, created_at, expires_at }
    }
}

impl Engine {
    pub async fn me(&self, caller: &Caller) -> Result<KeyView> {
        self.still_good(caller).await?;
        Ok(KeyView::from(&**caller))
    }

    pub async fn create_key(&self, caller: &Caller, input: KeyInput) -> Result<KeyView> {
        self.authorize(caller, Permission::ManageServer).await?;
        check_name("name", &input.name)?;
        let partner = some_partner(check_partner(input.partner.as_ref().map(Option::as_deref))?);
        let like = Key {
            name: input.name,
            scope: input.scope,
            partner,
            expires_at: None,
            parent: None,
            ..Key::clone(caller)
        };
        self.issue_audited(caller, "key.create", KeyKind::Api, like).await
    }

    pub async fn create_portal_link(
        &self,
        caller: &Caller,
        input: PortalLinkInput,
    ) -> Result<KeyView> {
        self.authorize(caller, Permission::ManageServer).await?;
        check_name("partner", &input.partner)?;
        let life = input.expires_in_seconds.unwrap_or(DEFAULT_PORTAL_LINK_SECONDS);
        require(
            (1..=MAX_PORTAL_LINK_SECONDS).contains(&life),
            "expires_in_seconds",
            "must be 1 second to a year",
        )?;
        let like = Key {
            name: format!("portal of {}", input.partner),
            partner: Some(input.partner),
            expires_at: Some(self.now() + Duration::from_secs(life)),
            parent: None,
            ..Key::clone(caller)
        };
        self.issue_audited(caller, "portal_link.create", KeyKind::PortalLink, like).await
    }

    /// A token that opens the dashboard once, within an hour, as the server's own key.
    pub async fn sign_in_token(&self) -> Result<String> {
        let (expires_at, parent) =
            (Some(self.now() + SIGN_IN_LINK_LIFE), Some(self.configured_key.id.clone()));
        let like = Key { expires_at, parent, ..Key::clone(&self.configured_key) };
        self.change_config(|_, change| Ok(self.issue(change, KeyKind::SignInLink, &like).1)).await
    }

    /// Trades an API key, a portal link or a sign-in link for a session, and answers with its token.
    pub async fn sign_in(&self, token: &str) -> Result<(Caller, String)> {
        let kinds = [KeyKind::Configured, KeyKind::Api, KeyKind::PortalLink, KeyKind::SignInLink];
        let from = self.find_key(token, &kinds).await?;
        self.authorize(&from, Permission::Read).await?;
        let parent = Some(from.parent.clone().unwrap_or_else(|| from.id.clone()));
        let like = Key { expires_at: Some(self.now() + SESSION_LIFE), parent, ..Key::clone(&from) };
        self.change_config(|registry, change| {
            if !registry.key_is_good(&from.id, self.now()) {
                return Err(Error::Unauthenticated);
            }
            if from.kind == KeyKind::SignInLink {
                change.key(&from.id, None);
            }
            let siblings = registry.keys.values().rev();
            let siblings =
                siblings.filter(|key| key.kind == KeyKind::Session && key.parent == like.parent);
            siblings.skip(MAX_SESSIONS_OF_A_KEY - 1).for_each(|key| change.key(&key.id, None));
            let (session, token) = self.issue(change, KeyKind::Session, &like);
            Ok((Caller(session.into()), token))
        })
        .await
    }

    pub async fn sign_out(&self, session: &Caller) -> Result<()> {
        self.change_config(|_, change| {
            if session.kind == KeyKind::Session {
                change.key(&session.id, None);
            }
            Ok(())
        })
        .await
    }

    /// Oldest first. `kind` is [`KeyKind::Api`] or [`KeyKind::PortalLink`].
    pub async fn keys(
        &self,
        caller: &Caller,
        kind: KeyKind,
        paging: &Paging,
    ) -> Result<Page<KeyView>> {
        self.authorize(caller, Permission::ReadServer).await?;
        let (after, now, registry) =
            (paging.after.clone().unwrap_or_default(), self.now(), self.config.read());
        let keys = registry.keys.range(after.clone()..).map(|(_, key)| &**key);
        let keys = keys.filter(|key| key.id != after && key.kind == kind && !key.expired(now));
        Ok(paging.page(keys, |key| key.id.clone(), KeyView::from)?)
    }

    /// Its sessions end with it.
    pub async fn revoke_key(&self, caller: &Caller, kind: KeyKind, id: &str) -> Result<()> {
        self.authorize(caller, Permission::ManageServer).await?;
        self.change_config(|registry, change| match registry.keys.get(id) {
            Some(key) if key.kind == KeyKind::Configured => Err(Error::Conflict(
                "this is the server's own key; replace it with --api-key".into(),
            )),
            Some(key) if key.kind == kind => {
                let action =
                    if kind == KeyKind::PortalLink { "portal_link.revoke" } else { "key.revoke" };
                change.key(id, None);
                change.audit(caller.did(self.now(), action, id, &key.name));
                Ok(())
            }
            _ => Err(Error::NotFound(format!("there is no key or link {}", excerpt(id, 100)))),
        })
        .await
    }

    async fn issue_audited(
        &self,
        caller: &Caller,
        action: &str,
        kind: KeyKind,
        like: Key,
    ) -> Result<KeyView> {
        self.change_config(|_, change| {
            let (key, token) = self.issue(change, kind, &like);
            change.audit(caller.did(key.created_at, action, &key.id, &key.name));
            Ok(KeyView { key: Some(token), ..KeyView::from(&key) })
        })
        .await
    }

    /// Makes a key with the name, rights, expiry and parent of `like`.
    fn issue(&self, change: &mut Change, kind: KeyKind, like: &Key) -> (Key, String) {
        let (token, now) = (new_token(&*self.random), self.now());
        // Ids sort by time.
        let id = format!("key_{:011x}{}", now.0, hex::encode(self.random.bytes::<5>()));
        let key = Key { id, kind, hash: hash(&token), created_at: now, ..like.clone() };
        change.key(&key.id, Some(&key));
        (key, token)
    }
}
