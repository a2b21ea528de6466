//! An endpoint's settings, apart from its secrets.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::event::Pattern;
use crate::retry::{Retry, RetryPolicy, RetryPreset};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub url: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub shared: bool,
    pub event_types: Vec<Pattern>,
    pub filter: Option<String>,
    pub signing: Vec<Scheme>,
    pub signed_path: Option<String>,
    /// Their values are among the credentials.
    pub header_names: Vec<String>,
    /// `None` follows `ordered`.
    pub retry: Option<Retry>,
    pub timeout_ms: u32,
    pub retry_statuses: Vec<u16>,
    pub require_ack: bool,
    pub conflict_is_success: bool,
    pub max_in_flight: u32,
    pub rate_limit: Option<f64>,
    pub ordered: bool,
    pub skip_dead: bool,
    pub breaker: bool,
    pub oauth2: Option<Box<OAuth2>>,
    pub client_certificate: Option<String>,
    pub ca_certificate: Option<String>,
    /// Of the key that `standard-ed25519` signs with.
    pub public_key: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            url: String::new(),
            name: None,
            description: None,
            shared: false,
            event_types: vec![Pattern::all()],
            filter: None,
            signing: vec![Scheme::Hookwax],
            signed_path: None,
            header_names: Vec::new(),
            retry: None,
            timeout_ms: 15_000,
            retry_statuses: Vec::new(),
            require_ack: false,
            conflict_is_success: false,
            max_in_flight: 64,
            rate_limit: None,
            ordered: false,
            skip_dead: false,
            breaker: true,
            oauth2: None,
            client_certificate: None,
            ca_certificate: None,
            public_key: None,
        }
    }
}

impl Settings {
    /// A dead letter stops an ordered endpoint's key, so those are patient unless told otherwise.
    pub fn retry(&self) -> Retry {
        self.retry.unwrap_or(match self.ordered {
            true => Retry::Preset(RetryPreset::Patient),
            false => Retry::Custom(RetryPolicy::default()),
        })
    }

    pub fn overlaps(&self, other: &Settings) -> bool {
        self.event_types
            .iter()
            .any(|mine| other.event_types.iter().any(|theirs| mine.overlaps(theirs)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    Hookwax,
    /// Standard Webhooks `v1`.
    Standard,
    /// Standard Webhooks `v1a`.
    StandardEd25519,
}

/// The client-credentials grant, without the client's secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OAuth2 {
    pub token_url: String,
    pub client_id: String,
    pub scope: Option<String>,
    pub audience: Option<String>,
    pub credentials_in_body: bool,
}
