use hookwax_signature::{Invalid, Verifier};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use crate::{BODY, NOW, Pairs, request, sign, valid};

fn verify(headers: &Pairs) -> Result<(), Invalid> {
    Verifier::new(["other", "secret"]).unwrap().verify(&request(headers), NOW).map(drop)
}

fn at(timestamp: &str) -> Result<(), Invalid> {
    verify(&sign("secret", "/hook", timestamp, "n1", BODY))
}

#[test]
fn the_window_includes_its_ends_and_reports_the_skew() {
    assert_eq!(at("1699999700"), Ok(()));
    assert_eq!(at("1700000300"), Ok(()));
    assert_eq!(at("1699999699"), Err(Invalid::Stale { seconds: 301, tolerance: 300 }));
    assert_eq!(at("1700000301"), Err(Invalid::Future { seconds: 301, tolerance: 300 }));
    assert!(matches!(at(&"9".repeat(400)), Err(Invalid::Future { .. })));
}

#[test]
fn each_header_must_be_there_once_in_any_case() {
    for (index, header) in ["X-Timestamp", "X-Nonce", "X-Signature"].into_iter().enumerate() {
        let mut headers = valid("secret");
        let (_, value) = headers.remove(index);
        assert_eq!(verify(&headers), Err(Invalid::MissingHeader { header }));
        headers.push((header, value.clone()));
        assert_eq!(verify(&headers), Ok(()));
        headers.push((header, value));
        assert_eq!(verify(&headers), Err(Invalid::RepeatedHeader { header }));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_signed_timestamp_with_anything_but_digits_is_malformed(at_digit in 0..=10usize, odd in "[^0-9]") {
        let mut timestamp = NOW.to_string();
        timestamp.insert_str(at_digit, &odd);
        prop_assert_eq!(at(&timestamp).unwrap_err().check(), "headers");
    }

    #[test]
    fn a_nonce_passes_exactly_if_it_is_short_visible_ascii(nonce in "[!-~]{0,140}|[ -~\n\u{e9}]{0,9}") {
        let fits = (1..=128).contains(&nonce.len()) && !nonce.contains([' ', '\n', '\u{e9}']);
        let verdict = verify(&sign("secret", "/hook", "1700000000", &nonce, BODY));
        prop_assert_eq!(verdict.map_err(|e| e.check()), if fits { Ok(()) } else { Err("headers") });
    }

    #[test]
    fn no_edit_of_a_header_passes_but_the_case_of_hex(
        index in 0..3usize,
        start in 0..70usize,
        removed in 0..3usize,
        inserted in vec(prop_oneof![any::<u8>(), b'0'..=b'f'], 0..3),
    ) {
        let (original, mut edited) = (valid("secret"), valid("secret"));
        let value = &mut edited[index].1;
        value.splice(start.min(value.len())..(start + removed).min(value.len()), inserted);
        let same = *value == original[index].1
            || (index == 2 && value.eq_ignore_ascii_case(&original[index].1));
        prop_assert_eq!(verify(&edited).is_ok(), same);
    }

    #[test]
    fn arbitrary_standard_headers_are_refused(id in vec(any::<u8>(), 0..4), list in "(v1a?,|[ =A-Za-z+/]{0,44}|.){0,12}") {
        let headers = vec![
            ("webhook-id", id),
            ("webhook-timestamp", NOW.to_string().into()),
            ("webhook-signature", list.into()),
        ];
        let keys = [crate::standard::SECRET.to_owned(), crate::standard::signer().public_key()];
        prop_assert!(Verifier::new(keys).unwrap().verify(&request(&headers), NOW).is_err());
    }
}
