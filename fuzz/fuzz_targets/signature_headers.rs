//! No headers pass without the secret, and `explain` finds fault with them too.

#![no_main]

use hookwax_signature::{Request, Verifier, explain};

const SECRET: &str = "whsec_c2VjcmV0LWZvci10ZXN0cy0wMTIzNDU2Nzg5YWJjZGU=";
const NOW: u64 = 1_700_000_000;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (head, body) = text.split_once("\n\n").unwrap_or((text, ""));
    let headers = head.lines().filter_map(|line| line.split_once(": ")).collect();
    let request = Request { method: "POST", path: "/hook", headers, body: body.as_bytes() };
    assert!(Verifier::new([SECRET]).unwrap().verify(&request, NOW).is_err());
    assert!(explain(SECRET, &request, NOW).unwrap().is_some());
});
