//! `check` names each flaw of a receiver, and nothing else.

mod flawed;

use bytes::Bytes;
use flawed::{Flaw, Flawed, SECRET};
use hookwax_kit::check::{self, Outcome, Report, Target};
use http::{Request, Response};

const URL: &str = "https://partner.example/api/webhooks?from=test";

async fn report(flaw: Flaw, target: &Target<'_>) -> Report {
    let receiver = Flawed::new(flaw);
    check::run(target, |request| receiver.receive(request)).await.unwrap()
}

fn ids(report: &Report, outcome: Outcome) -> Vec<&'static str> {
    report.findings.iter().filter(|f| f.outcome == outcome).map(|f| f.id).collect()
}

#[tokio::test(start_paused = true)]
async fn correct_receivers_pass_every_point() {
    for variant in [Flaw::None, Flaw::Says403, Flaw::DuplicatesGet409] {
        let report = report(variant, &Target::new(URL, SECRET)).await;
        assert_eq!(report.count(Outcome::Pass), report.findings.len(), "{report:#?}");
        assert!(report.passed(true));
    }
}

#[tokio::test(start_paused = true)]
async fn each_flaw_is_named_as_a_failure_or_a_warning() {
    let forgeries =
        &["wrong_secret", "altered_body", "wrong_path", "short_signature", "missing_signature"];
    let cases: &[(Flaw, &[&str], &[&str])] = &[
        (Flaw::NoSignatureCheck, forgeries, &["long_signature", "repeated_header"]),
        (Flaw::SignatureIsOptional, &["missing_signature"], &[]),
        (Flaw::ComparesPrefix, &["short_signature"], &[]),
        (Flaw::NonceIsOptional, &["missing_nonce"], &[]),
        (Flaw::NoWindow, &["stale_timestamp", "future_timestamp"], &[]),
        (Flaw::NoFutureLimit, &["future_timestamp"], &[]),
        (Flaw::NarrowWindow, &["clock_behind", "clock_ahead"], &[]),
        (Flaw::SerialisesAgain, &["raw_body"], &[]),
        (Flaw::NoNonceCheck, &["replayed_nonce"], &["concurrent_replays"]),
        (Flaw::RacyNonce, &["concurrent_replays"], &[]),
        (Flaw::RefusesDuplicates, &["duplicate"], &[]),
        (Flaw::LenientHex, &[], &["long_signature"]),
        (Flaw::CrashesOnLength, &[], &["short_signature"]),
        (Flaw::TakesFirstHeader, &[], &["repeated_header"]),
        (Flaw::LenientTimestamp, &[], &["malformed_timestamp"]),
        (Flaw::NonceBeforeSignature, &[], &["nonce_order"]),
        (Flaw::NoEnvelopeCheck, &[], &["envelope"]),
        (Flaw::TrustsKey, &[], &["swapped_key"]),
        (Flaw::NoIdempotency, &[], &["duplicate", "conflict"]),
        (Flaw::RacyClaim, &[], &["concurrent_duplicates"]),
        (Flaw::NoBodyHash, &[], &["conflict"]),
        (Flaw::BareAnswer, &[], &["acknowledgement"]),
        (Flaw::SilentRefusals, &[], &["named_refusals"]),
        (Flaw::Slow, &[], &["answer_time"]),
    ];
    for &(flaw, failures, warnings) in cases {
        let report = report(flaw, &Target::new(URL, SECRET)).await;
        assert_eq!(ids(&report, Outcome::Fail), failures, "{flaw:?}");
        assert_eq!(ids(&report, Outcome::Warn), warnings, "{flaw:?}");
        assert_eq!((report.passed(false), report.passed(true)), (failures.is_empty(), false));
        for finding in &report.findings {
            let faulty = matches!(finding.outcome, Outcome::Warn | Outcome::Fail);
            assert_eq!(finding.advice.as_ref().is_some_and(|text| !text.is_empty()), faulty);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_valid_request_ends_the_test_with_its_likely_cause() {
    for (flaw, secret, cause) in [
        (Flaw::SecretWithNewline, SECRET, "ends in a newline"),
        (Flaw::DropsPrefix, SECRET, "removes the start of the path"),
        (Flaw::SignsQuery, SECRET, "includes the query"),
        (Flaw::None, "another-secret", "the secrets differ"),
        (Flaw::Hangs, SECRET, "that the receiver is running"),
    ] {
        let report = report(flaw, &Target::new(URL, secret)).await;
        let [finding] = &report.findings[..] else { panic!("{report:#?}") };
        assert_eq!((finding.id, finding.outcome), ("valid", Outcome::Fail));
        assert!(finding.advice.as_ref().unwrap().contains(cause), "{finding:?}");
        assert!(!serde_json::to_string(&report).unwrap().contains(secret));
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_clock_is_read_from_the_date_header() {
    let refuse = async |_| {
        let response =
            Response::builder().status(401).header("date", "Tue, 14 Nov 2023 22:13:20 GMT");
        Ok(response.body(Bytes::new()).unwrap())
    };
    let report = check::run(&Target::new(URL, SECRET), refuse).await.unwrap();
    assert!(report.findings[0].advice.as_ref().unwrap().contains("clocks are"), "{report:?}");
}

#[tokio::test(start_paused = true)]
async fn the_signed_path_and_extra_headers_reach_every_request() {
    let mut target = Target { signed_path: Some("/webhooks"), ..Target::new(URL, SECRET) };
    target.headers.insert("authorization", "Bearer token".parse().unwrap());
    let receiver = Flawed::new(Flaw::DropsPrefix);
    let send = |request: Request<Bytes>| {
        assert_eq!(request.headers()["authorization"], "Bearer token");
        receiver.receive(request)
    };
    // A server runs this inside a handler, whose future must be Send.
    let run: &mut (dyn Future<Output = _> + Send + Unpin) =
        &mut Box::pin(check::run(&target, send));
    assert!(run.await.unwrap().passed(true));
}

#[tokio::test(start_paused = true)]
async fn plain_http_is_a_warning_except_on_this_machine() {
    let remote = report(Flaw::None, &Target::new("http://partner.example/h", SECRET)).await;
    assert_eq!(ids(&remote, Outcome::Warn), ["https"]);
    assert!(report(Flaw::None, &Target::new("http://[::1]:8/h", SECRET)).await.passed(true));
}

#[tokio::test]
async fn an_unusable_target_sends_nothing() {
    let mut own_header = Target::new(URL, SECRET);
    own_header.headers.insert("x-nonce", "1".parse().unwrap());
    for (target, words) in [
        (Target::new("partner.example/h", SECRET), "https://"),
        (Target::new("https://user:pw@partner.example/h", SECRET), "password"),
        (Target::new(URL, ""), "empty"),
        (Target { signed_path: Some("h"), ..Target::new(URL, SECRET) }, "slash"),
        (own_header, "x-nonce"),
    ] {
        let error = check::run(&target, |_| async { panic!("sent") }).await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
