//! The names, badges and links that stand for the engine's things.

use std::collections::BTreeMap;

use askama::Template;
use askama::filters::HtmlSafe;
use hookwax_core::endpoint::State;
use hookwax_core::{EndpointId, Status};
use hookwax_engine::ops::{Delivery, EndpointView, EventSummary};
use hookwax_engine::{Caller, Engine};
use hookwax_kit::check::Outcome;

use crate::pages::params::Params;

#[derive(Template)]
#[template(source = r#"<span class="badge {{ tone }}">{{ text }}</span>"#, ext = "html")]
pub struct Badge {
    pub tone: &'static str,
    pub text: &'static str,
}

impl HtmlSafe for Badge {}

pub trait Badged {
    fn tone_and_text(&self) -> (&'static str, &'static str);

    fn badge(&self) -> Badge {
        let (tone, text) = self.tone_and_text();
        Badge { tone, text }
    }
}

impl Badged for Delivery {
    fn tone_and_text(&self) -> (&'static str, &'static str) {
        match self.status {
            Status::Pending if self.last_error.is_some() => ("warn", "Retrying"),
            Status::Pending => ("info", "Pending"),
            Status::Delivered => ("good", "Delivered"),
            Status::Dead => ("bad", "Dead letter"),
            Status::Discarded => ("plain", "Discarded"),
        }
    }
}

impl Badged for EndpointView {
    fn tone_and_text(&self) -> (&'static str, &'static str) {
        match self.status {
            State::Active if self.failing_since.is_some() => ("bad", "Failing"),
            State::Active => ("good", "Active"),
            State::Paused => ("warn", "Paused"),
            State::Disabled => ("bad", "Disabled"),
            State::Deleted => ("plain", "Deleted"),
        }
    }
}

impl Badged for Outcome {
    fn tone_and_text(&self) -> (&'static str, &'static str) {
        match self {
            Outcome::Pass => ("good", "Passed"),
            Outcome::Skip => ("plain", "Skipped"),
            Outcome::Warn => ("warn", "Warning"),
            Outcome::Fail => ("bad", "Failed"),
        }
    }
}

pub trait Titled {
    fn title(&self) -> &str;
}

impl Titled for EndpointView {
    /// Its name or else its address, without a query that may hold a token.
    fn title(&self) -> &str {
        let address = self.url.split_once("://").map_or(&*self.url, |(_, rest)| rest);
        self.name.as_deref().unwrap_or(address.split('?').next().unwrap_or(address))
    }
}

pub trait OfEvent {
    fn event(&self) -> (&str, Option<&str>);

    /// The id goes in the query, because it may be `..`.
    fn event_link(&self) -> String {
        let (id, partner) = self.event();
        Params::from_iter([("id", id), ("partner", partner.unwrap_or_default())]).at("event")
    }
}

impl OfEvent for EventSummary {
    fn event(&self) -> (&str, Option<&str>) {
        (&self.event_id, self.partner.as_deref())
    }
}

impl OfEvent for Delivery {
    fn event(&self) -> (&str, Option<&str>) {
        (&self.event_id, self.partner.as_deref())
    }
}

/// The endpoints that one page mentions.
pub struct Mentioned(BTreeMap<EndpointId, EndpointView>);

impl Mentioned {
    pub fn new(engine: &Engine, caller: &Caller, ids: impl Iterator<Item = EndpointId>) -> Self {
        let ids: std::collections::BTreeSet<_> = ids.collect();
        Mentioned(engine.endpoints_by_id(caller, ids).into_iter().map(|it| (it.id, it)).collect())
    }

    pub fn get(&self, id: &EndpointId) -> Option<&EndpointView> {
        self.0.get(id)
    }

    pub fn title(&self, id: &EndpointId) -> String {
        self.get(id).map_or_else(|| id.to_string(), |endpoint| endpoint.title().to_owned())
    }

    pub fn partner(&self, id: &EndpointId) -> &str {
        self.get(id).and_then(|endpoint| endpoint.partner.as_deref()).unwrap_or_default()
    }

    pub fn exists(&self, id: &EndpointId) -> bool {
        self.get(id).is_some_and(|endpoint| endpoint.status != State::Deleted)
    }
}
