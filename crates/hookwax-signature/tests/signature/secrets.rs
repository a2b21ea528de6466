use hookwax_signature::{Key, SecretError, Verifier, secret_from_file, standard};

#[test]
fn an_empty_or_missing_secret_is_refused() {
    assert_eq!(Key::new("").unwrap_err(), SecretError::Empty);
    assert_eq!(Verifier::new(["good", ""]).unwrap_err(), SecretError::Empty);
    assert_eq!(Verifier::new([""; 0]).unwrap_err(), SecretError::Missing);
    assert_eq!(Verifier::new(["whpk_AAAA"]).unwrap_err(), SecretError::BadPublicKey);
}

#[test]
fn a_secret_that_cannot_serve_standard_webhooks_says_why() {
    assert_eq!(standard::Key::new("plain").unwrap_err(), SecretError::NoStandardPrefix);
    for secret in ["whsec_", "whsec_not base64", "whsec_YQ"] {
        assert_eq!(standard::Key::new(secret).unwrap_err(), SecretError::NotBase64);
    }
}

#[test]
fn debug_output_is_the_same_whatever_the_secret() {
    let shown = |secret| format!("{:?}", Verifier::new([secret]).unwrap());
    assert_eq!(shown("whsec_YQ=="), shown("whsec_Yg=="));
}

#[test]
fn a_file_gives_the_same_secret_however_it_was_saved() {
    for saved in ["a b", "a b \n \n", "a b \r\n", "\u{feff}a b \r\n\r\n", "\na b \r"] {
        assert_eq!(secret_from_file(saved.as_bytes()), Ok("a b"), "{saved:?}");
    }
    assert_eq!(secret_from_file(b"\xEF\xBB\xBF\r\n"), Err(SecretError::Empty));
    assert_eq!(secret_from_file(b"one\ntwo\n"), Err(SecretError::SeveralLines));
    assert_eq!(secret_from_file(b"\xFF\xFEa\0"), Err(SecretError::NotUtf8));
    assert_eq!(secret_from_file(b"a\0b\0"), Err(SecretError::NotUtf8));
}
