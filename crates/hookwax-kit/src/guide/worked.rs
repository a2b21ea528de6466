//! A signed request that a partner can test their own code with.

use hookwax_signature::{Key, Signed, standard};

pub const SECRET: &str = "whsec_ZHVtbXktc2VjcmV0LWZvci10aGUtZ3VpZGUtb25seSE=";
pub const TIMESTAMP: &str = "1700000000";
pub const NONCE: &str = "00000000000000000000000000000000";
pub const WEBHOOK_ID: &str = "dlv_1";
pub const BODY: &str = r#"{"event_id":"e1","event_type":"hookwax.test","occurred_at":"2023-11-14T22:13:20Z","data":{}}"#;

pub struct Worked {
    pub signed_text: String,
    pub signature: String,
    pub standard_signature: String,
}

impl Worked {
    pub fn new(path: &str) -> Self {
        let body = BODY.as_bytes();
        let signed = Signed { method: "POST", path, timestamp: TIMESTAMP, nonce: NONCE, body };
        let key = Key::new(SECRET).expect("the dummy secret is not empty");
        let standard_key = standard::Key::new(SECRET).expect("the dummy secret is base64");
        Self {
            signed_text: ["POST", path, TIMESTAMP, NONCE, BODY].join("\n"),
            signature: key.sign(&signed).to_string(),
            standard_signature: standard_key.sign(WEBHOOK_ID, TIMESTAMP, body),
        }
    }
}
