//! Who is asking, and whether they may.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use hookwax_core::access::{Key, KeyKind, Permission, Scope};
use hookwax_core::{EndpointId, Time, check_name, check_token};
use hookwax_store::AuditEntry;
use ring::digest::{SHA256, digest};

use crate::config::{Entry, Registry};
use crate::{Engine, Error, Random, Result, SystemRandom};

/// The holder of a key that was good when it was checked. Only the engine makes one.
#[derive(Clone, Debug)]
pub struct Caller(pub(crate) Arc<Key>);

impl std::ops::Deref for Caller {
    type Target = Key;
    fn deref(&self) -> &Key {
        &self.0
    }
}

/// A value for [`crate::Settings::api_key`].
pub fn generate_api_key() -> String {
    new_token(&SystemRandom)
}

pub(super) fn new_token(random: &dyn Random) -> String {
    format!("hwx_{}", BASE64_URL_SAFE_NO_PAD.encode(random.bytes::<32>()))
}

/// A quick hash is enough, since tokens are random and cannot be guessed from a list.
pub(super) fn hash(token: &str) -> String {
    hex::encode(digest(&SHA256, token.as_bytes()))
}

impl Caller {
    pub(crate) fn configured(token: &str, now: Time) -> Result<Caller> {
        check_token("--api-key", token)?;
        let hash = hash(token);
        Ok(Caller(Arc::new(Key {
            // The same on every node that has this key, so that its sessions are good on each.
            id: format!("key_{}", &self::hash(&hash)[..16]),
            kind: KeyKind::Configured,
            name: "server key".into(),
            hash,
            scope: Scope::Admin,
            partner: None,
            created_at: now,
            expires_at: None,
            parent: None,
        })))
    }

    pub fn require(&self, permission: Permission) -> Result<()> {
        if self.may(permission) {
            return Ok(());
        }
        Err(Error::Forbidden(format!(
            "this needs {}",
            match permission {
                Permission::Publish =>
                    "a publish key, or an admin key that is not bound to a partner",
                Permission::Read => "a read or admin key",
                Permission::Manage => "an admin key",
                Permission::ReadServer => "a read or admin key that is not bound to a partner",
                Permission::ManageServer => "an admin key that is not bound to a partner",
                Permission::Metrics => "a key that is not bound to a partner",
            }
        )))
    }

    /// The partner that a request is about: the one that it names, or else the key's own.
    pub(super) fn partner_for<'a>(&'a self, named: Option<&'a str>) -> Result<Option<&'a str>> {
        named.iter().try_for_each(|name| check_name("partner", name))?;
        match named {
            Some(name) if !self.reaches(name) => {
                Err(Error::Forbidden("partner: this key is bound to another partner".into()))
            }
            _ => Ok(named.or(self.partner.as_deref())),
        }
    }

    /// Another partner's endpoint is as absent as one that never was.
    pub(super) fn endpoint<'a>(
        &self,
        registry: &'a Registry,
        id: EndpointId,
    ) -> Result<&'a Arc<Entry>> {
        let entry = registry
            .endpoints
            .get(&id)
            .filter(|entry| entry.live() && self.reaches(&entry.partner));
        entry.ok_or_else(|| Error::NotFound(format!("there is no endpoint {id}")))
    }

    pub(super) fn did(
        &self,
        at: Time,
        action: &str,
        target: impl ToString,
        detail: impl ToString,
    ) -> AuditEntry {
        let actor = format!("{} ({})", self.name, self.parent.as_ref().unwrap_or(&self.id));
        AuditEntry {
            at,
            actor,
            action: action.into(),
            target: target.to_string(),
            detail: detail.to_string(),
        }
    }
}

impl Engine {
    /// Checks an API key.
    pub async fn authenticate(&self, token: &str) -> Result<Caller> {
        self.find_key(token, &[KeyKind::Configured, KeyKind::Api]).await
    }

    /// Checks the token in a browser's cookie.
    pub async fn authenticate_session(&self, token: &str) -> Result<Caller> {
        self.find_key(token, &[KeyKind::Session]).await
    }

    /// The server's own key, for the process that runs the engine.
    pub fn operator(&self) -> Caller {
        self.configured_key.clone()
    }

    pub(super) async fn find_key(&self, token: &str, kinds: &[KeyKind]) -> Result<Caller> {
        let hash = hash(token);
        let find = || self.config.read().key_by_hash(&hash, self.now()).cloned();
        let mut key = find();
        // Another node may have made it a moment ago.
        if key.is_none() && self.store.cluster().is_some() {
            self.refresh_config().await?;
            key = find();
        }
        key.filter(|key| kinds.contains(&key.kind)).map(Caller).ok_or(Error::Unauthenticated)
    }

    /// After this, the configuration holds every change that any node has answered for.
    pub(super) async fn authorize(&self, caller: &Caller, permission: Permission) -> Result<()> {
        self.still_good(caller).await?;
        caller.require(permission)
    }

    pub(super) async fn still_good(&self, caller: &Caller) -> Result<()> {
        if self.store.cluster().is_some() {
            self.refresh_config().await?;
        }
        let good = self.config.read().key_is_good(&caller.id, self.now());
        if good { Ok(()) } else { Err(Error::Unauthenticated) }
    }
}
