//! A receiver's settings, with defaults that are safe.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use hookwax_signature::{DEFAULT_TOLERANCE_SECONDS, Scheme, SecretError, Verifier};
use tokio_util::task::TaskTracker;

#[cfg(feature = "schema")]
use crate::schema::Schemas;
use crate::{Receiver, Store, body::Budget, checks::Checks, https::Https};

/// The default for [`Builder::max_body_bytes`]: twice the largest event of a default sender.
pub const DEFAULT_MAX_BODY_BYTES: usize = 2 << 20;
/// All bodies together, so that many strangers at once cannot use up the memory.
const BUFFERED_BYTES: usize = 128 << 20;
/// Longer times would overflow some stores' clocks.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// A setting that cannot work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("the public path must start with / and be visible ASCII without ? or #")]
    PublicPath,
    #[error("{0} must be between 1 second and 100 years")]
    Duration(&'static str),
    #[error("the schema for {event_type:?} is not valid: {cause}")]
    Schema { event_type: String, cause: String },
}

pub(crate) struct Settings {
    pub https: Https,
    pub public_path: Option<String>,
    pub namespace: String,
    pub remember: Duration,
    pub lease: Duration,
    pub duplicates_conflict: bool,
    pub max_body_bytes: usize,
    pub clock: Box<dyn Fn() -> u64 + Send + Sync>,
}

/// Sets up a [`Receiver`]. Start with [`Receiver::builder`].
#[must_use]
pub struct Builder {
    verifier: Result<Verifier, SecretError>,
    tolerance: Duration,
    settings: Settings,
    #[cfg(feature = "schema")]
    schemas: Vec<(String, serde_json::Value)>,
}

impl Builder {
    pub(crate) fn new(verifier: Result<Verifier, SecretError>) -> Self {
        Self {
            verifier,
            tolerance: Duration::from_secs(DEFAULT_TOLERANCE_SECONDS),
            settings: Settings {
                https: Https::Proven,
                public_path: None,
                namespace: "hookwax".to_owned(),
                remember: Duration::from_secs(30 * 86_400),
                lease: Duration::from_secs(15),
                duplicates_conflict: false,
                max_body_bytes: DEFAULT_MAX_BODY_BYTES,
                clock: Box::new(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()),
            },
            #[cfg(feature = "schema")]
            schemas: Vec::new(),
        }
    }

    /// For a listener that only TLS reaches. Without this, a request must prove that it came over
    /// HTTPS with `X-Forwarded-Proto: https`. One whose header says otherwise is refused anyway.
    pub fn assume_https(mut self) -> Self {
        self.settings.https = Https::Assumed;
        self
    }

    /// Accepts plain HTTP, for development.
    pub fn allow_http(mut self) -> Self {
        self.settings.https = Https::Optional;
        self
    }

    /// The path that the sender signs, where a proxy rewrites it on the way.
    pub fn public_path(mut self, path: impl Into<String>) -> Self {
        self.settings.public_path = Some(path.into());
        self
    }

    /// Refuses the other way of signing. By default, each that the secrets can serve is taken.
    pub fn only(mut self, scheme: Scheme) -> Self {
        self.verifier = self.verifier.and_then(|verifier| verifier.only(scheme));
        self
    }

    /// Keeps receivers that share a store apart. Replicas of one receiver need the same name.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.settings.namespace = namespace.into();
        self
    }

    /// How far a timestamp may be from now, either way: 300 s by default.
    pub fn tolerance(mut self, tolerance: Duration) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// How long an event's answer is kept: 30 days by default. An event that is replayed later
    /// than this runs again.
    pub fn remember_for(mut self, time: Duration) -> Self {
        self.settings.remember = time;
        self
    }

    /// How long a crashed handler blocks its event: 15 s by default. A handler that runs may take
    /// longer, since its claim is renewed.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = lease;
        self
    }

    /// Answers duplicates with 409, for an endpoint that has `conflict_is_success`. A 409 of the
    /// handler's own then becomes a 422, or the sender would take it for a success.
    pub fn duplicates_conflict(mut self) -> Self {
        self.settings.duplicates_conflict = true;
        self
    }

    /// The largest body, 2 MiB by default. Larger ones get 413.
    pub fn max_body_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_body_bytes = bytes;
        self
    }

    /// A JSON Schema that the `data` of this event type must fit. Other types pass unchecked.
    #[cfg(feature = "schema")]
    pub fn schema(mut self, event_type: impl Into<String>, schema: serde_json::Value) -> Self {
        self.schemas.push((event_type.into(), schema));
        self
    }

    /// Replaces the clock that timestamps are held against, in Unix seconds. This lets a test
    /// send recorded requests.
    pub fn clock(mut self, now: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        self.settings.clock = Box::new(now);
        self
    }

    /// Takes a [`Store`], or a boxed one that was chosen at run time.
    pub fn build(self, store: impl Into<Box<dyn Store>>) -> Result<Receiver, BuildError> {
        let Self { tolerance, settings, .. } = self;
        for (name, time) in [
            ("the tolerance", tolerance),
            ("the time to remember events", settings.remember),
            ("the lease", settings.lease),
        ] {
            if !(Duration::from_secs(1)..=LONGEST).contains(&time) {
                return Err(BuildError::Duration(name));
            }
        }
        if settings.public_path.as_deref().is_some_and(|path| !fits_a_request_line(path)) {
            return Err(BuildError::PublicPath);
        }
        Ok(Receiver(Arc::new(Checks {
            verifier: self.verifier?.with_tolerance(tolerance.as_secs()),
            // A timestamp is good for twice the tolerance. The minute covers rounding and drift.
            nonce_life: 2 * tolerance + Duration::from_secs(60),
            budget: Budget::new(BUFFERED_BYTES.max(settings.max_body_bytes)),
            #[cfg(feature = "schema")]
            schemas: Schemas::compile(self.schemas)?,
            store: store.into(),
            detached: TaskTracker::new(),
            settings,
        })))
    }
}

fn fits_a_request_line(path: &str) -> bool {
    path.starts_with('/') && path.bytes().all(|b| b.is_ascii_graphic() && !b"?#".contains(&b))
}
