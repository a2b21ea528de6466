//! A saved URL is plain HTTP(S) without credentials, and saving it again changes nothing.

#![no_main]

use hookwax_core::endpoint::normalise_url;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(url) = normalise_url("url", text) else { return };
    assert!(matches!(url.scheme(), "http" | "https"));
    assert!(url.username().is_empty() && url.password().is_none());
    assert!(url.as_str().bytes().all(|byte| byte.is_ascii_graphic()));
    assert_eq!(normalise_url("url", url.as_str()).unwrap(), url);
});
