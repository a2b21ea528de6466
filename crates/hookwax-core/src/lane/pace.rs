//! Evenly spaced attempts, for `rate_limit`.

use std::time::Duration;

/// Timers fire a little late. Making up for this much keeps the rate; more would be a burst.
const CATCH_UP: Duration = Duration::from_millis(2);

/// Times are on a monotonic clock, from any origin.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pace {
    last: Option<Duration>,
}

impl Pace {
    /// When the next attempt may start.
    pub fn next(&self, per_second: f64) -> Duration {
        self.last.map_or(Duration::ZERO, |last| last + Duration::from_secs_f64(1.0 / per_second))
    }

    pub fn started(&mut self, now: Duration, per_second: f64) {
        let due = self.next(per_second);
        self.last = Some(if self.last.is_some() && now <= due + CATCH_UP { due } else { now });
    }
}
