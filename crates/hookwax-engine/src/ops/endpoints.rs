//! Creating, reading and changing endpoints.

use std::ops::Bound;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hookwax_core::access::Permission;
use hookwax_core::endpoint::{
    Credentials, Endpoint, EndpointInput, Scheme, Secret, Settings, State, normalise_url,
};
use hookwax_core::guard::ChosenBy;
use hookwax_core::{EndpointId, Invalid, check_partner, require};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Caller, EndpointView, Page, Paging};
use crate::config::Registry;
use crate::lanes::Message;
use crate::sender::{Target, ed25519_key};
use crate::{Engine, Error, Result};

/// Each endpoint multiplies a partner's traffic, so a partner cannot add them without end.
const MAX_FOR_A_PARTNERS_KEY: usize = 100;
/// A deleted one is remembered, for its history.
const MAX_WITH_DELETED: usize = 1000;
const RESOLVE_PATIENCE: Duration = Duration::from_secs(1);
const DISSOLVE_BATCH: u32 = 1000;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EndpointFilter {
    pub partner: Option<String>,
    pub name: Option<String>,
    pub status: Option<State>,
    /// Only those whose breaker is open.
    pub failing: Option<bool>,
    /// A part of the id, name, partner or URL.
    pub search: Option<String>,
}

impl EndpointFilter {
    fn wants_trouble(&self) -> bool {
        self.failing == Some(true) || matches!(self.status, Some(State::Paused | State::Disabled))
    }

    /// `searched_id` is `search`, if that is an id.
    fn matches(&self, endpoint: &Endpoint, searched_id: Option<EndpointId>) -> bool {
        let settings = &endpoint.settings;
        let found = |part: &String| {
            let texts =
                [&settings.url, &endpoint.partner, settings.name.as_deref().unwrap_or_default()];
            texts.iter().any(|text| text.contains(part.as_str()))
                || searched_id == Some(endpoint.id)
        };
        self.status.map_or(endpoint.state != State::Deleted, |status| status == endpoint.state)
            && self.failing.is_none_or(|failing| failing == endpoint.failing_since.is_some())
            && (self.name.is_none() || self.name == settings.name)
            && self.search.as_ref().is_none_or(found)
    }
}

impl Caller {
    fn chooses_as(&self) -> ChosenBy {
        if self.partner.is_some() { ChosenBy::Partner } else { ChosenBy::Operator }
    }
}

impl Engine {
    /// Oldest first.
    pub async fn endpoints(
        &self,
        caller: &Caller,
        filter: EndpointFilter,
        paging: &Paging,
    ) -> Result<Page<EndpointView>> {
        self.authorize(caller, Permission::Read).await?;
        let (after, now, registry) =
            (paging.cursor::<EndpointId>()?, self.now(), self.config.read());
        let entries: Box<dyn Iterator<Item = _>> = match caller
            .partner_for(filter.partner.as_deref())?
        {
            Some(partner) => {
                Box::new(registry.of_partner(partner).iter().filter(|entry| Some(entry.id) > after))
            }
            None if filter.wants_trouble() => {
                let ids = registry.troubled.iter().filter(|&&id| Some(id) > after);
                Box::new(ids.filter_map(|id| registry.endpoints.get(id)))
            }
            None => {
                let from = after.map_or(Bound::Unbounded, Bound::Excluded);
                Box::new(registry.endpoints.range((from, Bound::Unbounded)).map(|(_, entry)| entry))
            }
        };
        let searched_id = filter.search.as_ref().and_then(|text| text.parse().ok());
        let entries = entries.filter(|entry| filter.matches(entry, searched_id));
        Ok(paging.page(entries, |entry| entry.id, |entry| EndpointView::new(entry, now))?)
    }

    pub async fn endpoint(&self, caller: &Caller, id: EndpointId) -> Result<EndpointView> {
        self.authorize(caller, Permission::Read).await?;
        Ok(EndpointView::new(caller.endpoint(&self.config.read(), id)?, self.now()))
    }

    /// For labels beside deliveries: those of these that the caller may see, deleted ones too.
    pub fn endpoints_by_id(
        &self,
        caller: &Caller,
        ids: impl IntoIterator<Item = EndpointId>,
    ) -> Vec<EndpointView> {
        let entries = ids.into_iter().filter_map(|id| self.config.endpoint(id));
        let visible =
            entries.filter(|entry| caller.may(Permission::Read) && caller.reaches(&entry.partner));
        visible.map(|entry| EndpointView::new(&entry, self.now())).collect()
    }

    pub async fn create_endpoint(
        &self,
        caller: &Caller,
        input: EndpointInput,
    ) -> Result<EndpointView> {
        self.authorize(caller, Permission::Manage).await?;
        let named = check_partner(input.partner.as_ref().map(Option::as_deref))?;
        let partner =
            caller.partner_for(Some(named).filter(|name| !name.is_empty()))?.unwrap_or_default();
        let secret = self.given_or_new_secret(input.secret.clone())?;
        self.check_destinations(caller, &input, None).await?;
        self.change_config(|registry, change| {
            let own = registry.of_partner(partner);
            if caller.partner.is_some()
                && (own.len() >= MAX_WITH_DELETED
                    || own.iter().filter(|entry| entry.live()).count() >= MAX_FOR_A_PARTNERS_KEY)
            {
                let cause = "a partner can add endpoints only until it has 100, or has had 1,000";
                return Err(Error::Conflict(cause.into()));
            }
            let now = self.now();
            let mut ids = std::iter::repeat_with(|| EndpointId::new(now, self.random.number()));
            let mut endpoint = Endpoint {
                id: ids.find(|id| !registry.endpoints.contains_key(id)).expect("the ids never end"),
                partner: partner.to_owned(),
                created_at: now,
                updated_at: now,
                settings: Settings::default(),
                sealed: String::new(),
                url_chosen_by: ChosenBy::Partner,
                token_url_chosen_by: ChosenBy::Partner,
                state: State::Active,
                disabled_reason: None,
                failing_since: None,
                rotation: None,
                awaiting_secret: false,
            };
            let mut credentials = Credentials { secret: secret.clone(), ..Credentials::default() };
            self.apply(caller, registry, input.clone(), &mut endpoint, &mut credentials)?;
            self.save(registry, &mut endpoint, &credentials)?;
            change.endpoint(endpoint.id, Some(&endpoint));
            change.audit(caller.did(now, "endpoint.create", endpoint.id, ""));
            Ok(EndpointView { secret: Some(secret.0.clone()), ..EndpointView::new(&endpoint, now) })
        })
        .await
    }

    pub async fn update_endpoint(
        &self,
        caller: &Caller,
        id: EndpointId,
        input: EndpointInput,
    ) -> Result<EndpointView> {
        self.authorize(caller, Permission::Manage).await?;
        let before = caller.endpoint(&self.config.read(), id)?.clone();
        let named = check_partner(input.partner.as_ref().map(Option::as_deref))?;
        require(
            named.is_empty() || named == before.partner,
            "partner",
            "cannot change; create another endpoint",
        )?;
        require(
            input.secret.is_none(),
            "secret",
            "is changed with rotate-secret, which loses no delivery",
        )?;
        self.check_destinations(caller, &input, Some(&before.settings)).await?;
        let view =
            self.edit_endpoint(caller, id, "endpoint.update", |registry, endpoint, credentials| {
                self.apply(caller, registry, input.clone(), endpoint, credentials)
            });
        let view = view.await?;
        // Whenever it is asked for, so that asking again finishes what was interrupted.
        if input.ordered.is_some() && !view.ordered {
            while self.store.dissolve_lines(id, self.now(), DISSOLVE_BATCH).await? > 0 {
                self.tell_lane(id, Message::Revised);
            }
        }
        Ok(view)
    }

    /// The one way in which a person changes a stored endpoint.
    pub(super) async fn edit_endpoint(
        &self,
        caller: &Caller,
        id: EndpointId,
        action: &str,
        edit: impl Fn(&Registry, &mut Endpoint, &mut Credentials) -> Result<()>,
    ) -> Result<EndpointView> {
        self.change_config(|registry, change| {
            let (old, now) = (caller.endpoint(registry, id)?, self.now());
            let old_credentials = self.credentials(old)?;
            let (mut new, mut credentials) = (Endpoint::clone(old), old_credentials.clone());
            edit(registry, &mut new, &mut credentials)?;
            // Lanes notice a change by this, so it must move even within one millisecond.
            new.updated_at = now.max(old.updated_at + Duration::from_millis(1));
            if new.settings != old.settings || credentials != old_credentials {
                self.save(registry, &mut new, &credentials)?;
            }
            change.endpoint(id, Some(&new));
            let mut changed = changed_settings(&old.settings, &new.settings);
            changed.extend((credentials != old_credentials).then(|| "credentials".to_owned()));
            change.audit(caller.did(now, action, id, changed.join(", ")));
            Ok(EndpointView::new(&new, now))
        })
        .await
    }

    fn apply(
        &self,
        caller: &Caller,
        registry: &Registry,
        input: EndpointInput,
        endpoint: &mut Endpoint,
        credentials: &mut Credentials,
    ) -> Result<()> {
        let before = endpoint.settings.clone();
        let settings = &mut endpoint.settings;
        input.apply(settings, credentials)?;
        if settings.url != before.url {
            endpoint.url_chosen_by = caller.chooses_as();
        }
        if settings.oauth2 != before.oauth2 {
            endpoint.token_url_chosen_by = caller.chooses_as();
        }
        if settings.signing.contains(&Scheme::StandardEd25519) && credentials.ed25519_seed.is_none()
        {
            credentials.ed25519_seed = Some(Secret(hex::encode(self.random.bytes::<32>())));
            settings.public_key = ed25519_key(credentials).map(|key| key.public_key());
        }
        let is_new = before.url.is_empty();
        let reaches_further = is_new || settings.event_types != before.event_types || before.shared;
        check_neighbours(registry, endpoint, reaches_further)
    }

    fn save(
        &self,
        registry: &Registry,
        endpoint: &mut Endpoint,
        credentials: &Credentials,
    ) -> Result<()> {
        if !self.master_key_fits(registry.key_check.as_deref()) {
            return Err(Error::Unavailable(
                "the master key has changed; restart this node with the new one".into(),
            ));
        }
        if endpoint.state != State::Deleted {
            Target::new(endpoint, credentials, &*self.transport)?;
        }
        self.seal(endpoint, credentials);
        Ok(())
    }

    pub(super) fn given_or_new_secret(&self, given: Option<Secret>) -> Result<Secret> {
        let new = || Secret(format!("whsec_{}", BASE64_STANDARD.encode(self.random.bytes::<32>())));
        let secret = given.unwrap_or_else(new);
        secret.check_for_signing()?;
        Ok(secret)
    }

    /// Refuses now what the guard would refuse on every attempt.
    async fn check_destinations(
        &self,
        caller: &Caller,
        input: &EndpointInput,
        saved: Option<&Settings>,
    ) -> Result<()> {
        let new_token_url =
            input.oauth2.as_ref().and_then(|it| Some(it.as_ref()?.token_url.as_str()));
        for (field, new, saved) in [
            ("url", input.url.as_deref(), saved.map(|it| it.url.as_str())),
            ("oauth2.token_url", new_token_url, saved.and_then(token_url)),
        ] {
            let url = new.map(|new| normalise_url(field, new)).transpose()?;
            if let Some(url) = url.filter(|url| Some(url.as_str()) != saved) {
                self.check_destination(&url, caller.chooses_as())
                    .await
                    .map_err(|it| Invalid::field(field, it))?;
            }
        }
        Ok(())
    }

    async fn check_destination(&self, url: &url::Url, chosen_by: ChosenBy) -> Result<(), String> {
        let (guard, https) = (&self.settings.guard, url.scheme() == "https");
        let addresses = match url.host() {
            Some(url::Host::Ipv4(address)) => vec![address.into()],
            Some(url::Host::Ipv6(address)) => vec![address.into()],
            // A name that does not resolve yet may do so by the first event.
            _ => tokio::time::timeout(
                RESOLVE_PATIENCE,
                self.transport.resolve(url.host_str().unwrap_or_default()),
            )
            .await
            .map_or(Vec::new(), Result::unwrap_or_default),
        };
        guard.permitted(&addresses, https, chosen_by).map_err(|blocked| blocked.0)?;
        match chosen_by {
            _ if https => Ok(()),
            ChosenBy::Operator if !guard.allowed.is_empty() => Ok(()),
            ChosenBy::Operator => {
                Err("must use https; http is only for networks named with --allow-network".into())
            }
            ChosenBy::Partner => Err("must use https".into()),
        }
    }
}

fn token_url(settings: &Settings) -> Option<&str> {
    settings.oauth2.as_ref().map(|oauth2| oauth2.token_url.as_str())
}

fn check_neighbours(registry: &Registry, endpoint: &Endpoint, check_overlap: bool) -> Result<()> {
    let settings = &endpoint.settings;
    let others = registry.of_partner(&endpoint.partner).iter();
    let mut others = others.filter(|other| other.live() && other.id != endpoint.id);
    if settings.name.is_some()
        && let Some(other) = others.clone().find(|other| other.settings.name == settings.name)
    {
        return Err(Error::Conflict(format!("name: is already used by {}", other.id)));
    }
    if check_overlap
        && endpoint.partner.is_empty()
        && !settings.shared
        && let Some(other) = others.find(|other| other.settings.overlaps(settings))
    {
        let cause = format_args!(
            "{} has no partner either, and would get the same events. If this endpoint belongs to \
             one customer, set \"partner\"; if both should get them, set \"shared\": true",
            other.id
        );
        return Err(Invalid::field("event_types", cause).into());
    }
    Ok(())
}

/// Only their names, since a URL can hold a token.
fn changed_settings(old: &Settings, new: &Settings) -> Vec<String> {
    let [old, new] = [old, new].map(|settings| serde_json::to_value(settings).unwrap_or_default());
    let fields = new.as_object().into_iter().flatten();
    fields.filter(|&(name, value)| old[name] != *value).map(|(name, _)| name.clone()).collect()
}
