//! What is done to an endpoint besides editing it: pause, resume, rotate, test and delete.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hookwax_core::access::Permission;
use hookwax_core::alert::TEST_TYPE;
use hookwax_core::endpoint::{Credentials, Endpoint, Rotation, Secret, State};
use hookwax_core::event::Envelope;
use hookwax_core::{DeliveryId, EndpointId, Invalid, Time, require};
use hookwax_store::NewDelivery;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Accepted, AcceptedStatus, Caller, EndpointView};
use crate::intake::{routing, writer::Origin};
use crate::lanes::Message;
use crate::sender::Target;
use crate::{Engine, Result};

const DEFAULT_OVERLAP_SECONDS: u64 = 86_400;
const MAX_OVERLAP_SECONDS: u64 = 90 * 86_400;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RotateInput {
    /// Made for you by default.
    #[schema(value_type = Option<String>)]
    pub secret: Option<Secret>,
    /// How long the old secret is still used where the receiver refuses the new. 24 hours by
    /// default. With 0, deliveries are held until the receiver accepts the new one.
    pub overlap_seconds: Option<u64>,
}

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestInput {
    /// A catalogued type whose example becomes the data. The event's type stays `hookwax.test`,
    /// so that no receiver takes it for the real thing.
    pub example_of: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TestSent {
    #[serde(flatten)]
    pub accepted: Accepted,
    pub delivery_id: DeliveryId,
}

/// What a conformance check needs to talk to an endpoint as its deliveries do.
pub struct EndpointProbe {
    pub url: String,
    pub signed_path: String,
    /// The one that the receiver is known to have.
    pub secret: Secret,
    target: Arc<Target>,
}

impl EndpointProbe {
    /// Sends to the endpoint's own URL whatever the request says, through the address guard, with
    /// the endpoint's credentials and deadline.
    pub async fn send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, String> {
        let target = &self.target;
        *request.uri_mut() = target.uri.clone();
        request.headers_mut().extend(target.headers.iter().cloned());
        let sending = async {
            if let Some(tokens) = &target.tokens {
                request
                    .headers_mut()
                    .insert(http::header::AUTHORIZATION, tokens.bearer(None).await?);
            }
            target.client.send(request).await
        };
        let deadline = Duration::from_millis(target.endpoint.settings.timeout_ms.into());
        let answer =
            tokio::time::timeout(deadline, sending).await.map_err(|_| "no answer in time")?;
        answer.map_err(|error| error.to_string())
    }
}

impl Engine {
    pub async fn pause_endpoint(&self, caller: &Caller, id: EndpointId) -> Result<EndpointView> {
        self.authorize(caller, Permission::Manage).await?;
        self.edit_endpoint(caller, id, "endpoint.pause", |_, endpoint, _| {
            (endpoint.state, endpoint.disabled_reason) = (State::Paused, None);
            Ok(())
        })
        .await
    }

    /// Also for a disabled one.
    pub async fn resume_endpoint(&self, caller: &Caller, id: EndpointId) -> Result<EndpointView> {
        self.authorize(caller, Permission::Manage).await?;
        self.edit_endpoint(caller, id, "endpoint.resume", |_, endpoint, _| {
            if std::mem::replace(&mut endpoint.state, State::Active) != State::Active {
                (endpoint.disabled_reason, endpoint.failing_since) = (None, None);
            }
            Ok(())
        })
        .await
    }

    /// Answers with how many pending deliveries it discarded. Its history stays.
    pub async fn delete_endpoint(&self, caller: &Caller, id: EndpointId) -> Result<u64> {
        self.authorize(caller, Permission::Manage).await?;
        let pending =
            self.store.tallies(Some(id)).await?.into_iter().find(|tally| tally.dead_of.is_none());
        self.edit_endpoint(caller, id, "endpoint.delete", |_, endpoint, credentials| {
            (endpoint.state, endpoint.rotation, endpoint.failing_since) =
                (State::Deleted, None, None);
            let settings = &mut endpoint.settings;
            (settings.oauth2, settings.client_certificate, settings.ca_certificate) =
                (None, None, None);
            *credentials = Credentials::default();
            Ok(())
        })
        .await?;
        // The lane does the same, for a node that dies here and for events routed a moment ago.
        self.discard_for_deleted(id).await?;
        Ok(pending.map_or(0, |tally| tally.count))
    }

    pub async fn rotate_secret(
        &self,
        caller: &Caller,
        id: EndpointId,
        input: RotateInput,
    ) -> Result<EndpointView> {
        self.authorize(caller, Permission::Manage).await?;
        let overlap = input.overlap_seconds.unwrap_or(DEFAULT_OVERLAP_SECONDS);
        require(overlap <= MAX_OVERLAP_SECONDS, "overlap_seconds", "must be at most 90 days")?;
        let secret = self.given_or_new_secret(input.secret)?;
        let view =
            self.edit_endpoint(caller, id, "endpoint.rotate_secret", |_, endpoint, credentials| {
                let now = self.now();
                let known = known_secret(endpoint, credentials, now).clone();
                credentials.previous_secret = (overlap > 0).then_some(known);
                // The same secret again only sets a new end to the overlap.
                endpoint.awaiting_secret |=
                    std::mem::replace(&mut credentials.secret, secret.clone()) != secret;
                let ends_at = now + Duration::from_secs(overlap);
                endpoint.rotation =
                    (overlap > 0).then_some(Rotation { started_at: now, ends_at, warned: false });
                Ok(())
            });
        Ok(EndpointView { secret: Some(secret.0.clone()), ..view.await? })
    }

    /// Sends a `hookwax.test` event to this endpoint alone, as an ordinary delivery.
    pub async fn send_test(
        &self,
        caller: &Caller,
        id: EndpointId,
        input: TestInput,
    ) -> Result<TestSent> {
        self.authorize(caller, Permission::Manage).await?;
        let entry = caller.endpoint(&self.config.read(), id)?.clone();
        let data = match &input.example_of {
            None => RawValue::from_string(format!(r#"{{"endpoint_id":"{id}"}}"#)).ok(),
            Some(name) => {
                self.config.read().types.get(name).and_then(|it| it.catalogued.example.clone())
            }
        };
        let data = data.ok_or_else(|| {
            Invalid::field("example_of", "the catalogue has no example of this type")
        })?;
        let _room = self.admission.reserve(data.get().len()).await?;
        let event_id = self.new_event_id(self.now());
        let envelope = Envelope {
            event_id: event_id.as_str().into(),
            event_type: TEST_TYPE.into(),
            occurred_at: self.now().to_string().into(),
            data: &data,
        };
        let mut event = routing::unrouted(envelope.into_event(&entry.partner), None);
        // In no line, so that it neither waits for real events nor holds them up.
        event.deliveries.push(NewDelivery { endpoint: id, line: None, fault: None });
        let stored = self.accept(vec![event], Origin::Test).await?;
        // This also has an open breaker probe now.
        self.tell_lane(id, Message::Revised);
        let accepted = Accepted {
            status: AcceptedStatus::Accepted,
            event_id,
            duplicate: false,
            deliveries: 1,
        };
        Ok(TestSent { accepted, delivery_id: DeliveryId { event: stored[0].seq, endpoint: id } })
    }

    pub async fn endpoint_probe(&self, caller: &Caller, id: EndpointId) -> Result<EndpointProbe> {
        self.authorize(caller, Permission::Manage).await?;
        let entry = caller.endpoint(&self.config.read(), id)?.clone();
        let target = Arc::new(self.target(&entry)?);
        let secret = known_secret(&entry, &self.credentials(&entry)?, self.now()).clone();
        self.store.audit(caller.did(self.now(), "endpoint.check", id, "")).await?;
        Ok(EndpointProbe {
            url: target.url.to_string(),
            signed_path: target.signed_path.clone(),
            secret,
            target,
        })
    }
}

/// The secret that the receiver was last known to have.
fn known_secret<'a>(endpoint: &Endpoint, credentials: &'a Credentials, now: Time) -> &'a Secret {
    let unconfirmed = endpoint.awaiting_secret && endpoint.overlap(now).is_some();
    credentials.previous_secret.as_ref().filter(|_| unconfirmed).unwrap_or(&credentials.secret)
}
