//! The checks that need memory: nonces and event ids, one after another and at once.

use super::Transport;
use super::probe::{Probe, random_hex};
use super::report::{Finding, Outcome, Rule};
use super::session::{Answer, Session};

const NONCE_ORDER: Rule = Rule {
    id: "nonce_order",
    title: "records a nonce only after its signature passed",
    advice: "A stranger can fill the store, or use up a nonce. Check the signature first.",
};
const CONCURRENT_REPLAYS: Rule = Rule {
    id: "concurrent_replays",
    title: "accepts one of several identical requests at once",
    advice: "Looking a nonce up and storing it must be one step, such as Redis's SET NX or an \
             INSERT under a unique key.",
};
const DUPLICATE: Rule = Rule {
    id: "duplicate",
    title: "answers a retried event with the stored answer",
    advice: "Every event can come more than once. Store the answer by event_id, and send it again \
             with Idempotent-Replayed: true, without repeating the work.",
};
const CONCURRENT_DUPLICATES: Rule = Rule {
    id: "concurrent_duplicates",
    title: "does the work once when an event comes several times at once",
    advice: "Claim the event_id in one atomic step before the work. While it runs, answer others \
             with 503 and Retry-After.",
};
const CONFLICT: Rule = Rule {
    id: "conflict",
    title: "refuses a known event_id with another body",
    advice: "A different event under a used id is lost or done twice. Store a hash of the body \
             with the id, and answer 422 if it differs.",
};

pub async fn all(
    session: &Session<'_, impl Transport>,
    accepted: &Probe,
    first: &Answer,
) -> [Finding; 5] {
    let retry = session.send(&accepted.clone().retried()).await;
    let changed = accepted.clone().with_body(accepted.envelope("{}")).retried();
    let conflict = session.send(&changed).await;
    [
        nonce_order(session).await,
        concurrent_replays(session).await,
        duplicate(first, &retry),
        concurrent_duplicates(session, retry.replayed() || retry.is(409)).await,
        CONFLICT.judge(conflict.is(422), Outcome::Warn, conflict),
    ]
}

async fn nonce_order(session: &Session<'_, impl Transport>) -> Finding {
    let genuine = session.probe();
    if session.send(&genuine.clone().signed_by(&random_hex())).await.accepted() {
        return NONCE_ORDER.found(Outcome::Skip, "the forgery was accepted");
    }
    let answer = session.send(&genuine).await;
    NONCE_ORDER.judge(answer.accepted(), Outcome::Warn, answer)
}

async fn concurrent_replays(session: &Session<'_, impl Transport>) -> Finding {
    let probe = session.probe();
    let answers = session.send_at_once(|| probe.clone()).await;
    let accepted = answers.iter().filter(|answer| answer.accepted()).count();
    let refused = answers.iter().filter(|answer| answer.is(401)).count();
    let outcome = match accepted {
        1 if refused == answers.len() - 1 => Outcome::Pass,
        0 | 1 => Outcome::Warn,
        _ => Outcome::Fail,
    };
    let observed = format!("of {}, accepted {accepted} and gave {refused} a 401", answers.len());
    CONCURRENT_REPLAYS.found(outcome, observed)
}

fn duplicate(first: &Answer, retry: &Answer) -> Finding {
    if retry.is(409) {
        let advice = "It answers 409, so its endpoint needs conflict_is_success.".to_owned();
        return Finding { advice: Some(advice), ..DUPLICATE.found(Outcome::Pass, retry) };
    }
    if !retry.accepted() {
        return DUPLICATE.found(Outcome::Fail, retry);
    }
    // A store may render the JSON anew.
    let same_body =
        retry.body() == first.body() || retry.json().is_some_and(|json| Some(json) == first.json());
    let same = same_body && retry.status() == first.status();
    let fault = match (retry.replayed(), same) {
        (false, _) => " (without Idempotent-Replayed)",
        (true, false) => " (not what it answered first)",
        (true, true) => "",
    };
    DUPLICATE.judge(fault.is_empty(), Outcome::Warn, format!("{retry}{fault}"))
}

async fn concurrent_duplicates(
    session: &Session<'_, impl Transport>,
    marks_duplicates: bool,
) -> Finding {
    if !marks_duplicates {
        return CONCURRENT_DUPLICATES.found(Outcome::Skip, "duplicates look like new events");
    }
    let probe = session.probe();
    let answers = session.send_at_once(|| probe.clone().retried()).await;
    let is_new = |answer: &&Answer| answer.accepted() && !answer.replayed();
    let in_order = |answer: &&Answer| {
        answer.accepted()
            || answer.is(409)
            || (answer.is(503) && answer.header("retry-after").is_some())
    };
    if let Some(odd) = answers.iter().find(|answer| !in_order(answer)) {
        return CONCURRENT_DUPLICATES.found(Outcome::Warn, format!("one of them {odd}"));
    }
    let new = answers.iter().filter(is_new).count();
    let observed = format!("took {new} of {} for new", answers.len());
    CONCURRENT_DUPLICATES.judge(new == 1, Outcome::Warn, observed)
}
