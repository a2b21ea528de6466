//! One delivery as a story: each attempt, and what comes next and why.

use std::time::Duration;

use askama::filters::{Html, HtmlSafe, escape};
use hookwax_core::endpoint::State;
use hookwax_core::{DeliveryId, Status, Time};
use hookwax_engine::Error;

use crate::pages::prelude::*;
use crate::pages::view::causes::Explained;
use crate::pages::view::json::Code;

const MOST_ATTEMPTS: usize = 30;
const SOON: Duration = Duration::from_secs(60);

#[derive(Template)]
#[template(path = "deliveries/timeline.html")]
pub struct Timeline {
    pub delivery: Delivery,
    pub body: Option<String>,
    pub original_body: Option<String>,
    endpoints: Mentioned,
    /// Newest first.
    attempts: Vec<Step>,
    earlier_attempts: usize,
    /// When it is tried next, and why then.
    next: Option<(String, &'static str)>,
    /// How many seconds the page waits before it looks again.
    refresh: u32,
    may_replay: bool,
    may_discard: bool,
    may_correct: bool,
}

impl HtmlSafe for Timeline {}

struct Step {
    number: usize,
    attempt: AttemptDetail,
    response: Code,
}

impl Timeline {
    pub async fn read(visit: &Visit, id: DeliveryId) -> Result<Timeline, Error> {
        let DeliveryDetail { summary: delivery, body, original_body, attempts, .. } =
            visit.engine.delivery(&visit.caller, id).await?;
        let endpoints = Mentioned::new(&visit.engine, &visit.caller, [id.endpoint].into_iter());
        let may_replay = visit.may_manage() && body.is_some() && endpoints.exists(&id.endpoint);
        let step = |(at, attempt): (usize, AttemptDetail)| Step {
            number: at + 1,
            response: Code::new(&attempt.response),
            attempt,
        };
        let sending = endpoints.get(&id.endpoint).is_some_and(|it| it.status == State::Active);
        let imminent = delivery.next_attempt_at.is_some_and(|due| due < visit.now + SOON);
        Ok(Timeline {
            refresh: if sending && imminent { 1 } else { 10 },
            earlier_attempts: attempts.len().saturating_sub(MOST_ATTEMPTS),
            attempts: attempts
                .into_iter()
                .enumerate()
                .rev()
                .take(MOST_ATTEMPTS)
                .map(step)
                .collect(),
            next: endpoints.get(&id.endpoint).and_then(|it| next_try(&delivery, it, visit.now)),
            may_replay,
            may_discard: visit.may_manage()
                && matches!(delivery.status, Status::Pending | Status::Dead),
            may_correct: may_replay && visit.manages_server() && !delivery.ever_delivered,
            delivery,
            body,
            original_body,
            endpoints,
        })
    }

    fn is_pending(&self) -> bool {
        self.delivery.status == Status::Pending
    }

    fn is_dead(&self) -> bool {
        self.delivery.status == Status::Dead
    }

    /// The latest attempt as a command, in HTML.
    fn curl(&self) -> Option<String> {
        verbatim(&curl(&self.attempts.first()?.attempt, self.body.as_deref()?))
    }

    /// The bytes that are signed, in HTML.
    pub fn exact_body(&self) -> Option<String> {
        verbatim(self.body.as_deref()?)
    }
}

/// A parser would turn a bare CR into LF.
fn verbatim(text: &str) -> Option<String> {
    Some(escape(text, Html).ok()?.to_string().replace('\r', "&#13;"))
}

fn next_try(
    delivery: &Delivery,
    endpoint: &EndpointView,
    now: Time,
) -> Option<(String, &'static str)> {
    if delivery.status != Status::Pending {
        return None;
    }
    let (when, why) = match (endpoint.status, delivery.next_attempt_at) {
        (State::Paused, _) => {
            ("Waiting", "The endpoint is paused. This goes out once it is resumed.")
        }
        (State::Disabled, _) => {
            ("Waiting", "The endpoint is disabled. This goes out once it is resumed.")
        }
        (_, None) => ("Waiting in line", "An earlier event with its ordering key has to go first."),
        _ if endpoint.failing_since.is_some() => (
            "Held until the receiver recovers",
            "The endpoint is failing, so one probe goes at a time. No attempts are used up meanwhile.",
        ),
        (_, Some(due)) if due > now => {
            let why = "This kind of failure may pass. The wait follows the endpoint's retry \
                       schedule, or the receiver's Retry-After if that is longer.";
            return Some((format!("Next try in {}", due.since(now).spoken()), why));
        }
        _ => ("Due now", "It is being sent, or waits for its turn within the endpoint's limits."),
    };
    Some((when.to_owned(), why))
}

fn curl(attempt: &AttemptDetail, body: &str) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let mut lines = vec![format!("curl --include --globoff {}", quoted(&attempt.url))];
    for (name, value) in &attempt.request_headers {
        lines.push(format!("--header {}", quoted(&format!("{name}: {value}"))));
    }
    lines.push(format!("--data-raw {}", quoted(body)));
    lines.join(" \\\n  ")
}
