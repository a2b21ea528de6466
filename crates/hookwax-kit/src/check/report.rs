//! What the test found.

use serde::Serialize;

const UNSEEN: &[&str] = &[
    "that signatures are compared in constant time",
    "that replicas share their nonces and event ids, and keep them across a restart",
    "that nonces are kept for 11 minutes, and event ids for as long as a replay may come",
    "that the work behind a stored answer did not run again, and is recorded if the sender hangs up",
    "that a store which is down gives 503, and failed work can be retried",
    "that plain HTTP is refused, and that your largest event fits the body limit",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    /// It cannot be judged for this receiver.
    Skip,
    /// A finer point of the contract is not met.
    Warn,
    /// A forged, stale or replayed request was accepted, or a valid one refused.
    Fail,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// A stable name, such as `wrong_secret`.
    pub id: &'static str,
    /// What a correct receiver does.
    pub title: &'static str,
    pub outcome: Outcome,
    /// What this one did. It may quote the receiver, so escape it.
    pub observed: String,
    /// The likely cause and the fix. A pass has one only if it rests on an endpoint's setting.
    pub advice: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// If the first, a valid request, fails, it is the only one.
    pub findings: Vec<Finding>,
    /// What no test from outside can show. Each completes "This cannot show ...".
    pub unseen: &'static [&'static str],
}

impl Report {
    pub(super) fn new(findings: Vec<Finding>) -> Self {
        Self { findings, unseen: UNSEEN }
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.findings.iter().filter(|finding| finding.outcome == outcome).count()
    }

    /// Whether nothing failed and, if `strict`, nothing drew a warning.
    pub fn passed(&self, strict: bool) -> bool {
        self.count(Outcome::Fail) == 0 && !(strict && self.count(Outcome::Warn) > 0)
    }
}

/// One point of the contract, and what to tell a receiver that misses it.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub id: &'static str,
    pub title: &'static str,
    pub advice: &'static str,
}

impl Rule {
    pub fn found(self, outcome: Outcome, observed: impl ToString) -> Finding {
        let Self { id, title, advice } = self;
        let advice = matches!(outcome, Outcome::Warn | Outcome::Fail).then(|| advice.to_owned());
        Finding { id, title, outcome, observed: observed.to_string(), advice }
    }

    /// A pass if `met`, else `otherwise`.
    pub fn judge(self, met: bool, otherwise: Outcome, observed: impl ToString) -> Finding {
        self.found(if met { Outcome::Pass } else { otherwise }, observed)
    }
}
