//! Numbers, times and lengths of time, for people.

use std::time::Duration;

use askama::filters::Safe;
use hookwax_core::Time;

pub trait Number: Copy + Into<u64> {
    /// Such as `12,345`.
    fn grouped(self) -> String {
        let mut digits = self.into().to_string();
        for at in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
            digits.insert(at, ',');
        }
        digits
    }

    fn counted(self, one: &str, many: &str) -> String {
        format!("{} {}", self.grouped(), if self.into() == 1 { one } else { many })
    }
}

impl Number for u32 {}
impl Number for u64 {}

pub trait Spoken {
    /// In its largest unit, such as `3 min`.
    fn spoken(&self) -> String;
}

impl Spoken for Duration {
    fn spoken(&self) -> String {
        match self.as_secs() {
            0 => format!("{} ms", self.as_millis()),
            1..10 => format!("{} s", (self.as_millis() / 100) as f64 / 10.0),
            seconds @ 10..120 => format!("{seconds} s"),
            seconds @ 120..7200 => format!("{} min", seconds / 60),
            seconds @ 7200..172_800 => format!("{} h", seconds / 3600),
            seconds => format!("{} days", (seconds + 43_200) / 86_400),
        }
    }
}

/// Times are in UTC, as in the logs that they are compared with.
pub trait Moment {
    fn written(&self, format: &str) -> String;

    fn clock(&self) -> Safe<String> {
        self.element("%b %-d, %H:%M:%S")
    }

    fn day(&self) -> Safe<String> {
        self.element("%b %-d, %Y")
    }

    fn element(&self, format: &str) -> Safe<String> {
        let (exact, text) = (self.written("%Y-%m-%dT%H:%M:%S%.3fZ"), self.written(format));
        Safe(format!(r#"<time datetime="{exact}" title="{exact}">{text}</time>"#))
    }
}

impl Moment for Time {
    fn written(&self, format: &str) -> String {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or_default().strftime(format).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_grouped_by_three_from_the_right() {
        let grouped = [0u64, 999, 1000, 123_456, 1_234_567].map(Number::grouped);
        assert_eq!(grouped, ["0", "999", "1,000", "123,456", "1,234,567"]);
    }
}
