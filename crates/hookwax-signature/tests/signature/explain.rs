use hookwax_signature::{Request, explain};

use crate::{BODY, NOW, request, sign, valid};

fn why(secret: &str, request: Request<'_>, now: u64) -> String {
    explain(secret, &request, now).unwrap().map_or("valid".into(), |cause| cause.to_string())
}

#[track_caller]
fn says(explanation: String, words: &str) {
    assert!(explanation.contains(words), "{explanation}");
}

#[test]
fn the_clock_is_blamed_only_if_the_signature_is_right() {
    let headers = valid("s");
    assert_eq!(why("s", request(&headers), NOW), "valid");
    says(why("s", request(&headers), NOW + 900), "signature is right, but the timestamp is 900 s");
    says(why("other", request(&headers), NOW + 900), "the secret is another one");
}

#[test]
fn a_rewritten_path_is_found() {
    for (signed, seen) in [("/h/", "/h"), ("/h", "/h/"), ("/h", "/a/b/h"), ("/h", "/h?x=1")] {
        let headers = sign("s", signed, "1700000000", "n", BODY);
        says(why("s", Request { path: seen, ..request(&headers) }, NOW), &format!("{signed:?}"));
    }
}

#[test]
fn a_newline_is_found_in_either_secret() {
    says(why("s\r\n", request(&valid("s")), NOW), "this secret has a trailing newline");
    says(why("s", request(&valid("s\n")), NOW), "sender's secret has a trailing newline");
}

#[test]
fn a_changed_body_is_found() {
    let headers = valid("s");
    let with = |body: &[u8]| why("s", Request { body, ..request(&headers) }, NOW);
    says(with(&[BODY, b"\r\n"].concat()), "gained a trailing newline");
    says(with(br#"{ "event_id": "e1", "note": "a \" b" }"#), "laid out anew");
}

#[test]
fn a_missing_header_is_named() {
    says(why("s", request(&valid("s")[..2].to_vec()), NOW), "X-Signature header is missing");
}
