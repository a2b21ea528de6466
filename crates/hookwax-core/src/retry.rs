//! How long to wait between attempts.

use std::time::{Duration, UNIX_EPOCH};

use serde::de::{self, value::MapAccessDeserializer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Invalid, Time, require};

const MAX_WAIT_MS: u64 = 7 * 24 * 3_600_000;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// The wait before retry n (from 0) is `min(cap_ms, base_ms * 2^n) + random(0, jitter_ms)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RetryPolicy {
    pub max_attempts: u32,
    pub base_ms: u64,
    pub cap_ms: u64,
    pub jitter_ms: u64,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        RetryPolicy { max_attempts: 8, base_ms: 500, cap_ms: 60_000, jitter_ms: 250 }
    }
}

impl RetryPolicy {
    /// About three days.
    pub const PATIENT: RetryPolicy =
        RetryPolicy { max_attempts: 26, base_ms: 1000, cap_ms: 6 * 3_600_000, jitter_ms: 1000 };

    pub fn check(&self) -> Result<(), Invalid> {
        require(
            (1..=1000).contains(&self.max_attempts),
            "retry.max_attempts",
            "must be 1 to 1,000",
        )?;
        [
            ("retry.base_ms", self.base_ms),
            ("retry.cap_ms", self.cap_ms),
            ("retry.jitter_ms", self.jitter_ms),
        ]
        .into_iter()
        .try_for_each(|(field, ms)| require(ms <= MAX_WAIT_MS, field, "must be at most 7 days"))
    }

    pub fn wait(&self, retry: u32, random: u64) -> Duration {
        let backoff = self.base_ms.saturating_mul(2u64.saturating_pow(retry)).min(self.cap_ms);
        Duration::from_millis(backoff + random % (self.jitter_ms + 1))
    }

    /// From the first attempt to the last, without jitter.
    pub fn window(&self) -> Duration {
        (1..self.max_attempts).map(|attempt| self.wait(attempt - 1, 0)).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RetryPreset {
    /// Spreads attempts over about three days.
    Patient,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Retry {
    Preset(RetryPreset),
    Custom(RetryPolicy),
}

impl Retry {
    pub fn policy(self) -> RetryPolicy {
        match self {
            Retry::Preset(RetryPreset::Patient) => RetryPolicy::PATIENT,
            Retry::Custom(policy) => policy,
        }
    }
}

/// By hand, because an untagged enum's error would not name the field that is wrong.
impl<'de> Deserialize<'de> for Retry {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> de::Visitor<'de> for Either {
            type Value = Retry;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(
                    "\"patient\" or an object with max_attempts, base_ms, cap_ms and jitter_ms",
                )
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Retry, E> {
                RetryPreset::deserialize(de::value::StrDeserializer::new(name)).map(Retry::Preset)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Retry, A::Error> {
                RetryPolicy::deserialize(MapAccessDeserializer::new(map)).map(Retry::Custom)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

/// Reads a `Retry-After` header: seconds or an HTTP date, one hour at most.
pub fn retry_after(header: &str, now: Time) -> Option<Duration> {
    let header = header.trim();
    let wait = if !header.is_empty() && header.bytes().all(|byte| byte.is_ascii_digit()) {
        header.parse().map_or(MAX_RETRY_AFTER, Duration::from_secs)
    } else {
        let date = httpdate::parse_http_date(header).ok()?.duration_since(UNIX_EPOCH).ok()?;
        (Time(0) + date).since(now)
    };
    Some(wait.min(MAX_RETRY_AFTER))
}
