//! Instants as the rules and the stores see them. Nothing here reads a clock.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

/// Milliseconds since the Unix epoch; RFC 3339 in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    pub fn unix_seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0) as u64)
    }

    /// The start of the period of this length that holds this instant.
    pub fn floor(self, period: Duration) -> Time {
        Time(self.0 - self.0.rem_euclid(millis(period)))
    }
}

fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Time;
    fn add(self, duration: Duration) -> Time {
        Time(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;
    fn sub(self, duration: Duration) -> Time {
        Time(self.0.saturating_sub(millis(duration)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nearest = if self.0 < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        write!(f, "{:.3}", jiff::Timestamp::from_millisecond(self.0).unwrap_or(nearest))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("must be an RFC 3339 time, such as 2026-10-29T10:12:45Z")]
pub struct BadTime;

impl FromStr for Time {
    type Err = BadTime;

    fn from_str(text: &str) -> Result<Time, BadTime> {
        if !has_rfc3339_shape(text.as_bytes()) {
            return Err(BadTime);
        }
        let instant: jiff::Timestamp = text.parse().map_err(|_| BadTime)?;
        Ok(Time(instant.as_millisecond()))
    }
}

/// jiff also takes wider ISO 8601 forms, which a receiver's RFC 3339 parser would refuse.
fn has_rfc3339_shape(text: &[u8]) -> bool {
    let fits = |text: &[u8], shape: &[u8]| {
        text.len() == shape.len()
            && text.iter().zip(shape).all(|(byte, wanted)| match wanted {
                b'0' => byte.is_ascii_digit(),
                _ => byte.eq_ignore_ascii_case(wanted),
            })
    };
    let Some((date_and_time, rest)) = text.split_at_checked(19) else { return false };
    let fraction = match rest {
        [b'.', digits @ ..] => 1 + digits.iter().take_while(|b| b.is_ascii_digit()).count(),
        _ => 0,
    };
    let offset = &rest[fraction..];
    fits(date_and_time, b"0000-00-00T00:00:00")
        && [&b"Z"[..], b"+00:00", b"-00:00"].iter().any(|shape| fits(offset, shape))
}

crate::text_in_json!(Time, "date-time");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rfc3339_is_read_with_any_offset_and_written_in_utc() {
        let time: Time = "2026-10-29T12:12:45.5+02:00".parse().unwrap();
        assert_eq!(time.to_string(), "2026-10-29T10:12:45.500Z");
    }

    #[test]
    fn other_iso_forms_are_refused() {
        for text in [
            "2026-10-29",
            "2026-10-29T10:12:45",
            "20261029T101245Z",
            "2026-10-29T10:12Z",
            "2026-10-29T10:12:45+02",
            "2026-10-29T10:12:45Z[UTC]",
            "2026-02-30T10:12:45Z",
            "2026-10-29T10:12:45.Z",
        ] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }
}
