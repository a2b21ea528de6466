use hookwax_signature::{
    Invalid, Request, Scheme, Verified, Verifier,
    standard::{Key, SigningKey},
};

use crate::{BODY, NOW, Pairs, request, valid};

pub const SECRET: &str = "whsec_c2VjcmV0LWZvci10ZXN0cy0wMTIzNDU2Nzg5YWJjZGU=";

pub fn signer() -> SigningKey {
    SigningKey::from_seed(&[7; 32])
}

fn v1() -> String {
    Key::new(SECRET).unwrap().sign("dlv_1", "1700000000", BODY)
}

fn v1a() -> String {
    signer().sign("dlv_1", "1700000000", BODY)
}

fn headers(signatures: &str) -> Pairs {
    vec![
        ("webhook-id", "dlv_1".into()),
        ("webhook-timestamp", "1700000000".into()),
        ("webhook-signature", signatures.into()),
    ]
}

fn failed(verifier: &Verifier, headers: &Pairs) -> Option<&'static str> {
    verifier.verify(&request(headers), NOW).err().map(|invalid| invalid.check())
}

#[test]
fn any_listed_signature_serves_and_covers_body_and_time() {
    let list = headers(&format!("v2,unknown v1,AAAA {} {}", v1a(), v1()));
    for key in [SECRET.to_owned(), signer().public_key()] {
        let verifier = Verifier::new([key]).unwrap();
        let expected = Verified { nonce: None, standard: Some(("dlv_1", "1700000000")) };
        assert_eq!(verifier.verify(&request(&list), NOW), Ok(expected));
        let altered = Request { body: b"{}", ..request(&list) };
        assert_eq!(verifier.verify(&altered, NOW), Err(Invalid::Mismatch));
        assert_eq!(verifier.verify(&request(&list), NOW + 301).unwrap_err().check(), "timestamp");
    }
}

#[test]
fn a_public_key_is_never_an_hmac_key() {
    let public = signer().public_key();
    let verifier = Verifier::new(["another", &public]).unwrap();
    assert_eq!(failed(&verifier, &valid(&public)), Some("signature"));
    let as_secret = Key::new(&public.replace("whpk_", "whsec_")).unwrap();
    let forged = headers(&as_secret.sign("dlv_1", "1700000000", BODY));
    assert_eq!(failed(&verifier, &forged), Some("signature"));
}

#[test]
fn a_bad_hookwax_signature_does_not_fall_back() {
    let both = [valid("wrong"), headers(&v1())].concat();
    assert_eq!(failed(&Verifier::new([SECRET]).unwrap(), &both), Some("signature"));
}

#[test]
fn a_scheme_can_be_ruled_out() {
    let only = |scheme| Verifier::new([SECRET]).unwrap().only(scheme).unwrap();
    assert_eq!(failed(&only(Scheme::Hookwax), &headers(&v1())), Some("headers"));
    assert_eq!(failed(&only(Scheme::Hookwax), &valid(SECRET)), None);
    assert_eq!(failed(&only(Scheme::Standard), &valid(SECRET)), Some("headers"));
    assert_eq!(failed(&only(Scheme::Standard), &headers(&v1())), None);
    assert!(Verifier::new(["plain"]).unwrap().only(Scheme::Standard).is_err());
}

#[test]
fn a_long_list_and_a_dotted_id_are_refused() {
    let verifier = Verifier::new([SECRET]).unwrap();
    assert_eq!(failed(&verifier, &headers(&vec![v1(); 10].join(" "))), None);
    assert_eq!(failed(&verifier, &headers(&vec![v1(); 11].join(" "))), Some("headers"));
    let mut dotted = headers(&Key::new(SECRET).unwrap().sign("a.b", "1700000000", BODY));
    dotted[0].1 = "a.b".into();
    assert_eq!(failed(&verifier, &dotted), Some("headers"));
}

#[test]
fn standard_headers_beside_a_hookwax_signature_count_only_if_they_are_signed() {
    let verifier = Verifier::new([SECRET]).unwrap();
    for (signature, expected) in [(v1(), Some(("dlv_1", "1700000000"))), ("v1,AAAA".into(), None)] {
        let both = [valid(SECRET), headers(&signature)].concat();
        assert_eq!(verifier.verify(&request(&both), NOW).unwrap().standard, expected);
    }
}
