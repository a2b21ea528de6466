//! Endpoints: what is stored of one, and how it may change.

mod credentials;
mod input;
mod settings;
mod target_url;

use serde::{Deserialize, Serialize};

pub use credentials::{Credentials, MASK, Secret};
pub use input::{ClientCertificateInput, EndpointInput, OAuth2Input};
pub use settings::{OAuth2, Scheme, Settings};
pub use target_url::normalise_url;

use crate::guard::ChosenBy;
use crate::{EndpointId, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub id: EndpointId,
    /// Empty for none.
    pub partner: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub settings: Settings,
    /// Its [`Credentials`], encrypted with the master key.
    pub sealed: String,
    pub url_chosen_by: ChosenBy,
    pub token_url_chosen_by: ChosenBy,
    pub state: State,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disabled_reason: Option<String>,
    /// Since when its breaker is open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failing_since: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotation: Option<Rotation>,
    /// The secret was rotated, and the receiver has yet to accept the new one.
    pub awaiting_secret: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = EndpointStatus)]
pub enum State {
    Active,
    Paused,
    Disabled,
    /// Kept, without credentials, so that its history still makes sense.
    Deleted,
}

/// The time in which both the old and the new secret are good.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rotation {
    pub started_at: Time,
    pub ends_at: Time,
    /// The alert that the new secret has never worked was raised.
    pub warned: bool,
}

impl Rotation {
    /// Leaves a quarter of the overlap to act in.
    pub fn warn_at(&self) -> Time {
        self.ends_at - self.ends_at.since(self.started_at) / 4
    }
}

impl Endpoint {
    pub fn wants(&self, event_type: &str) -> bool {
        self.settings.event_types.iter().any(|pattern| pattern.matches(event_type))
    }

    /// The line that a delivery to this endpoint joins. Events with no key share one.
    pub fn line(&self, ordering_key: Option<&str>) -> Option<String> {
        self.settings.ordered.then(|| ordering_key.unwrap_or_default().to_owned())
    }

    pub fn overlap(&self, now: Time) -> Option<Rotation> {
        self.rotation.filter(|rotation| now < rotation.ends_at)
    }
}
