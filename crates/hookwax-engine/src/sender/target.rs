//! An endpoint made ready to send to: credentials opened, keys prepared, client chosen.

use std::sync::Arc;

use hookwax_core::Invalid;
use hookwax_core::endpoint::{Credentials, Endpoint, Scheme, Secret};
use hookwax_signature::{Key, standard};
use http::{HeaderName, HeaderValue, Uri};

use super::oauth::TokenSource;
use crate::transport::{Client, Profile, Transport};

pub(crate) struct Target {
    pub endpoint: Endpoint,
    pub url: Arc<str>,
    pub uri: Uri,
    pub host: HeaderValue,
    pub signed_path: String,
    pub new: Keys,
    pub old: Option<Keys>,
    pub ed25519: Option<standard::SigningKey>,
    pub headers: Vec<(HeaderName, HeaderValue)>,
    pub tokens: Option<TokenSource>,
    pub client: Arc<dyn Client>,
}

/// One secret, for each of the endpoint's schemes that uses it.
pub(crate) struct Keys {
    pub hookwax: Option<Key>,
    pub standard: Option<standard::Key>,
}

impl Keys {
    fn new(secret: &Secret, schemes: &[Scheme]) -> Result<Keys, Invalid> {
        let bad = |error| Invalid::field("secret", error);
        let uses = |scheme| schemes.contains(&scheme).then_some(secret.0.as_str());
        Ok(Keys {
            hookwax: uses(Scheme::Hookwax).map(Key::new).transpose().map_err(bad)?,
            standard: uses(Scheme::Standard).map(standard::Key::new).transpose().map_err(bad)?,
        })
    }
}

pub(crate) fn ed25519_key(credentials: &Credentials) -> Option<standard::SigningKey> {
    let seed = hex::decode(&credentials.ed25519_seed.as_ref()?.0).ok()?;
    Some(standard::SigningKey::from_seed(&seed.try_into().ok()?))
}

impl Target {
    /// Also the last check before an endpoint is saved: what is stored can always be sent to.
    pub fn new(
        endpoint: &Endpoint,
        credentials: &Credentials,
        transport: &dyn Transport,
    ) -> Result<Target, Invalid> {
        let settings = &endpoint.settings;
        let uri = Uri::try_from(&settings.url).map_err(|error| Invalid::field("url", error))?;
        let host = HeaderValue::from_str(uri.authority().map_or("", |it| it.as_str()));
        let client_key = credentials.client_key.as_ref().map(|key| key.0.as_str());
        let profile = Profile {
            chosen_by: endpoint.url_chosen_by,
            ca_certificate: settings.ca_certificate.as_deref(),
            identity: settings.client_certificate.as_deref().zip(client_key),
        };
        let client_for = |chosen_by| {
            (transport.client(Profile { chosen_by, ..profile }))
                .map_err(|cause| Invalid::field("ca_certificate or client_certificate", cause))
        };
        let tokens = (settings.oauth2.as_deref().zip(credentials.oauth2_client_secret.as_ref()))
            .map(|(oauth2, secret)| {
                TokenSource::new(oauth2, secret, client_for(endpoint.token_url_chosen_by)?)
            });
        let headers = credentials.headers.iter().map(|(name, value)| {
            let (name, mut value): (_, HeaderValue) = (name.parse().ok()?, value.0.parse().ok()?);
            value.set_sensitive(true);
            Some((name, value))
        });
        let old = credentials.previous_secret.as_ref();
        Ok(Target {
            endpoint: endpoint.clone(),
            url: settings.url.as_str().into(),
            host: host.map_err(|error| Invalid::field("url", error))?,
            signed_path: settings.signed_path.clone().unwrap_or_else(|| uri.path().to_owned()),
            uri,
            new: Keys::new(&credentials.secret, &settings.signing)?,
            // A scheme that was added after the rotation may not fit the old secret.
            old: old.and_then(|old| {
                let shared = |_| Keys::new(old, &[Scheme::Hookwax]);
                Keys::new(old, &settings.signing).or_else(shared).ok()
            }),
            ed25519: ed25519_key(credentials)
                .filter(|_| settings.signing.contains(&Scheme::StandardEd25519)),
            headers: headers
                .collect::<Option<_>>()
                .ok_or_else(|| Invalid::field("headers", "are not valid"))?,
            tokens: tokens.transpose()?,
            client: client_for(endpoint.url_chosen_by)?,
        })
    }
}
