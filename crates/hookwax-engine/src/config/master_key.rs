//! Sealing credentials, checking the master key at the start, and moving to a new one.

use hookwax_core::endpoint::{Credentials, Endpoint};
use serde::de::DeserializeOwned;

use crate::{Engine, Error, Result, StartError};

const CHECK: &str = "master key check";

impl Engine {
    fn unseal<T: DeserializeOwned>(&self, owner: &str, sealed: &str) -> Option<T> {
        let mut keys =
            std::iter::once(&self.settings.master_key).chain(&self.settings.previous_master_key);
        keys.find_map(|key| key.open(owner, sealed))
    }

    pub(crate) fn credentials(&self, endpoint: &Endpoint) -> Result<Credentials> {
        self.unseal(&endpoint.id.to_string(), &endpoint.sealed).ok_or_else(|| {
            let id = endpoint.id;
            Error::Unavailable(format!("this node's master key does not open the secrets of {id}"))
        })
    }

    pub(crate) fn seal(&self, endpoint: &mut Endpoint, credentials: &Credentials) {
        endpoint.sealed =
            self.settings.master_key.seal(&endpoint.id.to_string(), credentials, &*self.random);
    }

    /// A node left running with a replaced key must not write secrets that no other node can read.
    pub(crate) fn master_key_fits(&self, key_check: Option<&str>) -> bool {
        key_check.is_none_or(|sealed| self.unseal::<()>(CHECK, sealed).is_some())
    }

    /// Refuses a wrong key, and encrypts anew whatever only the previous key opens.
    pub(crate) async fn adopt_master_key(&self) -> Result<(), StartError> {
        let current = &self.settings.master_key;
        let adopted = self.change_config(|registry, change| {
            let check = registry.key_check.as_deref();
            if !self.master_key_fits(check) {
                return Ok(false);
            }
            if check.is_none_or(|sealed| current.open::<()>(CHECK, sealed).is_none()) {
                change.key_check(&current.seal(CHECK, &(), &*self.random));
            }
            if self.settings.previous_master_key.is_some() {
                for entry in registry.endpoints.values() {
                    if current.open::<Credentials>(&entry.id.to_string(), &entry.sealed).is_none() {
                        let mut endpoint = Endpoint::clone(entry);
                        self.seal(&mut endpoint, &self.credentials(entry)?);
                        change.endpoint(entry.id, Some(&endpoint));
                    }
                }
            }
            Ok(true)
        });
        if adopted.await? { Ok(()) } else { Err(StartError::WrongMasterKey) }
    }
}
