//! What a seed decides before the run. Each kind of trouble is left out of some runs, since one
//! kind can hide the harm of another.

use std::ops::Range;
use std::time::Duration;

use serde_json::{Value, json};

use crate::dice::Dice;

/// After this nothing more goes wrong, and everything must finish.
pub const STORM: Duration = Duration::from_secs(30);
pub const EVENT_TYPES: [&str; 2] = ["invoice.paid", "order.sent"];

#[derive(Debug)]
pub struct Plan {
    /// Leases and hints as on PostgreSQL, or one node without them as on SQLite.
    pub shared: bool,
    pub nodes: usize,
    pub mishaps: Vec<Mishap>,
    /// Percentages, of the database's calls and of hints.
    pub failing_calls: u64,
    pub slow_calls: u64,
    pub lost_hints: u64,
    /// How far a node's clock can be off, either way.
    pub skew_ms: u64,
    pub operator: bool,
    pub endpoints: Vec<EndpointPlan>,
}

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Crash,
    Stop,
    Freeze,
    /// From the database, but not from the receivers.
    CutOff,
}

#[derive(Debug)]
pub struct EndpointPlan {
    pub event_types: Vec<&'static str>,
    pub max_attempts: u32,
    pub max_in_flight: usize,
    pub rate_limit: Option<u32>,
    pub ordered: bool,
    pub skip_dead: bool,
    pub breaker: bool,
    pub rotates: bool,
    pub temper: Temper,
}

#[derive(Debug)]
pub enum Temper {
    /// Gives a bad answer to this percentage of requests.
    Unruly(u64),
    /// Answers 503 for this while, and is faultless otherwise.
    Down(Range<Duration>),
}

/// A bug put in on purpose, to show that the referee would see its like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Planted {
    LosesCommits,
    NeverRetries,
    LateOutcomesWin,
    ForgetsBudget,
    IgnoresLines,
    TripsEverything,
    ForgesSuccess,
    ForgesRefusal,
    HidesRetryAfter,
    SendsTwice,
    SendsLate,
}

impl Plan {
    pub fn draw(dice: &Dice) -> Plan {
        let shared = dice.percent(70);
        let mishaps = [Mishap::Crash, Mishap::Stop, Mishap::Freeze, Mishap::CutOff];
        Plan {
            shared,
            nodes: if shared { dice.pick(&[1, 2, 2, 3, 3]) } else { 1 },
            mishaps: mishaps.into_iter().filter(|_| dice.percent(50)).collect(),
            failing_calls: dice.pick(&[0, 0, 2, 10]),
            slow_calls: dice.pick(&[0, 0, 1, 5]),
            lost_hints: dice.pick(&[0, 30, 100]),
            skew_ms: if dice.percent(2) { 300_000 } else { dice.pick(&[0, 0, 200, 5000]) },
            operator: dice.percent(60),
            endpoints: (0..dice.roll(1..4)).map(|_| EndpointPlan::draw(dice)).collect(),
        }
    }
}

impl EndpointPlan {
    fn draw(dice: &Dice) -> EndpointPlan {
        let [paid, sent] = EVENT_TYPES;
        let (ordered, from) = (dice.percent(40), dice.millis(0..10_000));
        EndpointPlan {
            event_types: dice.pick(&[vec![paid], vec![paid, sent], vec![sent, "hookwax.*"]]),
            max_attempts: dice.pick(&[2, 3, 5]),
            max_in_flight: dice.pick(&[1, 2, 5, 64]),
            rate_limit: dice.pick(&[None, None, Some(4), Some(50)]),
            ordered,
            skip_dead: ordered && dice.percent(50),
            breaker: dice.percent(70),
            rotates: dice.percent(40),
            temper: match dice.pick(&[None, Some(5), Some(30), Some(70)]) {
                Some(share) => Temper::Unruly(share),
                None => Temper::Down(from..from + dice.millis(5000..20_000)),
            },
        }
    }

    /// As it would be posted to the API.
    pub fn input(&self, index: usize) -> Value {
        json!({
            "url": format!("https://receiver.example/{index}"),
            "secret": OLD_SECRET,
            "shared": true,
            "event_types": self.event_types,
            "retry": {"max_attempts": self.max_attempts, "base_ms": 100, "cap_ms": 1000},
            "timeout_ms": 3000,
            "max_in_flight": self.max_in_flight,
            "rate_limit": self.rate_limit,
            "ordered": self.ordered,
            "skip_dead": self.skip_dead,
            "breaker": self.breaker,
        })
    }
}

pub const OLD_SECRET: &str = "the-secret-that-each-receiver-starts-with";
pub const NEW_SECRET: &str = "the-secret-that-some-receivers-move-on-to";
