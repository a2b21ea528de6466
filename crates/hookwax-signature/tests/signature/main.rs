//! Signing and verifying, through the public interface.

mod explain;
mod headers;
mod secrets;
mod standard;

use hookwax_signature::{Key, Request, Signed};

const NOW: u64 = 1_700_000_000;
const BODY: &[u8] = br#"{"event_id":"e1","note":"a \" b"}"#;

type Pairs = Vec<(&'static str, Vec<u8>)>;

fn sign(secret: &str, path: &str, timestamp: &str, nonce: &str, body: &[u8]) -> Pairs {
    let signed = Signed { method: "POST", path, timestamp, nonce, body };
    let signature = Key::new(secret).unwrap().sign(&signed);
    vec![
        ("x-timestamp", timestamp.into()),
        ("x-nonce", nonce.into()),
        ("x-signature", signature.as_str().into()),
    ]
}

fn valid(secret: &str) -> Pairs {
    sign(secret, "/hook", "1700000000", "n1", BODY)
}

fn request(headers: &Pairs) -> Request<'_> {
    let headers = headers.iter().map(|(name, value)| (name, value)).collect();
    Request { method: "POST", path: "/hook", headers, body: BODY }
}
