//! How fast and how much a lane may send now, from what the endpoint has answered so far.

use std::sync::Arc;
use std::time::Duration;

use hookwax_core::Time;
use hookwax_core::endpoint::State;
use hookwax_core::lane::{Breaker, Pace, SecretChoice, Window};

use crate::config::Entry;
use crate::sender::Target;

/// A lane whose answers take this long draws on the capacity for troubled lanes.
pub(super) const SLOW: Duration = Duration::from_secs(2);

const MAX_PAGE: usize = 1024;
/// Deliveries read ahead for each request in flight.
const READ_AHEAD: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Unproven,
    Quick,
    Slow,
}

pub(super) struct Flow {
    pub entry: Arc<Entry>,
    /// Made from `entry` when it is first needed.
    pub target: Option<Arc<Target>>,
    pub window: Window,
    pub breaker: Breaker,
    pub pace: Pace,
    pub secrets: SecretChoice,
    pub held_until: Time,
    pub standing: Standing,
}

impl Flow {
    pub fn new(entry: Arc<Entry>, parked: Option<Flow>, now: Time) -> Flow {
        let mut flow = parked.unwrap_or_else(|| Flow {
            entry: entry.clone(),
            target: None,
            window: Window::default(),
            breaker: Breaker::default(),
            pace: Pace::default(),
            secrets: SecretChoice::default(),
            held_until: Time::default(),
            standing: Standing::Unproven,
        });
        // Another node, or this one before a restart, may have opened or closed it.
        if flow.breaker.open_since() != entry.failing_since {
            flow.breaker = entry
                .failing_since
                .map_or_else(Breaker::default, |since| Breaker::open(since, now));
        }
        flow.adopt(entry, now);
        flow
    }

    pub fn adopt(&mut self, entry: Arc<Entry>, now: Time) {
        let old = std::mem::replace(&mut self.entry, entry);
        let new = &self.entry;
        if new.sealed != old.sealed || new.updated_at != old.updated_at {
            (self.target, self.secrets) = (None, SecretChoice::default());
        }
        // Only people move `updated_at`; the lane's own notes do not.
        if new.updated_at == old.updated_at {
            return;
        }
        let resumed = new.state == State::Active && old.state != State::Active;
        if resumed || !(new.settings.breaker || new.awaiting_secret) {
            self.breaker = Breaker::default();
        }
        self.breaker.hurry(now);
    }

    pub fn probing(&self) -> bool {
        self.breaker.open_since().is_some()
    }

    pub fn unproven(&self) -> bool {
        self.standing == Standing::Unproven
    }

    pub fn troubled(&self) -> bool {
        self.standing == Standing::Slow || self.probing()
    }

    pub fn max_in_flight(&self) -> usize {
        if self.probing() {
            1
        } else {
            self.window.size(self.entry.settings.max_in_flight) as usize
        }
    }

    /// How many deliveries to read at once.
    pub fn page(&self, crowded: bool) -> usize {
        let ahead = if crowded || self.troubled() { 1 } else { READ_AHEAD };
        let a_second = self.entry.settings.rate_limit.map_or(MAX_PAGE, |rate| rate.ceil() as usize);
        (self.max_in_flight() * ahead).min(a_second).min(MAX_PAGE)
    }

    /// How long until the next attempt may start.
    pub fn wait(&self, now: Time, uptime: impl FnOnce() -> Duration) -> Duration {
        let not_before = match self.breaker {
            Breaker::Open { next_probe, .. } => self.held_until.max(next_probe),
            Breaker::Closed { .. } => self.held_until,
        };
        let paced = self
            .entry
            .settings
            .rate_limit
            .map(|rate| self.pace.next(rate).saturating_sub(uptime()));
        not_before.since(now).max(paced.unwrap_or_default())
    }

    /// Whether a lane that started afresh would act differently.
    pub fn worth_keeping(&self, now: Time) -> bool {
        let has_token = self.target.as_ref().is_some_and(|target| target.tokens.is_some());
        self.entry.live()
            && (self.breaker != Breaker::default()
                || self.secrets != SecretChoice::default()
                || self.entry.settings.rate_limit.is_some()
                || self.held_until > now
                || has_token)
    }
}
