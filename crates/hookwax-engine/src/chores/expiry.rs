//! Ends what has run out: rotations' overlaps, sessions and links.

use std::time::Duration;

use hookwax_core::alert::AlertKind;
use hookwax_core::endpoint::{Endpoint, Scheme};

use crate::{Engine, Result};

const INTERVAL: Duration = Duration::from_secs(5);

/// Nothing relies on this for safety: each use of a key or an old secret checks the time itself.
pub(super) async fn sweep(engine: &Engine) -> Result<Duration> {
    if !engine.leads() {
        return Ok(INTERVAL);
    }
    let swept = engine.change_config(|registry, change| {
        let now = engine.now();
        registry
            .keys
            .values()
            .filter(|key| key.expired(now))
            .for_each(|key| change.key(&key.id, None));
        for entry in registry.rotating.iter().filter_map(|id| registry.endpoints.get(id)) {
            let Some(mut rotation) = entry.rotation else { continue };
            let can_tell = entry.settings.signing.contains(&Scheme::Hookwax);
            let warn =
                entry.awaiting_secret && can_tell && !rotation.warned && now >= rotation.warn_at();
            if !warn && now < rotation.ends_at {
                continue;
            }
            if warn {
                rotation.warned = true;
                change.alert(AlertKind::SecretUnconfirmed, entry.id);
            }
            let mut endpoint = Endpoint { rotation: Some(rotation), ..Endpoint::clone(entry) };
            if now >= rotation.ends_at {
                let mut credentials = engine.credentials(entry)?;
                (credentials.previous_secret, endpoint.rotation) = (None, None);
                engine.seal(&mut endpoint, &credentials);
            }
            change.endpoint(entry.id, Some(&endpoint));
        }
        Ok(INTERVAL)
    });
    swept.await
}
