//! Requests that a receiver must refuse.

use super::Transport;
use super::probe::{IDEMPOTENCY_KEY, NONCE, Probe, SIGNATURE, TIMESTAMP, random_hex};
use super::report::{Finding, Outcome, Rule};
use super::session::{Answer, Session};

/// A valid request, spoilt in one way.
struct Case {
    rule: Rule,
    status: u16,
    if_accepted: Outcome,
    spoil: fn(Probe) -> Probe,
}

const SIGNATURE_ADVICE: &str = "The signature is not checked, or a mismatch is only logged. Compute \
                                the HMAC over method, path, timestamp, nonce and raw body, and \
                                stop unless it matches.";
const MISSING_ADVICE: &str = "A check is skipped when its header is absent. Demand all three.";

const CASES: &[Case] = &[
    Case {
        rule: Rule {
            id: "wrong_secret",
            title: "refuses another secret's signature",
            advice: SIGNATURE_ADVICE,
        },
        status: 401,
        if_accepted: Outcome::Fail,
        spoil: |probe| probe.signed_by(&random_hex()),
    },
    Case {
        rule: Rule {
            id: "altered_body",
            title: "refuses an altered body",
            advice: SIGNATURE_ADVICE,
        },
        status: 401,
        if_accepted: Outcome::Fail,
        spoil: |probe| probe.clone().with_body(probe.envelope("{}")),
    },
    Case {
        rule: Rule {
            id: "wrong_path",
            title: "refuses a signature for another path",
            advice: SIGNATURE_ADVICE,
        },
        status: 401,
        if_accepted: Outcome::Fail,
        spoil: |probe| probe.signed_for(format!("/{}", random_hex())),
    },
    Case {
        rule: Rule {
            id: "short_signature",
            title: "refuses half a signature",
            advice: "Only the start of the signature is compared. Demand exactly 64 hex digits.",
        },
        status: 401,
        if_accepted: Outcome::Fail,
        spoil: |probe| probe.edited(SIGNATURE, |hex| hex[..32].to_owned()),
    },
    Case {
        rule: Rule {
            id: "missing_signature",
            title: "refuses a request without X-Signature",
            advice: MISSING_ADVICE,
        },
        status: 401,
        if_accepted: Outcome::Fail,
        spoil: |probe| probe.without(SIGNATURE),
    },
    Case {
        rule: Rule {
            id: "missing_timestamp",
            title: "refuses a request without X-Timestamp",
            advice: MISSING_ADVICE,
        },
        status: 401,
        if_accepted: Outcome::Fail,
        spoil: |probe| probe.without(TIMESTAMP).signed(),
    },
    Case {
        rule: Rule {
            id: "missing_nonce",
            title: "refuses a request without X-Nonce",
            advice: MISSING_ADVICE,
        },
        status: 401,
        if_accepted: Outcome::Fail,
        spoil: |probe| probe.without(NONCE).signed(),
    },
    Case {
        rule: Rule {
            id: "stale_timestamp",
            title: "refuses a timestamp 6 minutes old",
            advice: "A captured request works again once its nonce is forgotten. Refuse a timestamp \
                     more than 300 s from now.",
        },
        status: 401,
        if_accepted: Outcome::Fail,
        spoil: |probe| probe.sent_in(-360),
    },
    Case {
        rule: Rule {
            id: "future_timestamp",
            title: "refuses a timestamp 6 minutes ahead",
            advice: "Only the past is checked, if anything. Compare the absolute difference with 300 s.",
        },
        status: 401,
        if_accepted: Outcome::Fail,
        spoil: |probe| probe.sent_in(360),
    },
    Case {
        rule: Rule {
            id: "malformed_timestamp",
            title: "refuses a timestamp that is not digits",
            advice: "Text that is no number passes a comparison as NaN, and never expires. Demand \
                     digits before converting.",
        },
        status: 401,
        if_accepted: Outcome::Warn,
        spoil: |probe| probe.with(TIMESTAMP, "soon").signed(),
    },
    Case {
        rule: Rule {
            id: "long_signature",
            title: "refuses a signature with text after it",
            advice: "The hex decoder stops at the first bad character. Demand exactly 64 hex digits \
                     before decoding.",
        },
        status: 401,
        if_accepted: Outcome::Warn,
        spoil: |probe| probe.edited(SIGNATURE, |hex| format!("{hex}zz")),
    },
    Case {
        rule: Rule {
            id: "repeated_header",
            title: "refuses X-Signature given twice",
            advice: "One of the values is picked, and a proxy may pick another. Refuse a repeat.",
        },
        status: 401,
        if_accepted: Outcome::Warn,
        spoil: |probe| probe.repeating(SIGNATURE),
    },
    Case {
        rule: Rule {
            id: "envelope",
            title: "refuses a signed body that is no envelope",
            advice: "After the signature, demand event_id, event_type, occurred_at and data.",
        },
        status: 400,
        if_accepted: Outcome::Warn,
        spoil: |probe| {
            let body = format!(r#"{{"event_id":"{}"}}"#, probe.event_id);
            probe.with_body(body).signed()
        },
    },
    Case {
        rule: Rule {
            id: "swapped_key",
            title: "refuses an Idempotency-Key that is not the event_id",
            advice: "That header is not signed, so changing it could repeat or suppress an event. \
                     Go by the body's event_id, and refuse a header that differs.",
        },
        status: 400,
        if_accepted: Outcome::Warn,
        spoil: |probe| probe.with(IDEMPOTENCY_KEY, &random_hex()),
    },
];

const REPLAYED_NONCE: Rule = Rule {
    id: "replayed_nonce",
    title: "refuses the same request a second time",
    advice: "Nonces are not remembered, or not by every replica. After the signature, record each \
             in a shared store for 11 minutes, and refuse one that is there.",
};
const NAMED_REFUSALS: Rule = Rule {
    id: "named_refusals",
    title: "says which check failed",
    advice: "The sender sees only your answer when something breaks. Name the check in its body.",
};

pub async fn all(session: &Session<'_, impl Transport>, accepted: &Probe) -> Vec<Finding> {
    // First, while the timestamp is fresh: only the nonce can be the reason to refuse it.
    let replay = session.send(accepted).await;
    let mut findings = vec![judge(REPLAYED_NONCE, 401, Outcome::Fail, &replay)];
    let mut reasons = vec![replay];
    for Case { rule, status, if_accepted, spoil } in CASES {
        let answer = session.send(&spoil(session.probe())).await;
        findings.push(judge(*rule, *status, *if_accepted, &answer));
        if matches!(rule.id, "wrong_secret" | "stale_timestamp") {
            reasons.push(answer);
        }
    }
    reasons.retain(|answer| answer.is(401));
    findings.push(match reasons.as_slice() {
        [first, rest @ ..] if !rest.is_empty() => {
            let differ = rest.iter().any(|other| other.body() != first.body());
            NAMED_REFUSALS.judge(differ, Outcome::Warn, first)
        }
        _ => NAMED_REFUSALS.found(Outcome::Skip, "too few refusals to compare"),
    });
    findings
}

fn judge(rule: Rule, status: u16, if_accepted: Outcome, answer: &Answer) -> Finding {
    if answer.accepted() || answer.is(status) {
        return rule.judge(answer.is(status), if_accepted, answer);
    }
    let advice = match answer.status() {
        None | Some(500..) => format!(
            "This input seems to crash the receiver, and the sender would retry it. Answer {status}."
        ),
        Some(_) => format!("It is refused, but the status for this is {status}."),
    };
    Finding { advice: Some(advice), ..rule.found(Outcome::Warn, answer) }
}
