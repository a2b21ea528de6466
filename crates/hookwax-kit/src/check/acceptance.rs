//! Valid requests: that they are accepted, and how.

use jiff::{Timestamp, fmt::rfc2822};
use url::Host;

use super::Transport;
use super::probe::Probe;
use super::report::{Finding, Outcome, Rule};
use super::session::{Answer, Session};

const VALID: Rule = Rule { id: "valid", title: "accepts a valid request", advice: "" };
const HTTPS: Rule = Rule {
    id: "https",
    title: "is reached over HTTPS",
    advice: "Anyone on the way can read plain HTTP. Serve this URL over HTTPS only.",
};
const ACKNOWLEDGEMENT: Rule = Rule {
    id: "acknowledgement",
    title: "acknowledges the event by its id",
    advice: "A bare 2xx may come from a proxy or a start-up page. Answer 200 or 202 with \
             {\"status\":\"accepted\",\"event_id\":\"...\"}.",
};
const ANSWER_TIME: Rule = Rule {
    id: "answer_time",
    title: "answers within a third of the timeout",
    advice: "Under load this will time out and be sent again. Commit the event to an inbox table, \
             answer 202, and do the work afterwards.",
};
const RAW_BODY: Rule = Rule {
    id: "raw_body",
    title: "accepts a body that changes when serialised again",
    advice: "The receiver probably parses the JSON and signs its own rendering of it. Verify the \
             bytes as they arrived, before any JSON parser runs.",
};
const WINDOW_ADVICE: &str = "The window is narrower than 300 s either way, or one of the two \
                             clocks is wrong. Allow 300 s, and keep the clocks set by NTP.";
const CLOCK_BEHIND: Rule =
    Rule { id: "clock_behind", title: "accepts a timestamp 4 minutes old", advice: WINDOW_ADVICE };
const CLOCK_AHEAD: Rule =
    Rule { id: "clock_ahead", title: "accepts a timestamp 4 minutes ahead", advice: WINDOW_ADVICE };

/// Spacing, key order, escapes and numbers that no parser and serialiser both leave alone.
const FRAGILE_DATA: &str =
    r#"{ "z": 7615917337495251231,  "a": 1.10, "text": "\u00e9 é \/ < 😀" }"#;

pub async fn first(session: &Session<'_, impl Transport>, answer: &Answer) -> Finding {
    let finding = VALID.judge(answer.accepted(), Outcome::Fail, answer);
    let advice = match answer.status() {
        Some(200..300) => return finding,
        Some(401 | 403) => &why_unauthorised(session, answer).await,
        None => "Check the URL, that the receiver is running, and its certificate.",
        Some(300..400) => {
            "Redirects are never followed. Use the final URL; a trailing slash counts."
        }
        Some(404 | 405) => "Nothing takes a POST at this path. Check the URL and the route.",
        Some(400 | 422) => {
            "The receiver may refuse event types that it does not know. It should acknowledge \
             them, hookwax.test among them, and do nothing."
        }
        Some(_) => {
            "Look in the receiver's log. Often the raw body is missing, or the store is down."
        }
    };
    Finding { advice: Some(advice.to_owned()), ..finding }
}

/// Tries the usual mistakes, to find one that the receiver accepts.
async fn why_unauthorised(session: &Session<'_, impl Transport>, answer: &Answer) -> String {
    let clock = answer.header("date").and_then(|date| rfc2822::parse(date).ok());
    let skew = clock.map_or(0, |clock| Timestamp::now().duration_since(clock.into()).as_secs());
    if skew.abs() > 240 {
        return format!("The two clocks are {} s apart. Keep both set by NTP.", skew.abs());
    }
    let (path, secret) = (session.signed_path(), session.target.secret);
    let for_path = |path: String| session.probe().signed_for(path);
    let other_slash = path.strip_suffix('/').map_or_else(|| format!("{path}/"), str::to_owned);
    let mut guesses = vec![
        (
            session.probe().signed_by(&format!("{secret}\n")),
            "The receiver's secret ends in a newline, as one read from a file does. Remove it.",
        ),
        (
            for_path(other_slash),
            "The receiver adds or drops a trailing slash. Verify the path as it was sent.",
        ),
    ];
    if let Some(query) = session.url.query() {
        let advice = "The receiver includes the query in the signed path. Leave it out.";
        guesses.push((for_path(format!("{path}?{query}")), advice));
    }
    let inner_paths = path.match_indices('/').skip(1).take(3).map(|(at, _)| &path[at..]);
    guesses.extend(inner_paths.chain(["/"]).map(|inner| {
        let advice = "A proxy or a router's prefix removes the start of the path. Tell the \
                      receiver its public path, or set the endpoint's signed_path.";
        (for_path(inner.to_owned()), advice)
    }));
    for (probe, advice) in guesses {
        if session.send(&probe).await.accepted() {
            return advice.to_owned();
        }
    }
    "Most often the secrets differ: the key is the whole secret as text, never decoded. Else the \
     signed text is not method, path, timestamp, nonce and raw body joined by newlines, or \
     something in front wants a token."
        .to_owned()
}

/// What the first accepted request shows besides.
pub fn manner(
    session: &Session<'_, impl Transport>,
    probe: &Probe,
    answer: &Answer,
) -> [Finding; 3] {
    let local = match session.url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    let https = match session.url.scheme() {
        "https" => HTTPS.found(Outcome::Pass, "HTTPS"),
        _ if local => HTTPS.found(Outcome::Skip, "plain HTTP, on this machine"),
        _ => HTTPS.found(Outcome::Warn, "plain HTTP"),
    };
    let json = answer.json().unwrap_or_default();
    let acknowledged = matches!(answer.status(), Some(200 | 202))
        && json["status"] == "accepted"
        && json["event_id"] == probe.event_id;
    let prompt = answer.elapsed <= session.target.timeout / 3;
    [
        https,
        ACKNOWLEDGEMENT.judge(acknowledged, Outcome::Warn, answer),
        ANSWER_TIME.judge(prompt, Outcome::Warn, format!("took {} ms", answer.elapsed.as_millis())),
    ]
}

pub async fn unusual(session: &Session<'_, impl Transport>) -> Vec<Finding> {
    type Change = fn(Probe) -> Probe;
    let cases: [(Rule, Change); 3] = [
        (RAW_BODY, |probe| probe.clone().with_body(probe.envelope(FRAGILE_DATA)).signed()),
        (CLOCK_BEHIND, |probe| probe.sent_in(-240)),
        (CLOCK_AHEAD, |probe| probe.sent_in(240)),
    ];
    let mut findings = Vec::new();
    for (rule, change) in cases {
        let answer = session.send(&change(session.probe())).await;
        findings.push(rule.judge(answer.accepted(), Outcome::Fail, answer));
    }
    findings
}
