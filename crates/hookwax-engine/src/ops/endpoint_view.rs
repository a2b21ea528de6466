//! An endpoint as it is shown: everything but its secrets.

use std::collections::BTreeMap;

use hookwax_core::endpoint::{Endpoint, MASK, OAuth2, Scheme, State};
use hookwax_core::retry::Retry;
use hookwax_core::{EndpointId, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::page::some_partner;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Endpoint)]
pub struct EndpointView {
    pub id: EndpointId,
    /// Only in the answer that makes or rotates it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    pub url: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub partner: Option<String>,
    pub status: State,
    pub disabled_reason: Option<String>,
    /// Since when its breaker is open.
    pub failing_since: Option<Time>,
    pub shared: bool,
    pub event_types: Vec<String>,
    pub filter: Option<String>,
    pub signing: Vec<Scheme>,
    /// What receivers verify `standard-ed25519` with.
    pub public_key: Option<String>,
    pub signed_path: Option<String>,
    /// With masked values.
    pub headers: BTreeMap<String, String>,
    pub retry: Retry,
    pub timeout_ms: u32,
    pub retry_statuses: Vec<u16>,
    pub require_ack: bool,
    pub conflict_is_success: bool,
    pub max_in_flight: u32,
    pub rate_limit: Option<f64>,
    pub ordered: bool,
    pub skip_dead: bool,
    pub breaker: bool,
    pub oauth2: Option<OAuth2>,
    pub client_certificate: Option<ClientCertificate>,
    pub ca_certificate: Option<String>,
    /// Set from a rotation until its overlap is over and the new secret has worked.
    pub rotation: Option<RotationView>,
    pub created_at: Time,
    pub updated_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ClientCertificate {
    pub certificate: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Rotation)]
pub struct RotationView {
    /// Null once the old secret is dropped.
    pub overlap_ends_at: Option<Time>,
    /// Until this is true, the old secret is in use or, with no overlap, deliveries are held.
    pub new_secret_accepted: bool,
}

impl EndpointView {
    pub(super) fn new(endpoint: &Endpoint, now: Time) -> EndpointView {
        let settings = endpoint.settings.clone();
        let overlap_ends_at = endpoint.overlap(now).map(|rotation| rotation.ends_at);
        let rotating = overlap_ends_at.is_some() || endpoint.awaiting_secret;
        EndpointView {
            id: endpoint.id,
            secret: None,
            retry: settings.retry(),
            url: settings.url,
            name: settings.name,
            description: settings.description,
            partner: some_partner(&endpoint.partner),
            status: endpoint.state,
            disabled_reason: endpoint.disabled_reason.clone(),
            failing_since: endpoint.failing_since,
            shared: settings.shared,
            event_types: settings.event_types.iter().map(|it| it.as_str().to_owned()).collect(),
            filter: settings.filter,
            signing: settings.signing,
            public_key: settings.public_key,
            signed_path: settings.signed_path,
            headers: settings
                .header_names
                .into_iter()
                .map(|name| (name, MASK.to_owned()))
                .collect(),
            timeout_ms: settings.timeout_ms,
            retry_statuses: settings.retry_statuses,
            require_ack: settings.require_ack,
            conflict_is_success: settings.conflict_is_success,
            max_in_flight: settings.max_in_flight,
            rate_limit: settings.rate_limit,
            ordered: settings.ordered,
            skip_dead: settings.skip_dead,
            breaker: settings.breaker,
            oauth2: settings.oauth2.map(|oauth2| *oauth2),
            client_certificate: settings
                .client_certificate
                .map(|certificate| ClientCertificate { certificate }),
            ca_certificate: settings.ca_certificate,
            rotation: rotating.then_some(RotationView {
                overlap_ends_at,
                new_secret_accepted: !endpoint.awaiting_secret,
            }),
            created_at: endpoint.created_at,
            updated_at: endpoint.updated_at,
        }
    }
}
