//! Creating and changing an endpoint: one set of fields and one set of checks for both.

use std::collections::BTreeMap;

use serde::Deserialize;
use utoipa::ToSchema;

use super::target_url::escape_path;
use super::{Credentials, OAuth2, Scheme, Secret, Settings, normalise_url};
use crate::event::{Filter, Pattern};
use crate::json::present;
use crate::retry::Retry;
use crate::{Invalid, check_name, require};

const MAX_PATTERNS: usize = 200;
const MAX_PEM: usize = 64 * 1024;

/// A field that is left out stays as it is, and `null` sets it back to its default.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EndpointInput {
    /// Needed to create an endpoint. A new origin clears `headers`, `oauth2` and
    /// `client_certificate`, unless they are sent again.
    #[schema(example = "https://example.com/webhooks")]
    pub url: Option<String>,
    /// Unique within a partner.
    #[serde(default, deserialize_with = "present")]
    pub name: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    pub description: Option<Option<String>>,
    /// It gets only this partner's events. Cannot change.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = String, required = false)]
    pub partner: Option<Option<String>>,
    /// Confirms that, with no partner, it may get the same events as another endpoint.
    #[serde(default, deserialize_with = "present")]
    pub shared: Option<Option<bool>>,
    /// Names or patterns such as `invoice.*`. All by default.
    #[serde(default, deserialize_with = "present")]
    pub event_types: Option<Option<Vec<String>>>,
    /// A CEL expression, such as `data.amount > 100`.
    #[serde(default, deserialize_with = "present")]
    pub filter: Option<Option<String>>,
    /// Made for you by default. To change it later, rotate it.
    #[schema(value_type = Option<String>)]
    pub secret: Option<Secret>,
    #[serde(default, deserialize_with = "present")]
    pub signing: Option<Option<Vec<Scheme>>>,
    /// The path to sign, for a receiver behind a proxy that rewrites paths.
    #[serde(default, deserialize_with = "present")]
    pub signed_path: Option<Option<String>>,
    /// Sent with every request. The values are stored encrypted and never shown.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub headers: Option<Option<BTreeMap<String, Secret>>>,
    #[serde(default, deserialize_with = "present")]
    pub retry: Option<Option<Retry>>,
    /// For DNS, connection and response together. 15,000 by default.
    #[serde(default, deserialize_with = "present")]
    pub timeout_ms: Option<Option<u32>>,
    /// Statuses to retry that would otherwise make a dead letter at once.
    #[serde(default, deserialize_with = "present")]
    pub retry_statuses: Option<Option<Vec<u16>>>,
    /// A 2xx counts only if its JSON body repeats the `event_id`.
    #[serde(default, deserialize_with = "present")]
    pub require_ack: Option<Option<bool>>,
    /// A 409 counts as delivered.
    #[serde(default, deserialize_with = "present")]
    pub conflict_is_success: Option<Option<bool>>,
    /// Requests at once. 64 by default.
    #[serde(default, deserialize_with = "present")]
    pub max_in_flight: Option<Option<u32>>,
    /// Attempts a second, evenly spaced.
    #[serde(default, deserialize_with = "present")]
    pub rate_limit: Option<Option<f64>>,
    /// Events with the same `ordering_key` arrive in order.
    #[serde(default, deserialize_with = "present")]
    pub ordered: Option<Option<bool>>,
    /// On an ordered endpoint, a dead letter lets later events pass.
    #[serde(default, deserialize_with = "present")]
    pub skip_dead: Option<Option<bool>>,
    /// Holds deliveries through an outage. On by default.
    #[serde(default, deserialize_with = "present")]
    pub breaker: Option<Option<bool>>,
    #[serde(default, deserialize_with = "present")]
    pub oauth2: Option<Option<OAuth2Input>>,
    #[serde(default, deserialize_with = "present")]
    pub client_certificate: Option<Option<ClientCertificateInput>>,
    /// PEM roots to trust for this endpoint, besides the server's.
    #[serde(default, deserialize_with = "present")]
    pub ca_certificate: Option<Option<String>>,
}

/// Gets a bearer token by the client-credentials grant.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuth2Input {
    pub token_url: String,
    pub client_id: String,
    #[schema(value_type = String)]
    pub client_secret: Secret,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// Sends the client's id and secret as form fields, in place of Basic authentication.
    #[serde(default)]
    pub credentials_in_body: bool,
}

/// For mutual TLS, both as PEM.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientCertificateInput {
    pub certificate: String,
    #[schema(value_type = String)]
    pub key: Secret,
}

impl EndpointInput {
    /// Applies all but `partner` and `secret`, which depend on who asks and when.
    pub fn apply(
        self,
        settings: &mut Settings,
        credentials: &mut Credentials,
    ) -> Result<(), Invalid> {
        if let Some(url) = &self.url {
            set_url(url, settings, credentials)?;
        }
        let default = Settings::default();
        macro_rules! set {
            (optional: $($optional:ident),+; defaulted: $($defaulted:ident),+) => {
                $(if let Some(value) = self.$optional {
                    settings.$optional = value;
                })+
                $(if let Some(value) = self.$defaulted {
                    settings.$defaulted = value.unwrap_or(default.$defaulted);
                })+
            };
        }
        set! {
            optional: name, description, filter, signed_path, retry, rate_limit, ca_certificate;
            defaulted: shared, signing, timeout_ms, retry_statuses, require_ack, conflict_is_success,
                max_in_flight, ordered, skip_dead, breaker
        }
        if let Some(types) = self.event_types {
            let patterns = types.map(|types| types.iter().map(|text| Pattern::new(text)).collect());
            settings.event_types = patterns.transpose()?.unwrap_or(default.event_types);
        }
        if let Some(headers) = self.headers {
            credentials.set_headers(headers.unwrap_or_default())?;
        }
        if let Some(oauth2) = self.oauth2 {
            set_oauth2(oauth2, settings, credentials)?;
        }
        if let Some(identity) = self.client_certificate {
            let (certificate, key) = identity.map(|it| (it.certificate, it.key)).unzip();
            let stored = credentials.client_key.as_ref();
            let key = key.map(|key| key.or_stored("client_certificate.key", stored)).transpose()?;
            (settings.client_certificate, credentials.client_key) = (certificate, key);
        }
        settings.header_names = credentials.headers.keys().cloned().collect();
        check(settings)?;
        settings.signed_path = settings.signed_path.as_deref().map(escape_path);
        Ok(())
    }
}

fn same_origin(saved: &str, new: &url::Url) -> bool {
    url::Url::parse(saved).is_ok_and(|saved| saved.origin() == new.origin())
}

/// Whoever can change the URL must not be able to collect credentials that they cannot read.
fn set_url(
    url: &str,
    settings: &mut Settings,
    credentials: &mut Credentials,
) -> Result<(), Invalid> {
    let url = normalise_url("url", url)?;
    if !same_origin(&settings.url, &url) {
        credentials.headers.clear();
        (settings.oauth2, credentials.oauth2_client_secret) = (None, None);
        (settings.client_certificate, credentials.client_key) = (None, None);
    }
    settings.url = url.into();
    Ok(())
}

fn set_oauth2(
    input: Option<OAuth2Input>,
    settings: &mut Settings,
    credentials: &mut Credentials,
) -> Result<(), Invalid> {
    let (before, stored) = (settings.oauth2.take(), credentials.oauth2_client_secret.take());
    let Some(input) = input else { return Ok(()) };
    let token_url = normalise_url("oauth2.token_url", &input.token_url)?;
    // Whoever cannot read the secret must not spend it on a token for something else.
    let same_grant = before.is_some_and(|it| {
        same_origin(&it.token_url, &token_url)
            && (&it.scope, &it.audience) == (&input.scope, &input.audience)
    });
    let stored = stored.filter(|_| same_grant);
    for (field, text) in [("oauth2.scope", &input.scope), ("oauth2.audience", &input.audience)] {
        require(text.as_ref().is_none_or(|it| it.len() <= 2048), field, "must be at most 2 KiB")?;
    }
    let secret = input.client_secret.or_stored("oauth2.client_secret", stored.as_ref())?;
    check_name("oauth2.client_id", &input.client_id)?;
    require(
        (1..=8192).contains(&secret.0.len()),
        "oauth2.client_secret",
        "must have 1 to 8,192 bytes",
    )?;
    credentials.oauth2_client_secret = Some(secret);
    settings.oauth2 = Some(Box::new(OAuth2 {
        token_url: token_url.into(),
        client_id: input.client_id,
        scope: input.scope,
        audience: input.audience,
        credentials_in_body: input.credentials_in_body,
    }));
    Ok(())
}

fn check(settings: &Settings) -> Result<(), Invalid> {
    require(!settings.url.is_empty(), "url", "is required")?;
    settings.name.iter().try_for_each(|name| check_name("name", name))?;
    let description = settings.description.as_deref().unwrap_or_default();
    require(description.len() <= 1000, "description", "must be at most 1,000 bytes")?;
    require(
        (1..=MAX_PATTERNS).contains(&settings.event_types.len()),
        "event_types",
        "must hold 1 to 200 names or patterns; leave it out for all types",
    )?;
    settings.filter.as_deref().map(Filter::compile).transpose()?;
    let schemes = &settings.signing;
    let distinct = schemes.iter().enumerate().all(|(at, scheme)| !schemes[..at].contains(scheme));
    require(
        !schemes.is_empty() && distinct,
        "signing",
        "must name at least one scheme, each once",
    )?;
    if let Some(path) = &settings.signed_path {
        let fits = path.starts_with('/') && path.len() <= 2048;
        let bare = !path.contains(['?', '#']) && !path.contains(char::is_control);
        require(fits && bare, "signed_path", "must be a path such as /webhooks, with no query")?;
    }
    settings.retry().policy().check()?;
    require((1..=120_000).contains(&settings.timeout_ms), "timeout_ms", "must be 1 to 120,000")?;
    let statuses = &settings.retry_statuses;
    let failures = statuses.len() <= 300 && statuses.iter().all(|code| (300..600).contains(code));
    require(failures, "retry_statuses", "must be HTTP statuses from 300 to 599")?;
    require((1..=1024).contains(&settings.max_in_flight), "max_in_flight", "must be 1 to 1,024")?;
    let rate_fits = settings.rate_limit.is_none_or(|rate| (0.001..=1e6).contains(&rate));
    require(rate_fits, "rate_limit", "must be 0.001 to 1,000,000 a second, or null for no limit")?;
    let authorizes =
        settings.header_names.iter().any(|name| name.eq_ignore_ascii_case("authorization"));
    require(
        !(authorizes && settings.oauth2.is_some()),
        "headers.Authorization",
        "is set by oauth2",
    )?;
    [
        ("ca_certificate", &settings.ca_certificate),
        ("client_certificate", &settings.client_certificate),
    ]
    .into_iter()
    .try_for_each(|(field, pem)| {
        require(
            pem.as_ref().is_none_or(|pem| pem.len() <= MAX_PEM),
            field,
            "must be at most 64 KiB",
        )
    })
}
