//! Endpoints, keys and event types. Every node holds all of them in memory, and every change is a
//! compare-and-set on one version, so a check made against the copy holds for the whole cluster.

mod change;
mod master_key;
mod registry;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, RwLock, RwLockReadGuard};

use hookwax_core::EndpointId;
use hookwax_core::access::Key;
use hookwax_store::{self as store, Hint};
use tokio::sync::Mutex;

pub(crate) use change::Change;
pub(crate) use registry::{Entry, Registry};

use crate::{Engine, Result};

#[derive(Default)]
pub(crate) struct Config {
    registry: RwLock<Registry>,
    refreshes_begun: AtomicU64,
    /// The number of the last refresh that succeeded.
    refreshing: Mutex<u64>,
    changing: Mutex<()>,
}

impl Config {
    pub fn read(&self) -> RwLockReadGuard<'_, Registry> {
        self.registry.read().expect("no holder of the registry panics")
    }

    pub fn endpoint(&self, id: EndpointId) -> Option<Arc<Entry>> {
        self.read().endpoints.get(&id).cloned()
    }

    pub fn with_key(key: Key) -> Config {
        let mut registry = Registry::default();
        registry.put_key(key.id.clone(), Some(key));
        Config { registry: RwLock::new(registry), ..Config::default() }
    }
}

impl Engine {
    /// Brings the copy up to what the store held when this was called.
    pub(crate) async fn refresh_config(&self) -> store::Result<()> {
        let config = &self.config;
        let begun_before = config.refreshes_begun.load(Ordering::SeqCst);
        let mut last_done = config.refreshing.lock().await;
        if *last_done > begun_before {
            return Ok(());
        }
        let number = config.refreshes_begun.fetch_add(1, Ordering::SeqCst) + 1;
        let known = config.read().version;
        let mut changes = self.store.config_since(known).await?;
        if changes.version < known {
            tracing::warn!("the database went back to an earlier state; reading all of it again");
            changes = self.store.config_since(0).await?;
        }
        if changes.version != known {
            for id in self.apply_changes(changes, known)? {
                // At the start, lanes are woken from the pending deliveries.
                if known > 0 {
                    self.endpoint_changed(id);
                }
            }
        }
        *last_done = number;
        Ok(())
    }

    fn apply_changes(
        &self,
        changes: store::ConfigChanges,
        known: u64,
    ) -> store::Result<Vec<EndpointId>> {
        let mut registry = self.config.registry.write().expect("no holder of the registry panics");
        if changes.version < known {
            *registry = Registry::default();
            let key = Key::clone(&self.configured_key.0);
            registry.put_key(key.id.clone(), Some(key));
        }
        let mut endpoints = Vec::new();
        for document in changes.documents {
            let name = format!("{} {}", document.kind, document.id);
            let unreadable =
                |error| store::Error::Unavailable(format!("cannot read {name}: {error}"));
            endpoints.extend(registry.apply(document).map_err(unreadable)?);
        }
        registry.version = changes.version;
        Ok(endpoints)
    }

    /// Runs `plan` on the current configuration and commits what it asks for. If another node got
    /// there first, `plan` runs again.
    pub(crate) async fn change_config<T>(
        &self,
        mut plan: impl FnMut(&Registry, &mut Change) -> Result<T>,
    ) -> Result<T> {
        let _one_at_a_time = self.config.changing.lock().await;
        loop {
            let mut change = Change::default();
            let value = {
                let registry = self.config.read();
                change.0.expected_version = registry.version;
                plan(&registry, &mut change)?
            };
            if change.0.documents.is_empty() {
                return Ok(value);
            }
            let alerts = !change.0.alerts.is_empty();
            let written = self.store.put_config(change.0).await;
            // Also after a failure, which may have committed.
            let refreshed = self.refresh_config().await;
            match written {
                Err(store::Error::Stale) => refreshed?,
                Err(error) => return Err(error.into()),
                Ok(_) => {
                    self.hint(Hint::Config);
                    if alerts {
                        self.alerts_raised.notify_one();
                    }
                    return Ok(refreshed.map(|()| value)?);
                }
            }
        }
    }
}
