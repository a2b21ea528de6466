//! Charts of the engine's roll-ups, drawn as SVG.

use std::time::Duration;

use askama::Template;
use askama::filters::HtmlSafe;
use hookwax_core::Time;
use hookwax_engine::ops::{LATENCY_BOUNDS_MS, Rollup};

use super::format::{Moment, Number, Spoken};

#[derive(Clone, Copy)]
pub struct Range {
    pub name: &'static str,
    pub title: &'static str,
    bars: u32,
    bar: Duration,
}

const fn range(name: &'static str, title: &'static str, bars: u32, minutes: u64) -> Range {
    Range { name, title, bars, bar: Duration::from_secs(minutes * 60) }
}

const RANGES: [Range; 5] = [
    range("15m", "15 minutes", 15, 1),
    range("1h", "1 hour", 60, 1),
    range("6h", "6 hours", 36, 10),
    range("24h", "24 hours", 24, 60),
    range("7d", "7 days", 42, 240),
];

impl Range {
    /// Those whose bars are no finer than the roll-ups.
    pub fn all(period: Duration) -> Vec<Range> {
        RANGES.into_iter().filter(|range| range.bar >= period).collect()
    }

    pub fn start(self, now: Time) -> Time {
        now.floor(self.bar) - self.bar * (self.bars - 1)
    }

    /// One sum a bar.
    pub fn gather(self, now: Time, rollups: &[Rollup]) -> Vec<Rollup> {
        let start = self.start(now);
        let empty = |at| Rollup { start: start + self.bar * at, ..Rollup::default() };
        let mut bars: Vec<_> = (0..self.bars).map(empty).collect();
        for rollup in rollups {
            let at = rollup.start.since(start).as_secs() / self.bar.as_secs();
            bars.get_mut(at as usize).into_iter().for_each(|bar| add(bar, rollup));
        }
        bars
    }
}

fn add(sum: &mut Rollup, more: &Rollup) {
    sum.accepted += more.accepted;
    sum.delivered += more.delivered;
    sum.failed += more.failed;
    sum.dead += more.dead;
    sum.latency.iter_mut().zip(more.latency).for_each(|(count, more)| *count += more);
}

/// The upper bound of the bucket that holds this percentile, or just past the last bound.
fn percentile_ms(rollup: &Rollup, percent: u64) -> u64 {
    let wanted = (rollup.latency.iter().sum::<u64>() * percent).div_ceil(100);
    if wanted == 0 {
        return 0;
    }
    let mut seen = 0;
    let bucket = LATENCY_BOUNDS_MS.iter().zip(rollup.latency).find(|(_, count)| {
        seen += count;
        seen >= wanted
    });
    bucket.map_or(LAST_BOUND_MS + 1, |(&bound, _)| bound.into())
}

const LAST_BOUND_MS: u64 = LATENCY_BOUNDS_MS[LATENCY_BOUNDS_MS.len() - 1] as u64;

fn latency(ms: u64) -> String {
    match ms {
        0 => "–".into(),
        1..=LAST_BOUND_MS => format!("≤ {}", Duration::from_millis(ms).spoken()),
        _ => format!("> {}", Duration::from_millis(LAST_BOUND_MS).spoken()),
    }
}

struct Bar {
    /// Of 100.
    height: u64,
    reading: String,
}

#[derive(Template)]
#[template(path = "parts/chart.html")]
pub struct Chart {
    title: &'static str,
    tone: &'static str,
    total: String,
    note: String,
    peak: String,
    from: String,
    bars: Vec<Bar>,
}

impl HtmlSafe for Chart {}

/// Only the whole server's roll-ups count accepted events.
pub fn charts(bars: &[Rollup], with_accepted: bool) -> Vec<Chart> {
    let mut sum = Rollup::default();
    bars.iter().for_each(|bar| add(&mut sum, bar));
    let chart = |title, tone, note, value: fn(&Rollup) -> u64, text: fn(u64) -> String| {
        let peak = bars.iter().map(value).max().unwrap_or(0);
        let time = |bar: &Rollup| bar.start.written("%b %-d, %H:%M");
        let bar = |bar| Bar {
            height: (value(bar) * 100).div_ceil(peak.max(1)),
            reading: format!("{} · {}", time(bar), text(value(bar))),
        };
        Chart {
            title,
            tone,
            note,
            total: text(value(&sum)),
            peak: if peak == 0 { String::new() } else { text(peak) },
            from: bars.first().map(time).unwrap_or_default(),
            bars: bars.iter().map(bar).collect(),
        }
    };
    let share = match (sum.delivered * 1000).checked_div(sum.delivered + sum.failed) {
        Some(thousandths) => format!("{}% of attempts", thousandths as f64 / 10.0),
        None => String::new(),
    };
    let dead = format!("leading to {}", sum.dead.counted("dead letter", "dead letters"));
    let median = format!("median {}", latency(percentile_ms(&sum, 50)));
    let accepted = chart("Accepted", "accent", "events".into(), |it| it.accepted, u64::grouped);
    let others = [
        chart("Delivered", "good", share, |it| it.delivered, u64::grouped),
        chart("Failed attempts", "bad", dead, |it| it.failed, u64::grouped),
        chart(
            "Response time, 95th percentile",
            "info",
            median,
            |it| percentile_ms(it, 95),
            latency,
        ),
    ];
    with_accepted.then_some(accepted).into_iter().chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_bound_of_its_bucket() {
        let mut rollup = Rollup::default();
        (rollup.latency[0], rollup.latency[4], rollup.latency[11]) = (50, 45, 5);
        let read = [50, 51, 95, 96].map(|percent| latency(percentile_ms(&rollup, percent)));
        assert_eq!(read, ["≤ 2 ms", "≤ 50 ms", "≤ 50 ms", "> 10 s"]);
    }

    #[test]
    fn each_minute_is_added_to_its_own_bar() {
        let at = |minute: i64| Time(minute * 60_000);
        let one = |minute| Rollup { start: at(minute), delivered: 1, ..Rollup::default() };
        let bars = range("", "", 3, 10).gather(at(125), &[100, 109, 120, 130].map(one));
        let read: Vec<_> = bars.iter().map(|bar| (bar.start, bar.delivered)).collect();
        assert_eq!(read, [(at(100), 2), (at(110), 0), (at(120), 1)]);
    }
}
